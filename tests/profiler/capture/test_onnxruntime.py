"""ONNX Runtime's nodes, against its own profiler, and its settings."""

import collections
import json
import os
import subprocess
from pathlib import Path

import pytest
from harness import (OPSCOPE, apply, findings, one_of, only_in_matrix, opscope, python_with, record,
                     report, result, rows, run, save_broken_chain, save_model, wait_until)

START = """import os, time, numpy, onnxruntime
options = onnxruntime.SessionOptions()
def serve(count=6):
    for step in range(count):
        [y] = session.run(None, {"x": numpy.full((1, 16, 64, 64), step, "f")})
    print(y.sum(), flush=True)
    return y
"""
SESSION = "session = onnxruntime.InferenceSession('m/m.onnx', options)"
BOTH = pytest.mark.parametrize("name", ["pytorch", "older-runtimes"])


def program(*lines, name="pytorch"):
    save_broken_chain()
    return [python_with("onnxruntime", name), "-c", "\n".join([START, *lines])]


@BOTH
def test_a_program_does_not_see_that_it_is_profiled(name):
    command = program(SESSION, "print(repr(session.end_profiling()), options.enable_profiling,"
                      "session.get_session_options().enable_profiling)", "serve()", name=name)
    assert record(*command).stdout == run(*command).stdout
    assert sorted(os.listdir()) == ["m", "t.opscope"] and report()["warnings"] == []
    assert (rows()["Conv"]["calls"], rows()["MatMul"]["calls"]) == (18, 6)
    assert rows("--by", "layer,inputs")["node_c / 1x32x64x64:f32, scalar:s64"]["calls"] == 6
    totals = report()["totals"]
    assert (totals["steps"], totals["reorder_calls"], totals["exec_calls"]) == (6, 24, None)


@BOTH
@pytest.mark.parametrize("ending", ["session.end_profiling()", "del session", "pass"])
def test_a_programs_own_profile_is_kept_and_agrees(name, ending):
    record(*program("options.enable_profiling = True", SESSION, "serve()", ending, name=name))
    [own] = Path().glob("onnxruntime_profile*.json")
    microseconds = collections.Counter()
    for event in json.loads(own.read_text()):
        if event["name"].endswith("_kernel_time"):
            microseconds[event["args"]["op_name"]] += event["dur"]
    assert {op: round(1000 * row["total_ms"]) for op, row in rows().items()} == microseconds


def test_the_op_that_breaks_the_blocked_layout_is_named():
    record(*program("options.enable_profiling = True", SESSION, "serve()"))
    for trace in ("t.opscope", next(Path().glob("onnxruntime_profile*.json"))):
        assert {(row["from_op"], row["from_name"], row["to_op"], row["cause"], row["calls"])
                for row in result("layouts", trace)["rows"]} == {
            (None, "plain", "Conv", "model-io", 6), ("Conv", "nchwc", "CumSum", "layout-break", 6),
            ("CumSum", "plain", "Conv", "layout-break", 6),
            ("Conv", "nchwc", "MatMul", "model-io", 6)}
        finding = findings(trace)["op-breaks-layout"]
        assert finding["where"] == "CumSum"
    assert [row["event"] for row in result("layouts", "t.opscope", "--flow")["rows"]][2:6] == [
        "Conv", "ReorderOutput", "CumSum", "ReorderInput"]
    record(*program(finding["fix"].splitlines()[1].strip(), SESSION, "serve()"))
    assert result("layouts", "t.opscope")["rows"] == []


@pytest.mark.parametrize("lines, missing, cause", [
    ([SESSION, "serve(); os.kill(os.getpid(), 9)"], "6 of ONNX Runtime's 6", "was killed"),
    (["options.enable_profiling = True", SESSION, "serve(2); session.end_profiling(); serve()"],
     "6 of ONNX Runtime's 8", "ends its own profile")])
def test_runs_without_nodes_are_counted_and_explained(lines, missing, cause):
    said = " ".join(record(*program(*lines), status=None).stderr.split())
    assert missing in said and cause in said
    assert rows()["(whole graph)"]["calls"] == 6 and report()["totals"]["reorder_ms"] is None


def test_the_limit_of_a_million_events():
    only_in_matrix()
    from onnx import helper
    command = program("options.graph_optimization_level = onnxruntime.GraphOptimizationLevel(0)",
                      SESSION,
                      "for _ in range(1100): session.run(None, {'x': numpy.ones((1, 4), 'f')})")
    names = ["x", *(f"t{i}" for i in range(999)), "y"]
    save_model([helper.make_node("Neg", [a], [b]) for a, b in zip(names, names[1:])])
    assert "a million events" in " ".join(record(*command).stderr.split())
    found = rows()
    assert found["Neg"]["calls"] / 1000 + found["(whole graph)"]["calls"] == 1100
    assert report()["totals"]["peak_rss_mb"] is None


def test_a_window_and_a_snapshot_of_a_program_that_goes_on():
    command = program(SESSION, "serve(); open('pid', 'w').write(str(os.getpid()))",
                      "open('ready', 'w')",
                      "while not os.path.exists('stop'): serve(1); time.sleep(0.02)")
    with subprocess.Popen([OPSCOPE, "record", "-o", "t.opscope", "--duration", "8", "--", *command],
                          stdout=subprocess.DEVNULL):
        try:
            wait_until(Path("ready").exists)
            opscope("snapshot", Path("pid").read_text(), "-o", "s.opscope")
            wait_until(Path("t.opscope").exists)
        finally:
            Path("stop").touch()
    assert "still running" in " ".join(report(trace="s.opscope")["warnings"])
    assert rows()["MatMul"]["calls"] >= report()["totals"]["steps"] > 6


def test_a_forked_child_has_nodes_of_its_own():
    record(*program("options.intra_op_num_threads = 1", SESSION, "serve(2)",
                    "if child := os.fork(): serve(3); os.waitpid(child, 0)",
                    # ONNX Runtime hangs in a forked child's exit(), with or without opscope.
                    "else: serve(7); __import__('atexit')._run_exitfuncs(); os._exit(0)"))
    assert sorted(row["calls"] for row in rows("--by", "process,op").values()
                  if row["op"] == "MatMul") == [5, 7]


def test_workers_that_import_it_after_the_fork_are_processes_of_their_own():
    save_broken_chain()
    work = "\n".join([START, SESSION, "serve(count)"])
    record(python_with("onnxruntime", "pytorch"), "-c", f"""import multiprocessing
workers = [multiprocessing.get_context("fork").Process(
    target=exec, args=({work!r}, {{"count": count}})) for count in (5, 7)]
for worker in workers: worker.start()
for worker in workers: worker.join()""")
    assert sorted(row["calls"] for row in rows("--by", "process,op").values()
                  if row["op"] == "MatMul") == [5, 7]


def test_each_op_belongs_to_its_own_framework():
    record(*program("import openvino", SESSION, "serve(30)",
                    "openvino.compile_model('m/m.onnx', 'CPU')(numpy.ones((1, 16, 64, 64), 'f'))"))
    assert [name.rpartition(" ")[0] for name in report()["environment"]["framework"].split("; ")
            ] == ["ONNX Runtime", "OpenVINO"]
    assert [rows()[f"CumSum ({name})"]["calls"] for name in ("ONNX Runtime", "OpenVINO")] == [30, 1]
    assert rows("--by", "framework")["ONNX Runtime"]["calls"] == 30 * 9


def test_a_pool_that_is_larger_than_the_cpus():
    threads = len(os.sched_getaffinity(0))
    record(*program(f"options.intra_op_num_threads = {4 * threads}", SESSION, "serve()"))
    assert "  options.intra_op_num_threads = " in findings()["thread-count"]["fix"]
    assert report()["environment"]["threads"] == str(4 * threads)
    # The caller is one of them, and its background thread is none.
    assert one_of(report()["pools"], pool="ONNX Runtime")["threads"] == 4 * threads - 1


@BOTH
def test_settings_reach_the_session(name):
    done = apply(["threads=1", "no-spinning", "onnxruntime-blocked-off"], *program(
        SESSION, SESSION, "own = session.get_session_options()",
        "print(own.intra_op_num_threads, own.graph_optimization_level.name,"
        "own.get_session_config_entry('session.intra_op.allow_spinning'))", name=name))
    assert done.stdout == "1 ORT_ENABLE_EXTENDED 0\n" and "overwritten" not in done.stderr


@BOTH
def test_int8_runs_a_copy(name):
    import numpy
    command = program(SESSION, "numpy.save(os.environ['OUT'], serve())", name=name)
    model = Path("m/m.onnx").read_bytes()
    run(*command, env={"OUT": "plain"})
    said = apply(["int8"], *command, env={"OUT": "int8"}).stderr
    assert said.splitlines()[1:] == ["  int8: acted on 1 call"]
    assert os.listdir("m") == ["m.onnx"] and Path("m/m.onnx").read_bytes() == model
    plain, low = numpy.load("plain.npy"), numpy.load("int8.npy")
    errors = numpy.linalg.norm(plain - low, axis=-1) / numpy.linalg.norm(plain, axis=-1)
    assert 1e-4 < errors.max() < 0.05


def test_a_file_that_was_tuned_without_it_leaves_it_alone():
    command = program(SESSION, "serve()")
    Path("r.json").write_text(json.dumps({"opscope_remedies": 1, "remedies": [{"id": "int8"}],
                                          "versions": {"torch": "2.16.0"}}))
    assert opscope("apply", "r.json", "--", *command).stdout == run(*command).stdout


@pytest.mark.parametrize("mask, status", [("0", "kept"), ("1", "changes-output")])
def test_rows_at_padded_places_are_not_held_to_a_similarity(mask, status):
    """In int8, the second row's small values vanish beside its large one, which has no weight."""
    import numpy
    import onnx
    weight = numpy.eye(8, dtype="f") * (numpy.arange(8) > 0)
    model = onnx.load(save_model([onnx.helper.make_node("MatMul", ["x", "w"], ["y"])], (1, 2, 8),
                                 [onnx.numpy_helper.from_array(weight.astype("f"), "w")]))
    model.graph.input.append(onnx.helper.make_tensor_value_info("attention_mask", 7, (1, 2)))
    onnx.save(model, "masked.onnx")
    command = program("session = onnxruntime.InferenceSession('masked.onnx')",
                      "x = numpy.ones((1, 2, 8), 'f'); x[0, 1, 0] = 1e4",
                      "for _ in range(24):",
                      f"    mask = numpy.array([[1, {mask}]])",
                      "    [y] = session.run(None, {'x': x, 'attention_mask': mask})",
                      "    end = time.perf_counter() + (0.02 if y[0, 1, 1] else 0.005)",
                      "    while time.perf_counter() < end: pass")
    tried = json.loads(opscope("tune", "-o", "r.json", "--format", "json", "--only", "int8",
                               "--similarity", "0.99", "--", *command).stdout)["rows"]
    assert one_of(tried, remedy="int8")["status"] == status

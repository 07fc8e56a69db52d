"""Ticks, pools and stacks, on programs whose threads do what the test knows."""

import os
from pathlib import Path

import pytest
from harness import (PROGRAMS, ROOT, environment, findings, one_of, opscope, python_with, record,
                     report, rows, run, save_broken_chain, save_model)

pytestmark = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two CPUs")
SPINNING = {"OMP_WAIT_POLICY": "active"}
SLOW = ROOT / "tests/programs/torch_slow.py"


def test_a_spinning_worker_is_no_core_in_use():
    record(PROGRAMS / "busy_threads", "steps", env=SPINNING)
    found = report("--steps", "steady")
    cores = {row["event"]: row["cores_used"] for row in found["rows"]}
    assert cores == {"serial": pytest.approx(1, abs=0.2), "parallel": pytest.approx(2, abs=0.3)}
    # Of 40 ms on a CPU, the worker spins for 10.
    assert found["totals"]["spin_share"] == pytest.approx(0.25, abs=0.1)
    cpus = len(os.sched_getaffinity(0))
    assert found["totals"]["cpu_busy_share"] == pytest.approx(2 / cpus, rel=0.2)
    assert one_of(found["pools"], pool="OpenMP")["threads"] == 1
    assert findings()["serial-ops"]["where"] == "serial"
    assert "pinned-threads" not in findings()


def test_threads_on_one_cpu_wait_for_it():
    record(PROGRAMS / "busy_threads", "pinned")
    found = report()
    # In the parallel op one of two waits: 20 ms of waiting at most, to 30 on the CPU.
    assert 0.15 < found["totals"]["cpu_wait_share"] < 0.5
    assert found["totals"]["spin_share"] < 0.1
    assert one_of(found["pools"], pool="OpenMP")["affinity"].startswith("CPU ")
    assert "pinned-threads" in findings() and "serial-ops" not in findings()


@pytest.mark.parametrize("flags", [[], ["--stacks"]])
def test_the_program_notices_nothing(flags):
    calm = "failures 0, status 0, interrupted 0, short writes 0, stray signals 0, own timer ran\n"
    assert run(PROGRAMS / "easily_disturbed").stdout == calm
    assert record(PROGRAMS / "easily_disturbed", flags=flags).stdout == calm
    assert rows()["child"]["cores_used"] == pytest.approx(1, abs=0.2)
    if flags:
        # It burns over 400 ms, and the processor decides how much of that is reading the clock.
        ms = {name: row["total_ms"] for name, row in rows("--by", "function").items()}
        assert ms["burn_microseconds (easily_disturbed)"] > max(400 - ms.get("([vdso])", 0), 50)


@pytest.mark.parametrize("mode", ["loader", "exit", "no-stack", "stale-stack"])
def test_sampling_causes_no_deadlock_and_no_damage(mode):
    assert record(PROGRAMS / "sampling_hazards", mode, status=None).returncode == 0


@pytest.mark.parametrize("mode", ["tiny-stack", "c11-thread"])
def test_lost_ticks_give_no_wrong_figure(mode):
    record(PROGRAMS / "sampling_hazards", mode)
    assert rows()["work"]["cores_used"] in (None, pytest.approx(1, abs=0.2))


def test_time_before_an_exec_is_not_the_next_programs():
    record(PROGRAMS / "sampling_hazards", "exec")
    busy_cpus = report()["totals"]["cpu_busy_share"] * len(os.sched_getaffinity(0))
    assert busy_cpus == pytest.approx(1, abs=0.2)


def other_pythons():
    return sorted(str(path) for path in Path.home().glob(".pyenv/versions/3.*/bin/python")
                  if int(path.parts[-3].split(".")[1]) >= 9)


@pytest.mark.parametrize("python", ["/usr/bin/python3", *other_pythons()])
def test_a_gap_has_a_name(python):
    done = record(python, "-W", "always", ROOT / "tests/programs/gaps.py", flags=["--stacks"])
    assert "Warning" not in done.stderr and "--stacks" not in done.stderr
    ms = {name: row["total_ms"] / 30 for name, row in rows("--by", "function").items()}
    assert ms["zähle (gaps.py:12)"] == pytest.approx(20, abs=5)
    assert ms["compress (gaps.py:18)"] == pytest.approx(10, abs=4)
    assert ms["rest (gaps.py:24), waiting"] == pytest.approx(20, abs=5)
    assert sum(ms.values()) == pytest.approx(50, abs=8)
    assert "zähle" in findings()["outside-onednn"]["evidence"]
    page = opscope("export", "t.opscope", "--to", "html").stdout
    assert "deflate (" in page and "inside_the_op" not in page


def test_functions_need_stacks():
    record(PROGRAMS / "annotated")
    assert "--stacks" in opscope("report", "t.opscope", "--by", "function", status=2).stderr
    assert "no other key" in opscope("report", "t.opscope", "--by", "op,function", status=2).stderr


def test_too_many_callers():
    command = [python_with("torch", "pytorch"), SLOW, "callers"]
    record(*command)
    assert "threads=1" in findings()["thread-count"]["fix"]
    assert report()["totals"]["cpu_wait_share"] > 0.3
    record(*command, env={"FIXED": "1"})
    assert "thread-count" not in findings()


def test_pools_that_fight(monkeypatch):
    monkeypatch.delenv("OMP_WAIT_POLICY")
    command = [environment("pytorch") / "bin/python", SLOW, "pools", save_broken_chain()]
    record(*command)
    assert "allow_spinning" in findings()["spinning-threads"]["fix"]
    assert {"OpenMP", "ONNX Runtime"} <= {pool["pool"] for pool in report()["pools"]}
    record(*command, env={"FIXED": "1"})
    assert "allow_spinning" not in findings().get("spinning-threads", {"fix": ""})["fix"]


def test_two_sessions_that_fight():
    command = [python_with("onnxruntime", "pytorch"), "-c", f"""import os, numpy, onnxruntime
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = len(os.sched_getaffinity(0))
options.add_session_config_entry("session.intra_op.allow_spinning", os.environ["SPIN"])
sessions = [onnxruntime.InferenceSession("{save_broken_chain()}", options) for _ in range(2)]
feed = {{"x": numpy.ones((1, 16, 64, 64), "f")}}
for _ in range(300):
    for session in sessions:
        session.run(None, feed)"""]
    record(*command, env={"SPIN": "1"})
    assert "allow_spinning" in findings()["spinning-threads"]["fix"]
    record(*command, env={"SPIN": "0"})
    assert "spinning-threads" not in findings()


@pytest.mark.parametrize("server", ["threads", "loop"])
def test_idle_time_is_no_part_of_a_request(server):
    record(python_with("torch", "pytorch"), SLOW, "serve", server)
    totals = report()["totals"]
    assert totals["request_ms"] == pytest.approx(21, abs=3)
    assert totals["idle_ms"] == pytest.approx(30, abs=4)


@pytest.mark.parametrize("callers, threads, advised", [(4, 2, 1), (1, 1, 2), (2, 1, None)])
def test_a_sessions_threads_are_fitted_to_its_callers(callers, threads, advised):
    if len(os.sched_getaffinity(0)) != 2:
        pytest.skip("needs just two CPUs")
    import numpy
    import onnx
    # A product that is worth a second thread on any processor.
    path = save_model([onnx.helper.make_node("MatMul", ["x", "w"], ["y"])], (512, 1024),
                      [onnx.numpy_helper.from_array(numpy.eye(1024, dtype="f"), "w")])
    record(python_with("onnxruntime", "pytorch"), "-c", f"""import numpy, onnxruntime
from concurrent.futures import ThreadPoolExecutor
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = {threads}
session = onnxruntime.InferenceSession("{path}", options)
feed = {{"x": numpy.ones((512, 1024), "f")}}
list(ThreadPoolExecutor({callers}).map(lambda _: session.run(None, feed), range(100)))""")
    found = findings()
    assert "serial-ops" not in found and ("thread-count" in found) == bool(advised)
    assert not advised or f"intra_op_num_threads = {advised}" in found["thread-count"]["fix"]
    assert callers != 4 or "for 4 callers at once" in found["thread-count"]["evidence"]


def test_processes_that_openvino_pins_to_one_cpu():
    def record_two(fix):
        record("sh", "-c", '"$@" & "$@"; wait', "sh", python_with("openvino", "pytorch"), "-c",
               f"""import numpy, openvino
config = {{"INFERENCE_NUM_THREADS": 1}}
{fix}
model, x = openvino.compile_model("{path}", "CPU", config), numpy.ones((1, 16, 64, 64), "f")
for _ in range(600): model(x)""")
        return findings()

    path = save_broken_chain()
    [fix] = [line.strip() for line in record_two("")["pinned-threads"]["fix"].splitlines()
             if "config[" in line]
    assert "pinned-threads" not in record_two(fix)

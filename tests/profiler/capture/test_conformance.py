"""Real programs give the same result alone and recorded, and the counts of oneDNN's own log.

A part runs by default. scripts/test-matrix runs every kind in every environment.
"""

import os
import re

import numpy
import pytest
from harness import (ROOT, counts, counts_in_log, environment, events, only_in_matrix, python_with,
                     record, report, result, rows, run, save_model)

PROGRAMS = ROOT / "tests/programs"
TORCH = PROGRAMS / "torch_workloads.py"
FLAGS = os.environ.get("OPSCOPE_TEST_RECORD_FLAGS", "").split()
KINDS = ["eager", "script", "graph_fusion", "compiled", "int8", "autocast", "lstm", "attention",
         "workers", "distributed"]
LACKS = {"debian": ("compiled", "attention", "graph_fusion"), "pytorch": ("script", "graph_fusion")}
USUAL = {"debian": {"script", "int8", "workers"}, "pytorch": set(KINDS) - {"eager", "compiled"},
         "tensorflow": {"eager"}, "tensorflow-2.19": {"function"}}


def skip_unless_chosen(name, kind):
    if kind not in USUAL.get(name, ()):
        only_in_matrix()


def results(done):
    """Ranks print in any order, and Gloo's greetings run into each other."""
    if "[Gloo]" in done.stdout:
        return sorted(re.findall("result .*", done.stdout))
    return sorted(done.stdout.splitlines())


def check_conformance(command, env=None, flags=()):
    """Returns oneDNN's log."""
    env = env or {}
    alone = run(*command, env=env)
    log = run(*command, env={**env, "ONEDNN_VERBOSE": "2"}).stdout
    recorded = record(*command, env=env, flags=[*FLAGS, *flags])
    assert results(recorded) == results(alone) != []
    assert counts() == counts_in_log(log)
    assert not [warning for warning in report()["warnings"]
                if not re.search("no oneDNN primitive|graph partition|saw no module", warning)]
    return log


def descriptors_in_log(log):
    """The implementation and shape of each execution."""
    return sorted(re.findall(r"(?<!graph)(?<!ukernel),exec,cpu,\w+,([^,]*),.*,(.*),.*", log))


@pytest.mark.parametrize("name, kind", [
    (name, kind) for name in ("debian", "pytorch", "pytorch-2.10") for kind in KINDS
    if kind not in LACKS.get(name, ())])
def test_pytorch(name, kind, tmp_path_factory):
    skip_unless_chosen(name, kind)
    python = python_with("torch", name)
    launcher = ["-m", "torch.distributed.run", "--nproc_per_node=2", "--master_addr=127.0.0.1",
                "--redirects=2", "--tee=2",  # Debian's launcher fails without these
                f"--master_port={20000 + os.getpid() % 10000}"] if kind == "distributed" else []
    log = check_conformance([python, *launcher, TORCH, kind], {
        "TORCHINDUCTOR_CACHE_DIR": str(tmp_path_factory.getbasetemp() / name),
        "GLOO_SOCKET_IFNAME": "lo", "CXX": "g++"})
    assert descriptors_in_log(log) == sorted((event["impl"], event["shape"]) for event in events()
                                             if event["kind"] == "exec")
    assert report()["totals"]["ukernel_calls"] == log.count(",ukernel,exec,")
    if counts()["exec_calls"] > 0:
        expected = "interposed" if name == "debian" else "patched"
        assert report()["environment"]["capture"] == expected
        # A line's time is in whole microseconds, so finer ones show that none was formatted.
        times = [float(row["duration_ms"]) * 1000 for row in events() if row["kind"] == "exec"]
        assert kind == "graph_fusion" or any(0.3 < time % 1 < 0.7 for time in times)
    else:  # these reach oneDNN only on some processors or releases
        assert kind in ("autocast", "attention") or (name, kind) == ("debian", "lstm")


@pytest.mark.parametrize("name", ["tensorflow", "tensorflow-2.19"])
@pytest.mark.parametrize("kind", ["eager", "function", "xla"])
def test_tensorflow(name, kind):
    skip_unless_chosen(name, kind)
    command = [python_with("tensorflow", name), PROGRAMS / "keras_workloads.py", kind]
    # Ops that run side by side would race to fill the caches, and so change the counts.
    check_conformance(command, {"TF_ENABLE_ONEDNN_OPTS": "1", "TF_NUM_INTEROP_THREADS": "1"})
    expected = "patched" if name == "tensorflow-2.19" else "interposed"
    assert kind == "xla" or report()["environment"]["capture"] == expected


def test_openvino_is_left_with_its_creations():
    from onnx import helper, numpy_helper
    weights = numpy_helper.from_array(numpy.ones((16, 3, 3, 3), "float32"), "w")
    model = save_model([helper.make_node("Conv", ["x", "w"], ["y"])], (1, 3, 32, 32), [weights])
    library = next((environment("openvino") / "lib").glob("libopenvino_c.so*"))
    command = ["/usr/bin/python3", PROGRAMS / "openvino_workload.py", library, model]
    # Dirty memory makes its oneDNN fail any execution that it logs.
    env = {"GLIBC_TUNABLES": "glibc.malloc.tcache_count=0:glibc.malloc.perturb=1"}
    assert run(*command, env={**env, "ONEDNN_VERBOSE": "1"}, status=None).returncode != 0
    expected = counts_in_log(run(*command, env={**env, "ONEDNN_VERBOSE": "profile_create"}).stdout)
    recorded = record(*command, env=env, flags=FLAGS)
    assert recorded.stdout == run(*command, env=env).stdout
    assert "only its creations were logged" in recorded.stderr
    assert counts() == {**expected, "exec_calls": None, "reorder_calls": None}
    assert expected["cache_misses"] > 0 and rows()["convolution"]["calls"] is None


def test_a_stripped_library_is_recorded_by_its_log():
    library = next(environment("pytorch").glob("lib/*/site-packages/torch/lib/libtorch_cpu.so"))
    run("strip", "-o", library.name, library)
    # The copy is loaded first, and so stands in for the library of its name.
    load = (f"import ctypes, runpy; ctypes.CDLL('./{library.name}');"
            f"runpy.run_path('{TORCH}', run_name='__main__')")
    check_conformance([python_with("torch", "pytorch"), "-c", load, "eager"],
                      {"LD_LIBRARY_PATH": f"{library.parent}:{library.parents[2]}/nvidia/cu13/lib"})
    os.remove(library.name)
    facts = report()["environment"]
    assert (facts["capture"], facts["capture_reason"]) == ("log", "the library is stripped")
    assert counts()["exec_calls"] > 0 and not any(event["buffers"] for event in events())


def test_patching_can_be_turned_off():
    record(python_with("torch", "pytorch"), TORCH, "eager", flags=["--no-patch"])
    assert report()["environment"]["capture"] == "log" and report()["warnings"] == []
    assert report()["totals"]["ukernel_calls"] is None


def test_reorders_in_a_static_library_are_linked_by_address():
    record(python_with("torch", "pytorch"), TORCH, "eager")
    assert {row["evidence"] for row in result("layouts", "t.opscope")["rows"]} == {"exact"}


def test_an_rnn_is_described_with_its_layouts():
    record(python_with("torch", "pytorch"), TORCH, "lstm")
    [described] = {event["tensors"] for event in events() if event["event"] == "rnn"}
    assert ":any:" not in described and "wei_layer:f32:a" in described


@pytest.mark.parametrize("name", ["debian", "pytorch"])
def test_a_quantised_model_keeps_its_layer_names(name):
    record(python_with("torch", name), TORCH, "int8", flags=["--layers"])
    assert {row["layer"]: row["calls"] for row in rows("--by", "layer,op").values()
            if row["op"] == "quantized::conv2d_relu"} == {"1.0": 4, "1.3": 4}


def test_the_fix_for_tensorflows_weights_keeps_the_outputs():
    python, env = python_with("tensorflow", "tensorflow-2.19"), {"TF_ENABLE_ONEDNN_OPTS": "1"}
    start = f"""import sys; sys.path.insert(0, "{PROGRAMS}")
from keras_workloads import *
model, x = twin_convolutions(), image()
"""
    end = "\nfor _ in range(9): outputs = model(x)\nprint(abs(numpy.array(outputs)).sum())"
    before = record(python, "-Bc", start + end, env=env)
    [fix] = [row["fix"] for row in result("advise", "t.opscope")["rows"]
             if row["id"] == "weights-reordered"]
    fixed = "\n".join(line[2:] for line in fix.splitlines() if line.startswith("  "))
    after = record(python, "-Bc", start + fixed + end, env=env)
    assert float(after.stdout) == pytest.approx(float(before.stdout), rel=1e-5)
    assert "weights-reordered" not in [row["id"] for row in result("advise", "t.opscope")["rows"]]

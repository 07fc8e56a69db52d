"""Real PyTorch and TensorFlow. Debian's PyTorch has a shared oneDNN; conda-forge's a static one."""

from pathlib import Path

import pytest
from harness import ROOT, counts, counts_in_log, python_with, record, report, rows, run

JOB = ROOT / "tests/programs/torch_job.py"


@pytest.fixture(params=[None, "OPSCOPE_TEST_OTHER_PYTHON"], ids=["debian", "other"])
def python(request):
    return python_with("torchvision", request.param)


def test_resnet50_inference(python):
    expected = counts_in_log(run(python, JOB, "resnet50", 3, env={"ONEDNN_VERBOSE": "2"}).stdout)
    assert record(python, JOB, "resnet50", 3, flags=["--layers"]).stdout == "done (1, 1000)\n"
    assert counts() == expected and expected["reorder_calls"] > 0
    assert report()["totals"]["steps"] == 3
    ops = rows("--steps", "steady")
    # ResNet-50 has 53 convolutions and 49 ReLU calls; the first step is warm-up.
    assert (ops["aten::conv2d"]["calls"], ops["aten::relu_"]["calls"]) == (2 * 53, 2 * 49)
    assert "aten::_convolution" not in ops and "aten::normal_" not in ops
    assert ops["aten::relu_"]["onednn_ms"] == 0 < ops["aten::conv2d"]["reorder_ms"]
    assert rows("--by", "layer,op")["layer3.2.conv1 / aten::conv2d"]["calls"] == 3
    assert report()["environment"]["framework"].startswith("PyTorch ")


def test_resnet50_training(python):
    command = [python, JOB, "resnet50", 3, "train"]
    expected = counts_in_log(run(*command, env={"ONEDNN_VERBOSE": "2"}).stdout)
    record(*command, flags=["--layers"])
    assert counts() == expected
    assert report()["totals"]["steps"] == 3
    backward = rows("--by", "op,direction")["aten::convolution_backward / backward"]
    assert backward["calls"] == 3 * 53 and backward["onednn_ms"] > 0
    by_layer = [row for row in rows("--by", "layer,op").values()
                if row["op"] == "aten::convolution_backward"]
    assert len(by_layer) == 53
    assert all(row["calls"] == 3 and ("conv" in row["layer"] or "downsample.0" in row["layer"])
               for row in by_layer)
    per_step = rows("--by", "step")
    assert per_step["1"]["calls"] == per_step["2"]["calls"]


@pytest.mark.parametrize("mode, source", [("off", "inferred"), ("widths", "inferred"),
                                          ("profiler", "marked")])
def test_steps(python, mode, source):
    record(python, JOB, "resnet18", 6, mode)
    totals = report()["totals"]
    assert (totals["steps"], totals["step_source"]) == (6, source)
    assert (totals["exec_calls"] == 0) == (mode == "off")
    assert rows("--steps", "2:4")["aten::conv2d"]["calls"] == 2 * 20


def test_pytorchs_own_verbose_switch(python):
    command = [python, JOB, "resnet18", 1, "verbose"]
    inside = counts_in_log(run(*command).stdout)
    assert counts_in_log(record(*command).stdout) == inside
    assert counts()["exec_calls"] == 2 * inside["exec_calls"] > 0


@pytest.mark.parametrize("env", [{}, {"MKLDNN_VERBOSE": "1"}])
def test_a_child_of_pytorch_inherits_only_the_users_setting(python, env):
    command = [python, "-c", "import os, torch; os.system('echo [$DNNL_VERBOSE]'); "
               "torch.nn.Conv2d(8, 8, 3)(torch.ones(2, 8, 9, 9))"]
    plain, recorded = run(*command, env=env).stdout, record(*command, env=env).stdout
    assert recorded.splitlines()[0] == plain.splitlines()[0]
    assert counts_in_log(recorded) == counts_in_log(plain)
    assert report()["environment"]["linkage"] in ("static", "shared")


def test_layers_keeps_sitecustomize_and_tracebacks(python):
    Path("site").mkdir()
    Path("site/sitecustomize.py").write_text("MINE = True\n")
    Path("job.py").write_text("import sitecustomize, torch\nprint(sitecustomize.MINE)\n"
                              "torch.nn.Linear(2, 2)(torch.ones(3))\n")
    env = {"PYTHONPATH": "site"}
    plain = run(python, "job.py", env=env, status=1)
    recorded = record(python, "job.py", flags=["--layers"], env=env, status=1)
    assert recorded.stdout == "True\n"
    assert recorded.stderr.startswith(plain.stderr)


def test_keras():
    python = python_with("tensorflow", "OPSCOPE_TEST_TENSORFLOW_PYTHON")
    command = [python, "-c", """import numpy, tensorflow as tf
model = tf.function(tf.keras.applications.ResNet50(weights=None))
for _ in range(4): model(numpy.ones((1, 224, 224, 3), "float32"))"""]
    env = {"TF_ENABLE_ONEDNN_OPTS": "1"}
    expected = counts_in_log(run(*command, env={**env, "ONEDNN_VERBOSE": "2"}).stdout)
    assert record(*command, env=env).stdout == ""
    assert counts()["exec_calls"] == expected["exec_calls"] > 0
    assert counts()["reorder_calls"] == expected["reorder_calls"]
    assert report()["totals"]["steps"] == 4

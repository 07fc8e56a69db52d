"""Real PyTorch and TensorFlow. Debian's PyTorch has a shared oneDNN; PyPI's a static one."""

from pathlib import Path

import pytest
from harness import ROOT, counts, counts_in_log, python_with, record, report, result, rows, run

JOB = ROOT / "tests/programs/torch_job.py"


@pytest.fixture(params=["debian", "pytorch"])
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
    assert "aten::add_ / update" in rows("--by", "op,direction")
    per_step = rows("--by", "step")
    assert per_step["1"]["calls"] == per_step["2"]["calls"]


@pytest.mark.parametrize("mode, source", [("off", "inferred"), ("widths", "inferred"),
                                          ("profiler", "marked")])
def test_steps(python, mode, source):
    record(python, JOB, "resnet18", 6, mode, flags=["--no-calls"])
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
    is_debians = python == "/usr/bin/python3"
    assert report()["environment"]["linkage"] == ("shared" if is_debians else "static")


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


def record_script(python, script, **options):
    Path("job.py").write_text("import torch\nfrom torch import nn\n" + script)
    record(python, "job.py", **options)


@pytest.mark.parametrize("name", ["debian", "pytorch-2.10"])  # 2.16 has no TorchScript
def test_ranges_that_end_on_another_thread_lose_no_op(name):
    record_script(python_with("torch", name), """
@torch.jit.script
def part(x):
    return torch.mm(x, x).tanh()
@torch.jit.script
def both(x):
    return torch.jit.wait(torch.jit.fork(part, x))
with torch.autograd.profiler.record_function("outer"):
    for _ in range(1500):
        torch.sigmoid(both(torch.ones(96, 96)))
# PyTorch 2.10 aborts, recorded or not, if its pool's thread drops a tensor while Python shuts down.
import os
os._exit(0)""")
    assert rows()["aten::sigmoid"]["calls"] == 1500
    assert rows("--tree")["outer"]["calls"] == 1


@pytest.mark.parametrize("body, call, layers", [
    ("self.b[:1](self.a[:1](x))", "m(x)", {"a.0", "b.0"}),
    ("self.b(self.a(x))", "m.forward(x)", {"0", "Sequential#2.0"}),
    ("self.b[0](self.a[0](x))", "m.forward(x)", {"Linear", "Linear#2"}),
    ("self.a(x)", "m(x), twin(x)", {"a.0", "Model#2.a.0"})])
def test_different_layers_never_share_a_name(python, body, call, layers):
    record_script(python, f"""
class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.a, self.b = (nn.Sequential(nn.Linear(4, 4), nn.ReLU()) for _ in range(2))
    def forward(self, x):
        return {body}
m, twin, x = Model(), Model(), torch.ones(4)
for _ in range(3):
    {call}""", flags=["--layers"])
    assert {row["layer"]: row["calls"] for row in rows("--by", "layer,op").values()
            if row["op"] == "aten::linear"} == dict.fromkeys(layers, 3)


def test_a_backward_op_takes_its_own_threads_layer(python):
    record_script(python, """import threading
def train(model):
    model(torch.ones(2, 8, 9, 9)).sum().backward()
models = [nn.Linear(9, 9), nn.Conv2d(8, 8, 3)]
for model in models:
    thread = threading.Thread(target=train, args=[model])
    thread.start(), thread.join()""", flags=["--layers"])
    assert "Conv2d / aten::convolution_backward" in rows("--by", "layer,op")


def test_requests_on_threads_of_their_own_are_a_step_each(python):
    record_script(python, """import threading
together = threading.Barrier(3)
class Model(nn.Sequential):
    def forward(self, x):
        together.wait()
        return super().forward(x)
model = Model(*(nn.Sequential(nn.Linear(8, 8), nn.ReLU()) for _ in range(4)))
for _ in range(10):
    threads = [threading.Thread(target=model, args=[torch.ones(8)]) for _ in range(3)]
    for thread in threads: thread.start()
    for thread in threads: thread.join()""", flags=["--layers"])
    totals = report()["totals"]
    assert (totals["steps"], totals["step_source"]) == (30, "calls")
    assert rows("--steps", "7")["aten::linear"]["calls"] == 4


def test_lstm_weights_that_are_packed_on_every_call():
    record_script(python_with("torch", "pytorch"), """
model = nn.LSTM(32, 64).eval()
with torch.no_grad():
    for _ in range(6):
        model(torch.ones(20, 8, 32))""")
    found = {(row["role"], row["cause"], row["shape"])
             for row in result("layouts", "t.opscope")["rows"]}
    assert found == {("weights", "repacked", f"1x1x{inputs}x4x64") for inputs in (32, 64)}


def test_keras():
    """The image is small, since with AVX2 alone these run on reference kernels."""
    python = python_with("tensorflow", "tensorflow")
    command = [python, "-c", """import numpy, tensorflow as tf
model = tf.function(tf.keras.applications.ResNet50(weights=None, input_shape=(32, 32, 3)))
for _ in range(4): model(numpy.ones((1, 32, 32, 3), "float32"))"""]
    env = {"TF_ENABLE_ONEDNN_OPTS": "1"}
    expected = counts_in_log(run(*command, env={**env, "ONEDNN_VERBOSE": "2"}).stdout)
    assert record(*command, env=env).stdout == ""
    assert counts()["exec_calls"] == expected["exec_calls"] > 0
    assert counts()["reorder_calls"] == expected["reorder_calls"]
    assert report()["totals"]["steps"] == 4


def test_a_loaders_workers_are_in_the_steady_rows_and_not_blamed_for_the_step():
    record_script(python_with("torch", "pytorch"), """
class Images(torch.utils.data.Dataset):
    def __len__(self):
        return 24
    def __getitem__(self, index):
        return torch.rand(8, 300, 300)[:, :16, :16].clone()
model = nn.Conv2d(8, 8, 3)
for batch in torch.utils.data.DataLoader(Images(), batch_size=2, num_workers=1):
    model(batch), sum(range(4_000_000))""")
    assert "aten::rand" in rows("--steps", "steady")
    advice = str(result("advise", "t.opscope")["rows"])
    assert "(between ops)" in advice and "aten::rand" not in advice

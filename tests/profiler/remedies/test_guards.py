"""Remedies give the plain program's results, whatever the program does."""

import json
import pickle
import re
import sys

import numpy
import pytest
from harness import ROOT, apply, python_with, run, shared_data

SOURCES = ROOT / "tests/programs"
PACKING = ["pack-convolution-weights", "pack-linear-weights"]
NO_COPY = ["channels-last", "products-on-onednn"]
NEVER_PACKED = {"shared_with_a_child"}


def torch_code(code):
    return [python_with("torch", "pytorch"), "-c",
            f"import sys, torch; sys.path.append('{SOURCES}'); import any_speed\n{code}"]


def calls_acted_on(done):
    return {name: int(count.replace(",", ""))
            for name, count in re.findall(r"([\w-]+): acted on ([\d,]+)", done.stderr)}


def writes(remedy, layer, *before):
    done = apply([remedy], *before, python_with("torch", "pytorch"), SOURCES / "torch_writes.py",
                 layer)
    assert "warning" not in done.stderr  # the running check would have hidden a stale copy
    found = json.loads(done.stdout)
    assert [case for case in found if not found[case]["right"]] == []
    return {case for case in found if not found[case]["packed"]}, found, done.stderr


@pytest.mark.parametrize("remedy, layer", zip(PACKING, ["convolution", "linear"]))
def test_every_write_to_a_packed_weight_is_seen(remedy, layer):
    unpacked, _, said = writes(remedy, layer)
    if "does not let writes be watched" in said:
        pytest.skip("this kernel or container has no userfaultfd")
    assert unpacked == NEVER_PACKED


@pytest.mark.parametrize("verdict", ["deny", "kill"])
def test_where_writes_cannot_be_watched_no_copy_is_kept(verdict):
    unpacked, found, said = writes("pack-linear-weights", "linear", sys.executable, "-S",
                                   SOURCES / "forbid_watching.py", verdict)
    assert unpacked == set(found) and "does not let writes be watched" in said


def test_random_programs_see_no_difference():
    count, python = 16, python_with("torch", "pytorch")
    run(python, SOURCES / "torch_random_programs.py", count, "plain")
    for remedies in (PACKING, NO_COPY):
        done = apply(remedies, python, SOURCES / "torch_random_programs.py", count, "remedied")
        assert "warning" not in done.stderr and min(calls_acted_on(done).values()) > 100
        with open("plain", "rb") as plain, open("remedied", "rb") as remedied:
            for seed in range(count):
                for (*facts, a), (*found, b) in zip(pickle.load(plain), pickle.load(remedied),
                                                    strict=True):
                    a, b = numpy.frombuffer(a, "f4"), numpy.frombuffer(b, "f4")
                    assert found == facts and abs(a - b).max() <= 1e-4 * abs(a).max(), seed


@pytest.mark.parametrize("name, remedies", [
    ("pytorch", PACKING), ("pytorch-2.10", PACKING), ("pytorch", ["torch-onednn-off"]),
    ("pytorch", [*NO_COPY, "inference-mode"]), ("pytorch", ["fold-batch-norm"])])
def test_changed_layers_and_odd_calls(name, remedies):
    command = [python_with("torch", name), SOURCES / "torch_hazards.py"]
    expected, done = json.loads(run(*command).stdout), apply(remedies, *command)
    found = json.loads(done.stdout)
    wrong = [case for case in expected if found[case]["strides"] != expected[case]["strides"] or not
             numpy.allclose(found[case]["values"], expected[case]["values"], atol=1e-5)]
    assert wrong == (["written_through_data"] if remedies == ["fold-batch-norm"] else [])
    assert set(calls_acted_on(done)) >= set(remedies) - {"inference-mode"}


def test_any_layer_class_is_reached_and_gradients_stay_right():
    done = apply(["products-on-onednn"], *torch_code("""
x, weight, bias = (torch.randn(s, requires_grad=True) for s in ((32, 64), (64, 48), (48,)))
seen = []
weight.register_hook(seen.append)
torch.addmm(bias, x, weight).square().sum().backward()
y = (x.double() @ weight.double() + bias.double()).detach()
for found, expected in ((x.grad, 2 * y @ weight.double().T), (seen[0], 2 * x.double().T @ y)):
    assert (found - expected).abs().max() < 1e-5 * expected.abs().max()"""))
    assert calls_acted_on(done) == {"products-on-onednn": 3}


def test_a_wrong_call_raises_pytorchs_own_error():
    command = torch_code("""
for call in (lambda: torch.ones(9, 32) @ torch.ones(33, 32),
             lambda: torch.ones(9, 32).double() @ torch.ones(32, 32),
             lambda: torch.conv2d(torch.ones(1, 8, 2, 2), torch.ones(8, 8, 3, 3))):
    try: call()
    except RuntimeError as error: print(error)""")
    expected = run(*command).stdout
    assert apply(PACKING, *command).stdout == expected and len(expected.splitlines()) == 3


@pytest.mark.parametrize("wrong_from, most_wrong", [(0, 0), (50, 400)])
def test_the_running_check_catches_a_kernel_that_goes_wrong(wrong_from, most_wrong):
    done = apply(["products-on-onednn"], *torch_code(f"""
real, calls = torch.ops.mkldnn._linear_pointwise, iter(range(9999))
torch.ops.mkldnn._linear_pointwise = lambda *args: real(*args) + (next(calls) >= {wrong_from})
x = torch.ones(32, 32)
print(sum((x @ x)[0, 0].item() != 32 for _ in range(1500)))"""))
    assert int(done.stdout) <= most_wrong and done.stderr.count("is off from here on") == 1


def test_a_slower_kernel_is_not_used():
    done = apply(["products-on-onednn"], python_with("torch", "pytorch"), "-c", """
import time, torch
real = torch.ops.mkldnn._linear_pointwise
torch.ops.mkldnn._linear_pointwise = lambda *args: time.sleep(0.05) or real(*args)
x = torch.ones(32, 32)
for _ in range(200): x @ x""")
    assert calls_acted_on(done)["products-on-onednn"] < 8
    assert "own kernel was faster" in done.stderr


def test_a_worker_keeps_its_own_thread_count():
    done = apply(["threads=3", "products-on-onednn"], *torch_code("""
class Data(torch.utils.data.Dataset):
    def __len__(self): return 1
    def __getitem__(self, i): return torch.ones(1 << 17).exp()[0] * 0 + torch.get_num_threads()
torch.set_num_threads(5)
torch.ones(1 << 17).exp()
loader = torch.utils.data.DataLoader(Data(), num_workers=1, timeout=60,
                                     multiprocessing_context="fork")
print(torch.get_num_threads(), int(next(iter(loader))))"""))
    assert done.stdout.split() == ["3", "1"]


def test_bound_threads_confine_no_child():
    done = apply(["bind-threads"], *torch_code("""
import os, subprocess
model, cpus = torch.nn.Linear(512, 512), len(os.sched_getaffinity(0))
model(torch.ones(512, 512))
own = [len(os.sched_getaffinity(int(task))) for task in os.listdir("/proc/self/task")]
print(cpus, len(os.sched_getaffinity(0)), int(subprocess.check_output(["nproc"])), min(own))"""))
    cpus, after, child, fewest = map(int, done.stdout.split())
    assert cpus == after == child and fewest == 1


@pytest.mark.parametrize("remedy, least", [("bf16", 0.9999), ("int8", 0.999)])
@pytest.mark.parametrize("isa", ["DEFAULT", "AVX2"])
def test_lower_precision_holds_its_similarity(remedy, least, isa):
    """The last layer's input has one huge value that its weights ignore, which ruins int8."""
    done = apply([remedy], *torch_code("""
from torch import nn
torch.manual_seed(0); torch.set_grad_enabled(False)
def similarity(layer, x):
    found = [layer(x) for _ in range(4)][-1].flatten(1)
    expected = torch.func.functional_call(
        layer, {k: v.double() for k, v in layer.state_dict().items()}, x.double()).flatten(1)
    print(torch.cosine_similarity(found, expected).min().item(), (found - expected).norm().item())
linear, rows = nn.Linear(256, 256), torch.randn(16, 256) * 10.0 ** torch.arange(16)[:, None]
linear.weight.abs_()
similarity(linear, rows.abs())
linear.weight.data[7:99] *= -1
similarity(linear, rows)
similarity(nn.Conv2d(32, 32, 3), torch.randn(2, 32, 12, 12))
sensitive, x = nn.Linear(256, 256), torch.randn(16, 256)
sensitive.weight[:, 0], x[:, 0] = 0, 1e4
similarity(sensitive, x)"""), env={"ONEDNN_MAX_CPU_ISA": isa})
    found = numpy.loadtxt(done.stdout.splitlines())
    assert found[:, 0].min() > least
    if "has no bf16" not in done.stderr:
        assert found[2, 1] > 1e-3 and ("fell short" in done.stderr) == (remedy == "int8")


def test_compiling_leaves_no_switch_changed():
    done = apply(["compile-freezing"], *torch_code("""
from torch._inductor import config
torch.set_grad_enabled(False)
model, x = torch.nn.Sequential(torch.nn.Linear(8, 8)).eval(), torch.ones(2, 8)
first = model(x)
model[0].weight.zero_(), model[0].bias.zero_()
print(config.freezing, first.any().item(), model(x).any().item())"""))
    assert done.stdout.split() == ["False", "True", "False"]
    assert calls_acted_on(done) == {"compile-freezing": 1}


@pytest.mark.parametrize("name", ["mmap_weights", "output_strides", "pretrained_weights",
                                  "rebound_data", "threads_fork", "view_write_lost"])
def test_reported_hazards(name):
    path = shared_data(f"cases/hazards/{name}.py")
    remedy = path.read_text().split()[2]
    shown = apply([remedy], python_with("torch", "pytorch"), "-B", path).stdout
    assert "OK" in shown and "MISMATCH" not in shown

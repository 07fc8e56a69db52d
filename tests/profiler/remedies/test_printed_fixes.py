"""The code that `advise` prints is pasted into the program that it was printed for.

test_whole_step.py does so for the findings about memory, products and the processor.
"""

from pathlib import Path

import numpy
import pytest
from harness import (PROGRAMS, ROOT, findings, pasted, python_with, record, relative_error, report,
                     run_model)

FIXABLE = ROOT / "tests/programs/torch_fixable.py"


def try_fix(command, finding, also_gone=(), env=None):
    record(*command, env=env)
    expected, before = numpy.load("y.npy"), findings()
    assert {finding, *also_gone} <= set(before)
    record(*command, env={**(env or {}), **pasted(before[finding]["fix"])})
    assert relative_error(numpy.load("y.npy"), expected) < 1e-5
    assert not {finding, *also_gone} & set(findings())


@pytest.mark.parametrize("model, finding", [
    ("conv1d", "weights-reordered"), ("lstm", "weights-reordered"),
    ("conv1d", "layout-round-trips"), ("conv2d", "layout-round-trips"),
    ("conv3d", "layout-round-trips"),
    ("heights", "new-shapes"), ("widths", "new-shapes"), ("batches", "new-shapes")])
def test_pytorch(model, finding):
    try_fix([python_with("torch", "pytorch"), FIXABLE, model], finding)


def test_compiling_with_freezing():
    try_fix([python_with("torch", "pytorch"), FIXABLE, "blocks"], "missed-fusion",
            also_gone=["weights-reordered", "layout-round-trips"])


@pytest.mark.parametrize("model, finding", [("blocks", "weights-reordered"),
                                            ("conv2d", "layout-round-trips")])
def test_pytorch_1(model, finding):
    try_fix([python_with("torch"), FIXABLE, model], finding)


def test_too_many_threads():
    command = [python_with("torch", "pytorch"), "-c", "import runpy, sys, torch; "
               "torch.set_num_threads(512); sys.argv[1:] = ['blocks']; "
               f"runpy.run_path('{FIXABLE}')"]
    try_fix(command, "thread-count", env={"PYTHONPATH": str(FIXABLE.parent)})


@pytest.mark.parametrize("wrapper, finding", [("", "eager-overhead"),
                                              ("tf.function", "weights-reordered")])
def test_keras(wrapper, finding):
    script = f"""import keras, numpy, os, tensorflow as tf
keras.utils.set_random_seed(0)
model = keras.Sequential([keras.Input((4, 4, 512)), *(
    keras.layers.DepthwiseConv2D(7, padding="same") for _ in range(8))])
if os.path.exists("fix.py"):
    exec(open("fix.py").read())
else:
    model = {wrapper}(model)
x = tf.ones((1, 4, 4, 512))
for _ in range(20):
    y = model(x)
numpy.save("y.npy", y)"""
    try_fix([python_with("tensorflow", "tensorflow-2.19"), "-c", script], finding,
            env={"TF_ENABLE_ONEDNN_OPTS": "1"})


@pytest.mark.parametrize("fault, finding", [
    ("--weights every-call", "weights-reordered"), ("--layout eager", "layout-round-trips"),
    ("--fuse off", "missed-fusion"), ("--cache clear", "cache-evictions"),
    ("--threads 512", "thread-count")])
def test_the_runner(fault, finding):
    model = ["mobilenet_v1", "--shape", "input=1x3x64x64", "--steps", 4]
    run_model(*model, *fault.split())
    [output] = Path("out").iterdir()
    expected = numpy.load(output)
    run_model(*model, *findings()[finding]["fix"].splitlines()[1].split())
    assert relative_error(numpy.load(output), expected) < 1e-4 and finding not in findings()


def test_an_optimised_model_is_not_told_to_change_its_layout():
    Path("fix.py").write_text("model = torch.jit.optimize_for_inference(torch.jit.script(model))")
    record(python_with("torch", "pytorch-2.10"), FIXABLE, "blocks")  # 2.16 no longer has it
    assert findings() and not any("channels_last" in row["fix"] for row in findings().values())


def test_primitives_inside_an_openmp_region_have_no_threads_of_their_own():
    record(PROGRAMS / "inside_region", env={"OMP_NUM_THREADS": "64"})
    assert report()["totals"]["exec_calls"] == 40
    assert "thread-count" not in findings()
    record(PROGRAMS / "small_net_onednn", 5, env={"OMP_NUM_THREADS": "512"})
    assert "thread-count" in findings()

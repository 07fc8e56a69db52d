"""Each cause is found in a real program that has it, and is gone once it is fixed."""

import pytest
from harness import ROOT, example, findings, python_with, record, report, rows, save_broken_chain

SLOW = ROOT / "tests/programs/torch_slow.py"


def findings_of(fault, flags=(), **variables):
    record(python_with("torch", "pytorch"), SLOW, fault, flags=flags, env=variables)
    return findings()


@pytest.mark.parametrize("fault, cause, evidence", [
    ("double", "slow-data-type", "in f64"),
    ("padding", "padded-inputs", "90.0% of the tokens are padding"),  # 360 of 400
    ("gradients", "unused-gradients", "12 autograd nodes a step"),
    ("pooling", "nchw-kernels", "1 pooling op a step")])
def test_a_plain_recording_shows(fault, cause, evidence):
    found = findings_of(fault)[cause]
    assert evidence in found["evidence"] and "knows of none" not in found["fix"]
    assert 0 <= found["saving_low_ms"] <= found["saving_ms"] <= found["saving_high_ms"]
    assert cause not in findings_of(fault, ["--shapes"], FIXED="1")


def test_shapes_give_the_memory_that_gradients_keep():
    assert findings_of("gradients", ["--shapes"])["unused-gradients"]["saving_mb"] == 20


def test_much_memory_is_ranked_high():
    found = findings_of("activations", ["--shapes"])
    assert len(found) > 2 and "unused-gradients" in list(found)[:2]


def test_the_fix_for_gradients_brings_no_page_faults():
    fix = findings_of("gradients")["unused-gradients"]["fix"]
    code = "\n".join(line.strip() for line in fix.splitlines() if line.startswith("  "))
    record(python_with("torch", "pytorch"), "-c", f"""import torch
{code}
model = torch.nn.Sequential(*(torch.nn.Conv2d(32, 32, 3, padding=1) for _ in range(6))).eval()
x = torch.randn(4, 32, 96, 96)
for _ in range(16): model(x)""")
    # One activation has 1,152 pages.
    assert report()["totals"]["page_faults_per_step"] < 1152
    assert "unused-gradients" not in findings()


def test_an_epoch_is_no_step():
    findings_of("epochs", ["--no-calls"])
    assert report()["totals"]["steps"] == 15


def test_a_generation_is_one_request_and_its_ops_have_the_models_lines():
    done = record(*example("generate", 4), flags=["--source"])
    totals = report()["totals"]
    assert totals["request_ms"] == pytest.approx(float(done.stdout.split()[0]), rel=0.3)
    assert totals["request_ms"] > 8 * totals["step_ms"] and totals["request_preparing_ms"] > 0
    lines = [name for name in rows("--by", "source") if "modeling_gpt2.py:" in name]
    assert len(lines) > 10 and all(" from " in line and "generate.py:" in line for line in lines)


@pytest.mark.parametrize("module, environment, setup, make, call", [
    ("onnxruntime", "pytorch", "onnxruntime.InferenceSession",
     "onnxruntime.InferenceSession('m/m.onnx')", "model.run(None, {'x': x})"),
    ("openvino", "pytorch", "openvino.compile_model",
     "openvino.compile_model('m/m.onnx', 'CPU')", "model(x)"),
    ("tensorflow", "tensorflow", "tf.function tracing",
     "tensorflow.function(lambda x: tensorflow.nn.relu(x @ x))", "model(x)")])
def test_a_model_that_is_made_for_each_call(module, environment, setup, make, call):
    save_broken_chain()
    command = [python_with(module, environment), "-c", f"""import os, numpy, {module}
x = numpy.ones((1, 16, 64, 64), "f")
for step in range(12):
    if step == 0 or "FIXED" not in os.environ:
        model = {make}
    {call}"""]
    record(*command)
    name, top = next(iter(findings().items()))
    assert (name, top["where"], report()["totals"]["steps"]) == ("call-overhead", setup, 12)
    assert top["saving_low_ms"] > 0 and "once" in top["fix"]
    record(*command, env={"FIXED": "1"})
    assert "call-overhead" not in findings()


@pytest.mark.parametrize("save, setup, call", [
    ("model.save('m.keras')", "keras.load_model", "keras.models.load_model('m.keras')(x)"),
    ("model.export('m')", "tf.saved_model.load", "(m := tf.saved_model.load('m')).serve(x)")])
def test_a_keras_model_that_is_loaded_for_each_call(save, setup, call):
    record(python_with("tensorflow", "tensorflow"), "-c", f"""import keras, tensorflow as tf
model, x = keras.Sequential([keras.Input((64,)), keras.layers.Dense(64)]), tf.ones((8, 64))
{save}
for _ in range(12): {call}""")
    name, top = next(iter(findings().items()))
    assert (name, report()["totals"]["steps"]) == ("call-overhead", 12)
    assert top["where"].startswith(setup)


def test_a_slow_start_includes_the_tracing():
    record(python_with("tensorflow", "tensorflow"), "-c", """import time, tensorflow as tf
@tf.function
def model(x):
    time.sleep(2)  # Only tracing runs this.
    return x @ x
for _ in range(12): model(tf.ones((256, 256)))""")
    found = findings()["slow-start"]
    assert found["once_ms"] > 2000 and "compiles the model" in found["evidence"]

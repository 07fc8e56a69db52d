"""TensorFlow's ops and calls, checked against its own profiler."""

import json
import re
import sys
from collections import Counter
from pathlib import Path

import pytest
from harness import BUILD, ROOT, events, python_with, record, report, result, rows, run

PROGRAMS = ROOT / "tests/programs"
ONEDNN_ON = {"TF_ENABLE_ONEDNN_OPTS": "1"}


def of_kind(kind):
    return [event for event in events() if event["kind"] == kind]


def test_ops_are_those_of_tensorflows_profiler():
    command = [python_with("tensorflow", "tensorflow"), "-B", PROGRAMS / "tensorflow_ops.py"]
    profiled = run(*command, "profile", env=ONEDNN_ON)
    assert record(*command, env=ONEDNN_ON, flags=["--shapes"]).stdout == profiled.stdout != ""
    assert report()["warnings"] == []
    names = json.loads(Path("events.json").read_text())
    ops = of_kind("op")

    # _Send runs while constants are folded, which is no part of a graph's run.
    in_graphs = Counter(name for name in names if re.fullmatch(r"[\w/]+:\w+", name)
                        and not re.search(":(ReadVariableOp|_Send|__inference)", name))
    assert in_graphs["stem/conv:_MklNativeConv2D"] == 20
    assert in_graphs == Counter(f"{op['layer']}:{op['op']}" for op in ops
                                if op["layer"])

    # The profiler names an eager op before it is rewritten for oneDNN.
    eager = Counter(name.split()[1] for name in names if name.startswith("EagerLocalExecute: ")
                    and not re.search("ReadVariableOp|_EagerConst|__inference", name))
    assert eager["Conv2D"] == 3
    # XLA runs a function with no op inside.
    assert eager + Counter({"(compiled code)": 5}) == Counter(
        re.sub("^_Mkl(Native)?", "", op["op"]) for op in ops if not op["layer"])

    # Neither an eager op nor the function that was only queued is a call.
    assert Counter(call["event"] for call in of_kind("call")) == {"graph": 20, "compiled": 5}
    assert Counter((event["op"], event["layer"]) for event in of_kind("exec")
                   if event["event"] == "convolution") == {("_MklNativeConv2D", ""): 3,
                                                           ("_MklNativeConv2D", "stem/conv"): 20}

    with_inputs = rows("--by", "op,inputs", "--steps", "all")
    assert with_inputs["_MklNativeConv2D / 2x16x16x8:f32, 3x3x8x32:f32"]["calls"] == 23
    assert with_inputs["Cumsum / 2x16x16x32:f32, scalar:s32"]["calls"] == 23
    assert with_inputs["AssignVariableOp / ?:?, 3x3x8x32:f32"]["calls"] == 1


def test_each_training_step_of_a_keras_model_is_one_call():
    record(python_with("tensorflow", "tensorflow"), "-c", """import keras, tensorflow as tf
model = keras.Sequential([keras.Input((8,)), *(keras.layers.Dense(8) for _ in range(4))])
@tf.function
def train(x):
    with tf.GradientTape() as tape:
        loss = tf.reduce_sum(model(x))
    return loss, tape.gradient(loss, model.trainable_variables)
for _ in range(20): train(tf.ones((2, 8)))""", env=ONEDNN_ON)
    assert [call["event"] for call in of_kind("call")] == ["train"] * 20
    products = {name: row["calls"]
                for name, row in rows("--by", "op,direction", "--steps", "all").items()
                if "MatMul" in name}
    # Each layer has a gradient for its weights, and all but the first have one for their input.
    assert products == {"_MklNativeFusedMatMul / forward": 20 * 4, "_MklMatMul / backward": 20 * 7}


def test_a_tensorflow_without_the_expected_functions_runs_unchanged():
    command = [sys.executable, "-c", f"""import ctypes
ctypes.CDLL("{BUILD}/tests/programs/other_tensorflow.so").run_one_op()"""]
    assert record(*command).stdout == run(*command).stdout == "computed 7, errno 33\n"
    assert of_kind("op") == of_kind("call") == []
    assert any("no op names" in warning for warning in report()["warnings"])


def test_building_an_eager_model_is_no_step():
    record(python_with("tensorflow", "tensorflow"), "-c", """import keras, tensorflow as tf
model = keras.Sequential([keras.Input((8,)), *(keras.layers.Dense(9 + i) for i in range(12))])
x = tf.ones((2, 8))
for _ in range(4): tf.nn.softmax(model(x))""", env=ONEDNN_ON)
    assert [call["event"] for call in of_kind("call")] == ["sequential"] * 4
    assert report()["totals"]["steps"] == 4
    assert {op["step"] for op in of_kind("op") if "Random" in op["op"]} == {""}


def test_a_product_that_the_pool_hands_to_onednn():
    record(python_with("tensorflow", "tensorflow"), "-c", """import tensorflow as tf
x = tf.random.normal((1500, 1500))
for _ in range(20): x @ x""", env={"TF_ENABLE_ONEDNN_OPTS": "0"})
    found = rows("--steps", "all")
    assert found["(outside any op)"]["calls"] > 0 and found["MatMul"]["onednn_ms"] is None
    # Its caller only waits, so without the pool's ticks this would be 0.
    assert found["MatMul"]["cores_used"] > 0.4


def test_a_transpose_has_the_ops_on_either_side():
    record(python_with("tensorflow", "tensorflow"), "-c", """import tensorflow as tf
x = tf.ones((8, 64, 64, 16))
for _ in range(6): tf.exp(tf.transpose(tf.sin(x), (0, 3, 1, 2)))""", flags=["--shapes"])
    [row] = result("layouts", "t.opscope")["rows"]
    assert (row["cause"], row["from_op"], row["to_op"]) == ("transpose", "Sin", "Exp")
    assert row["calls"] == 6


TWO_MODELS = """import keras, numpy, tensorflow as tf
def model():
    return keras.Sequential([keras.Input((256,)), keras.layers.Dense(256)], name="tower")
def loaded(path):
    model().export(path, verbose=False)
    return tf.saved_model.load(path)
x = numpy.ones((64, 256), "f")
"""


@pytest.mark.parametrize("make, call", [
    ("model()", "{}"), ("model()", "{}.predict_on_batch"), ("tf.function(model())", "{}"),
    ("loaded(name)", "{}.serve")])
def test_two_models_of_one_name_are_one_request(make, call):
    record(python_with("tensorflow", "tensorflow"), "-c", f"""{TWO_MODELS}
a, b = ({make} for name in "ab")
for _ in range(12): {call.format("b")}({call.format("a")}(x))""")
    first, second = (call["event"] for call in of_kind("call")[-2:])
    assert second == first + "#2"
    assert report()["totals"]["steps"] == 12


def test_a_function_that_is_traced_for_each_shape_is_one_model():
    record(python_with("tensorflow", "tensorflow"), "-c", f"""{TWO_MODELS}
function = tf.function(model())
for step in range(12): function(x[:60 + step % 3])""")
    assert len({call["event"] for call in of_kind("call")}) == 1
    assert report()["totals"]["steps"] == 12

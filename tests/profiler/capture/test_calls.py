"""The model's own calls as steps, their phases, and what torch.compile runs."""

import json
from pathlib import Path

import pytest
from harness import opscope, python_with, record, report, result, rows, run


def script(text):
    Path("job.py").write_text("import sys, torch\nfrom torch import nn\n" + text)
    return "job.py"


GENERATOR = """
block = nn.Sequential(nn.Linear(8, 8), nn.ReLU())
model = nn.Sequential(nn.Embedding(9, 8), *[block] * 4)
for _ in range(2):
    model(torch.ones(1, 20, dtype=torch.int64))
    for token in range(5):
        model(torch.ones(1, eval(sys.argv[1]), dtype=torch.int64)).argmax()
"""


@pytest.mark.parametrize("flags", [[], ["--layers"]])
@pytest.mark.parametrize("tokens, expected", [
    ("1", {"prefill": 8, "decode": 40}), ("21 + token", {"prefill": 8, "decode": 40}),
    ("7", {"forward": 48})])
def test_calls_are_steps_and_generation_has_phases(flags, tokens, expected):
    record(python_with("torch"), script(GENERATOR), tokens, flags=flags)
    found = report("--by", "phase,op", "--filter", "linear")
    assert (found["totals"]["steps"], found["totals"]["step_source"]) == (12, "calls")
    assert {row["phase"]: row["calls"] for row in found["rows"]} == expected


def test_no_calls_leaves_python_alone():
    probe = script("print('opscope_startup' in sys.modules)")
    assert record(python_with("torch"), probe).stdout == "True\n"
    assert record(python_with("torch"), probe, flags=["--no-calls"]).stdout == "False\n"


@pytest.mark.parametrize("name", ["pytorch", "pytorch-2.10"])
def test_the_compiler_sees_the_same_program(name):
    """More models than one function may be compiled for, and a break in a graph."""
    command = [python_with("torch", name), script("""
graphs = []
def backend(graph, inputs):
    graphs.append(len(graph.graph.nodes))
    return graph
for i in range(10):
    exec(f'''class Model{i}(nn.Sequential):
        def forward(self, x):
            x = self[0](x)
            torch._dynamo.graph_break()
            return self[1](x) + {i}''')
    model = eval(f"Model{i}")(nn.Linear(2, 2), nn.ReLU())
    torch.compile(model, backend=backend)(torch.ones(2))
def outer(x):
    torch._dynamo.graph_break()
    return model(x)
torch.compile(outer, backend=backend)(torch.ones(2))
print(graphs)""")]
    plain, recorded = run(*command), record(*command)
    assert recorded.stdout == plain.stdout
    assert "recompile" not in recorded.stderr


def test_compiled_kernels_are_ops():
    record(python_with("torch", "pytorch"), script("""
model = torch.compile(nn.Sequential(nn.Conv2d(8, 8, 1), nn.Tanh()).eval())
with torch.no_grad():
    for _ in range(6):
        model(torch.ones(2, 8, 9, 9))"""), env={"TORCHINDUCTOR_COMPILE_THREADS": "1"})
    steady = rows("--steps", "5")
    assert steady["aten::convolution"]["calls"] == 1
    assert any(name.startswith("cpp_fused") and "tanh" in name for name in steady)
    assert "eager-overhead" not in str(result("advise", "t.opscope")["rows"])


@pytest.mark.parametrize("wrapper", ["model", "tf.function(model, jit_compile=True)"])
def test_a_keras_models_identical_blocks_are_not_steps(wrapper):
    record(python_with("tensorflow", "tensorflow"), "-c", f"""import keras, tensorflow as tf
x = inputs = keras.Input((8, 16))
for _ in range(4):
    x = keras.layers.Dense(16)(x + keras.layers.MultiHeadAttention(2, 8)(x, x))
model, ones = keras.Model(inputs, x), tf.ones((1, 8, 16))
call = {wrapper}
for _ in range(20):
    call(ones)""", env={"TF_ENABLE_ONEDNN_OPTS": "1"})
    assert report()["totals"]["steps"] == 20
    is_eager = wrapper == "model"
    assert ("(compiled code)" in rows()) != is_eager
    assert ("eager-overhead" in str(result("advise", "t.opscope")["rows"])) == is_eager


def test_calls_reach_the_chrome_export():
    record(python_with("torch"), script(GENERATOR), "1")
    slices = json.loads(opscope("export", "t.opscope", "--to", "chrome").stdout)["traceEvents"]
    assert [event["name"] for event in slices if event.get("cat") == "call"] == ["Sequential"] * 12

"""ONNX's own tests, on both back ends."""

import re
from pathlib import Path

import numpy
import pytest
from harness import ROOT, run, runner_alone

onnx = pytest.importorskip("onnx")
pytest.importorskip("onnx.numpy_helper")
pytest.importorskip("onnx.helper")
DATA = Path("/usr/share/libonnx-testdata/data/node")
MANUAL = (ROOT / "docs/runner.md").read_text()
OPS = set(re.findall(r"\w+", re.search(r"## Ops\n\n(.*?)\n\n", MANUAL, re.S)[1]))
TYPES = {onnx.TensorProto.FLOAT, onnx.TensorProto.INT32, onnx.TensorProto.INT64,
         onnx.TensorProto.BOOL, onnx.TensorProto.INT8, onnx.TensorProto.UINT8}


def ops_in(graph):
    branches = [one.g for node in graph.node for one in node.attribute if one.HasField("g")]
    return {node.op_type for node in graph.node}.union(*map(ops_in, branches))


def cases():
    for folder in sorted(DATA.glob("test_*")):
        graph = onnx.load(str(folder / "model.onnx")).graph
        types = {value.type.tensor_type.elem_type for value in [*graph.input, *graph.output]}
        if types <= TYPES and ops_in(graph) <= OPS:
            yield folder, graph


@pytest.mark.parametrize("backend", ["onednn", "reference"])
def test_node_tests_pass_or_are_refused_as_documented(runner, backend):
    if not DATA.exists():
        pytest.skip("libonnx-testdata is not installed")
    refused, wrong, count = set(), [], 0
    for folder, graph in cases():
        count += 1
        data = folder / "test_data_set_0"
        inputs = [f"input={value.name}={data}/input_{i}.pb" for i, value in enumerate(graph.input)]
        done = run(*runner_alone(runner, f"model={folder}/model.onnx", f"backend={backend}",
                                 "steps=2", "save-outputs=out", *inputs), status=None)
        if done.returncode == 2 and "is not supported" in done.stderr:
            refused.add(folder.name)
            continue
        assert done.returncode == 0, (folder.name, done.stderr)
        for i in range(len(graph.output)):
            expected = onnx.numpy_helper.to_array(onnx.load_tensor(f"{data}/output_{i}.pb"))
            found = numpy.load(f"out/output_{i}.npy")
            # These put values exactly between two integers, and oneDNN multiplies by a reciprocal.
            is_tie = backend == "onednn" and "dynamicquantizelinear" in folder.name and i == 0
            if ((found.shape, found.dtype) != (expected.shape, expected.dtype)
                    or not numpy.allclose(found, expected, 1e-3, 1 if is_tie else 2e-6, True)):
                wrong.append(folder.name)
    assert wrong == []
    assert refused == set(re.findall(r"`(test_\w+)`", MANUAL.split("## Special cases")[0]))
    assert count > 550 and len(refused) < count / 10

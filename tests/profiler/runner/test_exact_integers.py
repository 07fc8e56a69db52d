"""Products of bytes are exact on every instruction set. NumPy gives the expected sums."""

import numpy
import pytest
from harness import opscope, run_model
from onnx import helper, mapping, numpy_helper, save

LEVELS = ["SSE41", "AVX2", "AVX2_VNNI", "AVX512_CORE", "AVX512_CORE_VNNI", "DEFAULT"]


def outputs(nodes, x, weights=None, *words, **options):
    declare = helper.make_tensor_value_info
    graph = helper.make_graph(
        nodes, "g", [declare("x", mapping.NP_TYPE_TO_TENSOR_TYPE[x.dtype], x.shape)],
        [declare("y", 0, None)], [] if weights is None else [numpy_helper.from_array(weights, "w")])
    save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)]), "m.onnx")
    numpy.save("x.npy", x)
    run_model("m.onnx", "--input", "x=x.npy", "--steps", 2, *words, **options)
    return numpy.load("out/output_0.npy")


def convolved(x, weights):
    windows = numpy.lib.stride_tricks.sliding_window_view(x, weights.shape[2:], (2, 3))
    return numpy.einsum("nchwyx,ocyx->nohw", windows.astype("i8"), weights.astype("i8"))


@pytest.mark.parametrize("level", LEVELS)
def test_full_range_bytes(runner, level):
    random = numpy.random.default_rng(0)
    options = {"runner": runner, "env": {"ONEDNN_MAX_CPU_ISA": level}}
    for source, least in (("i1", -128), ("u1", 0)):
        for largest in (1, 64, 127):
            x = random.integers(least, least + 256, (1, 16, 8, 8)).astype(source)
            weights = random.integers(-largest, largest + 1, (16, 16, 3, 3)).astype("i1")
            found = outputs([helper.make_node("ConvInteger", ["x", "w"], ["y"])], x, weights,
                            **options)
            assert (found == convolved(x, weights)).all(), (source, largest)
            x, weights = x.reshape(16, 64), weights.reshape(64, 36)
            found = outputs([helper.make_node("MatMulInteger", ["x", "w"], ["y"])], x, weights,
                            **options)
            assert (found == x.astype("i8") @ weights.astype("i8")).all(), (source, largest)


@pytest.mark.parametrize("backend", ["onednn", "reference"])
def test_sums_beyond_a_floats_precision(backend):
    random = numpy.random.default_rng(0)
    x = random.integers(200, 256, (1, 512, 4, 4)).astype("u1")
    weights = random.integers(100, 128, (8, 512, 3, 3)).astype("i1")
    found = outputs([helper.make_node("ConvInteger", ["x", "w"], ["y"])], x, weights,
                    "--backend", backend)
    assert found.min() > 2 ** 24 and (found == convolved(x, weights)).all()
    x, weights = x.reshape(2, 4096), weights.reshape(4096, 9)
    found = outputs([helper.make_node("MatMulInteger", ["x", "w"], ["y"])], x, weights,
                    "--backend", backend)
    assert (found == x.astype("i8") @ weights.astype("i8")).all()


@pytest.mark.parametrize("value, count", [(0, 0), (3, 1)])
def test_a_scalar_has_no_coordinates(value, count):
    nonzero = [helper.make_node("NonZero", ["x"], ["y"])]
    assert outputs(nonzero, numpy.array(value, "f4")).shape == (0, count)


def test_saving_outputs_replaces_only_its_own():
    run_model("mnist"), run_model("mnist")
    numpy.save("out/output_0.npy", [7])
    refusal = opscope("run", "mnist", "--save-outputs", "out", status=2)
    assert "not written by this opscope" in refusal.stderr
    assert numpy.load("out/output_0.npy") == [7]

"""Sizes of 1 and high ranks, where oneDNN takes one layout for another, and sizes of 0."""

import math

import numpy
import pytest
from harness import findings, relative_error, run_model, save_model

helper = pytest.importorskip("onnx.helper")
numpy_helper = pytest.importorskip("onnx.numpy_helper")
node = helper.make_node


def output(model, *words, **options):
    run_model(model, "--steps", 1, *words, **options)
    return numpy.load("out/output_0.npy")


def weight(name, values):
    return numpy_helper.from_array(numpy.array(values, "float32"), name)


@pytest.mark.parametrize("layout", ["propagate", "nhwc"])
@pytest.mark.parametrize("shape", [(2, 8, 1, 1), (2, 1, 3, 3)])
def test_one_op_on_a_plain_and_a_channels_last_tensor(runner, layout, shape):
    nodes = [node("Conv", ["x", "w"], ["c"])]
    for source in "xc":
        for op, inputs, attributes in [
                ("Concat", [source], {"axis": 1}), ("Concat", [source], {"axis": 2}),
                ("MaxPool", [], {"kernel_shape": [2, 2], "pads": [1] * 4}),
                ("Softmax", [], {"axis": 1}), ("Resize", ["", "s"], {"mode": "linear"})]:
            name = f"r{len(nodes)}"
            nodes += [node(op, [source, *inputs], [name], **attributes),
                      node("Flatten", [name], ["flat_" + name])]
    nodes.append(node("Concat", [one.output[0] for one in nodes[2::2]], ["y"], axis=1))
    mixing = numpy.random.default_rng(0).random((shape[1], shape[1], 1, 1))
    model = save_model(nodes, shape, [weight("w", mixing), weight("s", [1, 1, 3, 3])])
    assert relative_error(output(model, "--layout", layout, runner=runner),
                          output(model, "--backend", "reference")) < 1e-5


@pytest.mark.parametrize("last", [node("LRN", ["x"], ["y"], size=3, alpha=1.0),
                                  node("BatchNormalization", ["x", *"wwww"], ["y"])])
def test_four_spatial_axes(runner, last):
    model = save_model([last], (2, 3, 2, 3, 2, 3), [weight("w", [1, 2, 3])])
    assert relative_error(output(model, runner=runner),
                          output(model, "--backend", "reference")) < 1e-5


@pytest.mark.parametrize("backend", ["onednn", "reference"])
def test_a_sum_over_no_channels_leaves_the_bias(runner, backend):
    nodes = [node("Softmax", ["x"], ["s"], axis=1), node("ConvTranspose", ["s", "w", "b"], ["y"])]
    model = save_model(nodes, (1, 0, 1, 1),
                       [weight("w", numpy.ones((0, 2, 1, 3))), weight("b", [4, 5])])
    numpy.save("x.npy", numpy.ones((1, 0, 1, 1), "float32"))
    found = output(model, "--input", "x=x.npy", "--backend", backend, runner=runner)
    assert found.tolist() == [[[[4, 4, 4]], [[5, 5, 5]]]]


def test_nearest_pixels_do_not_depend_on_the_rounding_of_a_scale():
    resize = node("Resize", ["x", "", "s"], ["y"], coordinate_transformation_mode="asymmetric",
                  nearest_mode="floor")
    model = save_model([resize], (1, 10), [weight("s", [1, 0.8])])
    numpy.save("x.npy", numpy.arange(10, dtype="float32")[None])
    # Pixel i comes from the whole part of i * 5 / 4.
    assert output(model, "--input", "x=x.npy").tolist() == [[0, 1, 2, 3, 5, 6, 7, 8]]


def test_two_activations_of_one_kind_keep_their_own_slopes(runner):
    nodes = [node("Conv", ["x", "w"], ["c"]), node("LeakyRelu", ["c"], ["a"], alpha=0.5),
             node("LeakyRelu", ["a"], ["y"], alpha=0.25)]
    model = save_model(nodes, (1, 16, 4, 4), [weight("w", numpy.ones((16, 16, 1, 1)))])
    numpy.save("x.npy", -numpy.ones((1, 16, 4, 4), "float32"))
    assert set(output(model, "--input", "x=x.npy", "--fuse", "on", runner=runner).flat) == {-2}


def test_erf_is_right_and_said_to_be_our_own():
    values = numpy.array([*numpy.linspace(-6, 6, 4093), 1e-30, 1e30, -numpy.inf], "f")[None]
    numpy.save("x.npy", values)
    run_model(save_model([helper.make_node("Erf", ["x"], ["y"])], values.shape),
              "--input", "x=x.npy")
    expected = [math.erf(value) for value in values[0]]
    assert numpy.load("out/output_0.npy")[0] == pytest.approx(expected, 1e-6, abs=0)
    assert findings()["fallback-kernels"]["where"].startswith("Erf")

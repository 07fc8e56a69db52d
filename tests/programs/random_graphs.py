"""Writes small random graphs of today's opset, with ONNX Runtime's outputs for them.

Each op stands between convolutions, so that it meets oneDNN's own layouts and can be fused.
"""

import random
import sys

import numpy
import onnx
import onnxruntime
from onnx import helper, numpy_helper

pick = random.Random(1).choice
numbers = numpy.random.default_rng(1)


class Builder:
    def __init__(self):
        self.nodes, self.weights = [], []

    def constant(self, values):
        self.weights.append(numpy_helper.from_array(values, f"w{len(self.weights)}"))
        return self.weights[-1].name

    def floats(self, *shape, low=-0.5, high=0.5):
        return self.constant(numbers.uniform(low, high, shape).astype("float32"))

    def ints(self, *values):
        return self.constant(numpy.array(values, "int64"))

    def op(self, kind, *inputs, outputs=1, **attributes):
        names = [f"v{len(self.nodes)}_{i}" for i in range(outputs)]
        self.nodes.append(helper.make_node(kind, inputs, names, **attributes))
        return names[0] if outputs == 1 else names

    def norm(self, x, c):
        return self.op("BatchNormalization", x, self.floats(c), self.floats(c), self.floats(c),
                       self.floats(c, low=0.5, high=2))


def middle(b, x, c, rank):
    """One random piece that keeps the number of channels."""
    def each(*choices, count=rank):
        return [pick(choices) for _ in range(count)]

    def conv(kind, **more):
        group, kernel = pick([1, 2, c]), each(1, 2, 3)
        return b.op(kind, x, b.floats(c, c // group, *kernel), *[b.floats(c)] * pick([0, 1]),
                    group=group, pads=each(0, 1, count=2 * rank), **more)

    def pointwise(source):
        return b.op("Conv", source, b.floats(c, c, *[1] * rank))

    def pool(kind, **more):
        return b.op(kind, x, kernel_shape=each(2, 3), strides=each(1, 2), ceil_mode=pick([0, 1]),
                    pads=each(0, 1, count=2 * rank), **more)

    def resize(mode):
        scales = b.constant(numpy.array([1, 1, *each(0.5, 2, 3)], "float32"))
        where = pick(["half_pixel", "asymmetric", "pytorch_half_pixel"])
        return b.op("Resize", x, "", scales, mode=mode, coordinate_transformation_mode=where,
                    nearest_mode=pick(["floor", "round_prefer_floor"]))

    per_channel = [c] + [1] * rank
    activations = ["Relu", "LeakyRelu", "Sigmoid", "Tanh", "Softplus", "Elu", "HardSigmoid",
                   "HardSwish", "Gelu", "Erf"]
    return pick([
        lambda: b.op(pick(activations), x),
        lambda: b.op(pick(activations), b.norm(conv("Conv", strides=each(1, 2)), c)),
        lambda: conv("Conv", dilations=each(1, 2)),
        lambda: b.norm(conv("ConvTranspose", strides=[2] * rank, output_padding=each(0, 1),
                            dilations=each(1, 2)), c),
        lambda: pool("MaxPool", dilations=each(1, 1, 2)),
        lambda: pool("AveragePool", count_include_pad=pick([0, 1])),
        lambda: b.op("Mul", b.op("GlobalAveragePool", x), x),
        lambda: b.op("Sub", x, b.op("ReduceMean", x, b.ints(pick([1, -1])))),
        lambda: b.op("Relu", b.op("Add", pointwise(x), x)),
        lambda: b.op("Sum", b.op("Add", pointwise(b.op("Relu", x)), x), x, x),
        lambda: b.op("Add", pointwise(x), pointwise(b.op("Identity", x))),
        lambda: b.op("Div", x, b.floats(*per_channel, low=1, high=2)),
        lambda: b.op("PRelu", x, b.floats(*per_channel)),
        lambda: b.op("Sqrt", b.op("Pow", x, b.floats(low=2, high=2))),
        lambda: b.op(pick(["Softmax", "LogSoftmax"]), x, axis=pick([1, -1])),
        lambda: b.op("Concat", *b.op("Split", x, outputs=2, axis=1, num_outputs=2)[::-1], axis=1),
        lambda: b.op("Concat", x, b.op("Relu", x), axis=pick([0, -1])),
        lambda: b.op("Pad", x, b.ints(pick([0, 2]), 1), "", b.ints(-1),
                     mode=pick(["constant", "reflect", "edge"])),
        lambda: b.op("Slice", x, b.ints(-1), b.ints(-100), b.ints(2), b.ints(-2)),
        lambda: b.op("LRN", x, size=3, alpha=0.5) if rank == 2 else b.op("Dropout", x),
        lambda: resize("nearest"),
        lambda: resize("linear" if rank > 1 else "nearest"),
    ])()


for index in range(int(sys.argv[1])):
    b, rank, channels = Builder(), pick([1, 2, 2, 3]), pick([6, 16, 20])
    shape = [pick([1, 2]), 4] + [pick([8, 10]) for _ in range(rank)]
    inner = middle(b, b.op("Conv", "x", b.floats(channels, 4, *[3] * rank)), channels, rank)
    results = [b.op("Conv", inner, b.floats(5, channels, *[1] * rank))] + [inner] * pick([0, 0, 1])
    declare = helper.make_tensor_value_info
    graph = helper.make_graph(b.nodes, "g", [declare("x", 1, shape)],
                              [declare(name, 1, None) for name in results], b.weights)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 22)], ir_version=10)
    onnx.save(model, f"{index}.onnx")
    x = numbers.normal(size=shape).astype("float32")
    settings = onnxruntime.SessionOptions()
    settings.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    numpy.save(f"{index}.in.npy", x)
    numpy.savez(f"{index}.out.npz",
                *onnxruntime.InferenceSession(f"{index}.onnx", settings).run(None, {"x": x}))

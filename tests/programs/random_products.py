"""Writes N.onnx, N.in.npy and N.out.npz: graphs that tempt the fusions around products, and
quantized layers. ONNX Runtime, with none of its own fusions, gives the outputs."""

import sys

import numpy
import onnx
import onnxruntime
from onnx import helper, numpy_helper


class Builder:
    def __init__(self, seed):
        self.random = numpy.random.default_rng(seed)
        self.nodes, self.weights, self.outputs = [], [], []

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def constant(self, values, dtype="float32"):
        name = f"c{len(self.weights)}"
        self.weights.append(numpy_helper.from_array(numpy.array(values, dtype), name))
        return name

    def floats(self, *shape):
        signs = self.random.choice([-1, 1], shape)
        return self.constant(self.random.uniform(0.5, 1.5, shape) * signs)

    def op(self, kind, *inputs, outputs=1, **attributes):
        names = [f"v{len(self.nodes)}_{i}" for i in range(outputs)]
        self.nodes.append(helper.make_node(kind, inputs, names, **attributes))
        return names[0] if outputs == 1 else names

    def reshape(self, x, shape):
        return self.op("Reshape", x, self.constant(shape, "int64"))

    def gate(self, x):
        """GELU, Swish, or a curve that only looks like one."""
        if self.pick(0, 1):
            scaled = self.op("Mul", x, self.constant(self.pick(1, 1.702, 1.7)))
            return self.op("Mul", self.op("Sigmoid", scaled), x)
        erf = self.op("Erf", self.op("Div", x, self.constant(self.pick(2**0.5, 2**0.5, 1.4))))
        half = self.op("Mul", self.constant(0.5), x)
        return self.op("Mul", half, self.op("Add", erf, self.constant(1)))

    def norm(self, x, shape):
        axes = {"axes": [self.pick(-1, -1, -2 if len(shape) > 1 else -1)]}
        centred = self.op("Sub", x, self.op("ReduceMean", x, **axes))
        variance = self.op("ReduceMean", self.op("Pow", centred, self.constant(2)), **axes)
        spread = self.op("Sqrt", self.op("Add", variance, self.constant(0.1)))
        scaled = self.op("Mul", self.op("Div", centred, spread), self.floats(shape[-1]))
        return self.op("Add", scaled, self.floats(shape[-1]))

    def follow(self, x, shape):
        """Some ops of any kind that a product could absorb, or be folded through."""
        shape = list(shape)
        for _ in range(self.pick(0, 1, 2, 4)):
            if self.pick(*range(8)) == 0:
                self.outputs.append(x)
            what = self.pick("pair", "pair", "pair", "gate", "norm", "view", "order", "Tanh")
            if what == "pair":
                sizes = [self.pick(1, size) for size in shape][self.pick(0, -1):]
                pair = [x, self.floats(*self.pick(sizes, sizes, shape, []))]
                kind = self.pick("Add", "Add", "Mul", "Div", "Sub", "Max")
                x = self.op(kind, *(pair if kind == "Div" else self.pick(pair, pair[::-1])))
            elif what == "view":
                shape = self.pick([1, *shape][-4:] if len(shape) < 4 else shape, shape[::-1],
                                  [int(numpy.prod(shape[:-1])), shape[-1]])
                x = self.reshape(x, shape)
            elif what == "order":
                order = self.random.permutation(len(shape)).tolist()
                x, shape = self.op("Transpose", x, perm=order), [shape[i] for i in order]
            elif what == "norm":
                x = self.norm(x, shape)
            else:
                x = self.gate(x) if what == "gate" else self.op(what, x)
        return x, shape

    def products(self):
        shape = [self.pick(1, 2), self.pick(1, 3, 4), self.pick(1, 4, 17), self.pick(4, 16)]
        x, now = self.follow("x", shape)
        for _ in range(2):
            kind, width = self.pick("linear", "self", "gemm"), self.pick(1, 4, now[-1])
            if kind == "self" and len(now) > 2:
                turned = self.op("Transpose", self.op("Mul", x, self.constant(0.3)),
                                 perm=[*range(len(now) - 2), len(now) - 1, len(now) - 2])
                x, width = self.op("MatMul", x, turned), now[-2]
            elif kind == "gemm":
                now = [int(numpy.prod(now[:-1])), now[-1]]
                x = self.op("Gemm", self.reshape(x, now), self.floats(now[-1], width),
                            *self.pick([], [self.floats(width)]))
            else:
                twins = [self.op("MatMul", x, self.floats(now[-1], width)) for _ in range(2)]
                x = self.pick(twins[0], self.op("Add", *twins))
            x, now = self.follow(x, [*now[:-1], width])
        self.outputs.append(x)
        return shape

    def quantized(self, x, scale):
        dtype = self.pick("int8", "uint8")
        parameters = self.constant(scale), self.constant(self.pick(0, 3, 100), dtype)
        return lambda y=x: self.op("DequantizeLinear", self.op("QuantizeLinear", y, *parameters),
                                   *parameters)

    def int8_layer(self):
        kind, groups = self.pick("Conv", "Conv", "MatMul", "Gemm"), self.pick(1, 1, 2, 8)
        shape, weights, axis, attributes = {
            "Conv": ([2, 8, 7, 7], [16 // (groups // 8 + 1), 8 // groups, 3, 3], 0,
                     {"pads": [self.pick(0, 1)] * 4, "group": groups}),
            "MatMul": ([2, 5, 24], [24, 20], 1, {}),
            "Gemm": self.pick(([5, 24], [20, 24], 0, {"transB": 1}),
                              ([5, 24], [24, 20], 1, {}))}[kind]
        dtype, centre = self.pick(("int8", 0), ("int8", 0), ("uint8", 128), ("int8", 5))
        values = self.constant(self.random.integers(-55, 55, weights) + centre, dtype)
        channels = weights[axis]
        if kind != "Gemm" and self.pick(0, 0, 1):
            x, scale, zero = self.op("DynamicQuantizeLinear", "x", outputs=3)
            zeros = zero, self.constant(centre, dtype)
            y = self.op("Cast", self.op(kind + "Integer", x, values, *zeros, **attributes), to=1)
            y = self.op("Mul", y, self.op("Mul", scale, self.constant(0.003)))
            bias = self.floats(channels, *[1, 1] * (kind == "Conv"))
            self.outputs.append(self.op("Relu", self.op("Add", y, bias)))
            return shape
        sizes = self.pick([], [channels])
        restored = self.op("DequantizeLinear", values,
                           self.constant(self.random.uniform(0.002, 0.004, sizes)),
                           self.constant(numpy.full(sizes, centre), dtype), axis=axis)
        bias = [] if kind == "MatMul" else self.pick([], [self.floats(channels)])
        y = self.op(kind, self.quantized("x", 0.01)(), restored, *bias, **attributes)
        rounding = self.quantized(self.pick(y, self.op("Relu", y)), 0.02)
        y = rounding()
        if kind == "Conv" and self.pick(0, 1):
            y = rounding(self.op("MaxPool", y, kernel_shape=[2, 2]))
        self.outputs.append(self.pick(y, self.quantized(self.op("Add", y, y), 0.05)()))
        return shape


for seed in range(int(sys.argv[1])):
    b = Builder(seed)
    shape = b.int8_layer() if seed % 2 else b.products()
    declare = helper.make_tensor_value_info
    outputs = [declare(b.op("Identity", name), 1, None) for name in b.outputs]
    graph = helper.make_graph(b.nodes, "g", [declare("x", 1, shape)], outputs, b.weights)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 14)], ir_version=8),
              f"{seed}.onnx")
    x = b.random.uniform(-1, 1, shape).astype("float32")
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 3
    numpy.save(f"{seed}.in.npy", x)
    session = onnxruntime.InferenceSession(f"{seed}.onnx", options)
    numpy.savez(f"{seed}.out.npz", *session.run(None, {"x": x}))

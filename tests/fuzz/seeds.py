"""Writes each fuzzer's first inputs. Usage: seeds.py OPSCOPE FOLDER"""

import gzip
import io
import json
import os
import struct
import subprocess
import sys
from pathlib import Path

import numpy
from onnx import helper, numpy_helper

sys.path.append(str(Path(__file__).parents[2] / "bench"))
from runner_request import runner_alone  # noqa: E402

OPSCOPE, FOLDER = Path(sys.argv[1]).resolve(), Path(sys.argv[2])
TABLES = [
    "Time unit: us\nEvent Calls Total Min. Max. Ave. Ratio.\nthread0::conv 2 30 1 29 15 0.6\n"
    "  int_reorder 1 5 5 5 5 0.1*\nconv/compute 2 20 1 19 10 1\n",
    "operator\n=====\nName Total Count Time (ms) Min Time (ms) Max Time (ms) Avg Time (ms)\n"
    "---- -----\nConvolution 4 8.5 1.0 3.0 2.125\nrelu 2 1.0 0.5 0.5 0.5\n",
    "conv1 EXECUTED layerType: Convolution execType: jit realTime (ms): 0.5 cpuTime (ms): 0.5\n"
    "r EXECUTED layerType: Reorder realTime: 0:00:00.000018 cpu: 18 execType: ref\n",
    "      Name    Self CPU %      Self CPU   CPU total    # of Calls\n----  ----\n"
    "aten::conv        75.00%       3.000ms     3.500ms             2\n"
    "aten::relu        25.00%     900.000us     1.000ms             4\n"
    "----  ----\nSelf CPU time total: 4.000ms\n"]
X = (1, 4, 5, 5)
EMPTY = [(*X[:axis], 0, *X[axis + 1:]) for axis in range(len(X))]
WINDOW = {"kernel_shape": [2, 2], "strides": [2, 1], "pads": [1, 0, 1, 0]}
# An op, its inputs after x (a tuple is the shape of floats), and its attributes.
OPS = [("Conv", [(6, 2, 2, 2), (6,)], {"group": 2, "dilations": [1, 2], **WINDOW}),
       ("ConvTranspose", [(4, 3, 2, 2)], {"output_padding": [1, 0], **WINDOW}),
       ("ConvTranspose", [(0, 3, 2, 2), (3,)], {}),
       ("MaxPool", [], {"ceil_mode": 1, **WINDOW}), ("AveragePool", [], WINDOW),
       ("BatchNormalization", [(4,)] * 4, {}), ("LayerNormalization", [(5,), (5,)], {"axis": -1}),
       ("LRN", [], {"size": 3}), ("MatMul", [(4, 5, 3)], {}), ("Softmax", [], {"axis": 1}),
       ("ReduceMean", [], {"axes": [2, 3]}), ("Clip", [(), ()], {}), ("Add", [(4, 1, 1)], {}),
       ("Concat", [X], {"axis": 1}), ("Split", [[4]], {"axis": 1}), ("Pow", [()], {}),
       ("Slice", [[0], [-1], [2], [2]], {}), ("Pad", [[0, 0, 1, 2] * 2], {"mode": "reflect"}),
       ("Resize", [None, None, [1, 4, 7, 3]], {"mode": "linear"}), ("Reshape", [[0, -1]], {}),
       ("Transpose", [], {"perm": [0, 2, 3, 1]}), ("Gather", [[0, 2]], {"axis": 1}),
       ("Expand", [[2, 1, 1, 1]], {}), ("Cast", [], {"to": 7}), ("Unsqueeze", [[1]], {}),
       ("ArgMax", [], {"axis": 2}), ("TopK", [[2]], {"axis": 1}), ("CumSum", [3], {}),
       ("ReduceMax", [], {"axes": [1]}), ("NonZero", [], {}), ("Trilu", [1], {"upper": 0}),
       ("GatherElements", [[[[[0, 4]]]]], {"axis": 3}), ("GatherND", [[[0, 3]]], {}),
       ("ScatterND", [[[0, 3]], (1, 5, 5)], {}), ("Max", [(5,), X], {}), ("Less", [(5,)], {}),
       ("ScatterElements", [[[[[0, 4]]]], (1, 1, 1, 2)], {"axis": 3}),
       ("QuantizeLinear", [(4,)], {}), ("DynamicQuantizeLinear", [], {})]
OUTPUTS = {"TopK": ["y", "indices"], "DynamicQuantizeLinear": ["y", "scale", "zero"]}


def output(*words, **variables):
    return subprocess.check_output(words, env={**os.environ, **variables},
                                   stderr=subprocess.DEVNULL)


def model(op, inputs, attributes, shape):
    weights = [numpy_helper.from_array(numpy.ones(value, "f4") if isinstance(value, tuple)
                                       else numpy.array(value), f"w{i}")
               for i, value in enumerate(inputs) if value is not None]
    names = ["" if value is None else f"w{i}" for i, value in enumerate(inputs)]
    declare = helper.make_tensor_value_info
    node = helper.make_node(op, ["x", *names], OUTPUTS.get(op, ["y"]), **attributes)
    graph = helper.make_graph([node], "g", [declare("x", 1, shape)], [declare("y", 1, None)],
                              weights)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]).SerializeToString()


def sections(trace):
    blocks, at = b"", 12
    while at < len(trace):
        size = struct.unpack_from("<I", trace, at)[0]
        blocks, at = blocks + trace[at + 12:at + 12 + size], at + 12 + size
    return subprocess.run(["zstd", "-dc"], input=blocks, capture_output=True).stdout


def npy(array):
    numpy.save(file := io.BytesIO(), array)
    return file.getvalue()


FOLDER.mkdir(parents=True, exist_ok=True)
path = FOLDER / "mnist.opscope"
output(OPSCOPE, "run", "mnist", "--preset", "eager", "--steps", "3", "-o", path)
logs = [output(*runner_alone(runner, "model=mnist", "preset=eager", *words), ONEDNN_VERBOSE="2",
               ONEDNN_VERBOSE_TIMESTAMP="1")
        for runner in OPSCOPE.parent.glob("opscope-runner*")
        for words in (["steps=3"], ["steps=1", "train="])]
idx = struct.pack(">4I", 0x803, 2, 2, 2) + bytes(8)
events = [{"ph": "X", "cat": cat, "name": name, "pid": 1, "tid": 2, "ts": 10 * i + inner,
           "dur": 8 - 2 * inner, "args": {"op_name": "Conv"}} for i in range(3)
          for inner, cat, name in [(0, "Session", "model_run"), (1, "Node", "c_kernel_time")]]
SEEDS = {
    "trace": [path.read_bytes(), sections(path.read_bytes())],
    "log": logs + logs[0].splitlines(True)[:20] + [gzip.compress(logs[0]),
                                                   logs[0][:2000].decode().encode("utf-16")],
    "table": [table.encode() for table in TABLES],
    "json": [output(OPSCOPE, "export", path, "--to", "chrome")[:6000], json.dumps(events).encode(),
             output(OPSCOPE, "verify", "mnist", "--format", "json")],
    "csv": [output(OPSCOPE, "report", path, "--format", "csv", *words)
            for words in ([], ["--decimal-comma", "--bom"], ["--tree"], ["--by", "op,impl"])],
    "onnx": [model(*op, shape) for op in OPS for shape in [X, *EMPTY]],
    "npy": [npy(numpy.ones((2, 3), "f4", order="F")), npy(numpy.array([True])),
            numpy_helper.from_array(numpy.ones((2, 3), "i4")).SerializeToString()],
    "idx": [idx, gzip.compress(idx)]}
for sample in sorted((Path(__file__).parents[1] / "traces/formats").iterdir()):
    SEEDS.setdefault(sample.stem, []).append(sample.read_bytes())
SEEDS["graph"] = [
    b"[1,0]<stdout>:onednn_verbose,v1,graph,exec,cpu,7,sdp,a;b,,in0_f32:1:strided:undef:4x8:8s1\n"
    b" out0_f32:2:strided:undef:4x8:8s1,fpm:strict,kernel,dnnl_backend,2.5\n"
    b"1: onednn_verbose,v1,ukernel,exec,cpu,brgemm,,undef,src:u8::blocked:ab::f0,,bs:2,4x8:8x2,1\n"
    b"1: ov_cpu_verbose,exec,cpu,a:Pooling,jit, src:0:f32::blocked:ab:f0:1x8,Max,post_ops:'',2\n"]
for reader, seeds in SEEDS.items():
    (FOLDER / reader).mkdir(exist_ok=True)
    for number, seed in enumerate(seeds):
        (FOLDER / reader / f"seed-{number}").write_bytes(seed)

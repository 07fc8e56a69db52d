"""A copy of an ONNX model whose products run in int8, with a scale for each channel and each row.

It is made once, by ONNX Runtime's own quantizer, and kept in the user's cache folder. That runs in
a process of its own, which spares the program its memory, its imports and its logging.
"""

from __future__ import annotations

import hashlib
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any


class CannotQuantize(Exception):
    pass


def sums_can_overflow() -> bool:
    """Without VNNI, two products of 8 bits are added in 16."""
    flags = Path("/proc/cpuinfo").read_text()
    return "avx" in flags and "vnni" not in flags


def quantized_copy(model: str | bytes, version: str) -> str:
    try:
        data = model if isinstance(model, bytes) else Path(model).read_bytes()
        bits = "7" if sums_can_overflow() else "8"
        folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "opscope/int8")
        digest = hashlib.sha256(data)
        digest.update(Path(__file__).read_bytes())
        path = folder / f"{digest.hexdigest()}-{version}-{bits}.onnx"
        if not path.exists():
            folder.mkdir(0o700, parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=folder) as draft:
                quantize_apart(data, f"{draft}/model.onnx", bits)
                os.replace(f"{draft}/model.onnx", path)
        return str(path)
    except OSError as error:
        raise CannotQuantize(f"its int8 copy cannot be kept: {error}") from error


def quantize_apart(model: bytes, path: str, bits: str) -> None:
    # Neither recorded nor tuned, and with the program's own way to its packages.
    variables = {name: value for name, value in os.environ.items()
                 if not name.startswith("OPSCOPE_")}
    variables.update(OPSCOPE_SPOOL="", PYTHONPATH=os.pathsep.join(filter(None, sys.path)))
    # As text, since this file's folder has a module that is named like ONNX Runtime's.
    done = subprocess.run([sys.executable, "-c", Path(__file__).read_text(), path, bits],
                          input=model, capture_output=True, env=variables,
                          cwd=os.path.dirname(path))
    if done.returncode != 0:
        lines = done.stderr.decode(errors="replace").strip().splitlines()
        raise CannotQuantize(lines[-1] if lines else "the quantizer was killed")


def scale_rows(model: Any, onnx: Any) -> list[str]:
    """Brings each row of a product's input to the same size, and its result back.

    The quantizer gives a whole tensor one scale, so one large row would leave the others few bits.
    Returns the names of the products.
    """
    make, graph = onnx.helper.make_node, model.graph
    weights = {weight.name for weight in graph.initializer
               if len(weight.dims) == 2 and weight.data_type == onnx.TensorProto.FLOAT}
    weights -= {given.name for given in graph.input}  # which a caller may replace
    opset = max(used.version for used in model.opset_import if used.domain in ("", "ai.onnx"))
    last, tiny = "opscope/last_axis", "opscope/tiny"
    axis_input, axis_attribute = ([last], {}) if opset >= 18 else ([], {"axes": [-1]})
    nodes = [make("Constant", [], [name], value=onnx.helper.make_tensor(name, *tensor))
             for name, *tensor in ((last, onnx.TensorProto.INT64, [1], [-1]),
                                   (tiny, onnx.TensorProto.FLOAT, [], [1e-30]))
             if name in (tiny, *axis_input)]
    products, scaled = [], set()
    for node in graph.node:
        if node.op_type != "MatMul" or node.input[1] not in weights:
            nodes.append(node)
            continue
        x, y = node.input[0], node.output[0]
        most, least, negated, size, inverse, unit = (
            f"{x}/opscope_{part}"
            for part in ("most", "least", "negated", "size", "inverse", "unit"))
        if x not in scaled:
            scaled.add(x)
            nodes += [make("ReduceMax", [x, *axis_input], [most], **axis_attribute),
                      make("ReduceMin", [x, *axis_input], [least], **axis_attribute),
                      make("Neg", [least], [negated]), make("Max", [most, negated, tiny], [size]),
                      make("Reciprocal", [size], [inverse]), make("Mul", [x, inverse], [unit])]
        products.append(node.name or f"{y}/opscope_product")
        nodes += [make("MatMul", [unit, node.input[1]], [f"{y}/opscope_unit_result"], products[-1]),
                  make("Mul", [f"{y}/opscope_unit_result", size], [y])]
    del graph.node[:]
    graph.node.extend(nodes)
    return products


def main(path: str, bits: str) -> None:
    try:
        import onnx
    except ImportError:
        sys.exit("the quantizer needs the onnx package, which is not installed")
    from onnxruntime.quantization import quantize_dynamic

    model = onnx.load_from_string(sys.stdin.buffer.read())
    if any(weight.external_data for weight in model.graph.initializer):
        sys.exit("the model keeps its weights in other files")
    if not (products := scale_rows(model, onnx)):
        sys.exit("the model has no product with constant weights in f32")
    quantize_dynamic(model, path, ["MatMul"], per_channel=True, reduce_range=bits == "7",
                     nodes_to_quantize=products)


if __name__ == "__main__":
    main(*sys.argv[1:])

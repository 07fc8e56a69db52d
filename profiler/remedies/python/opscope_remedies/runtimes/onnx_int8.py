"""A copy of an ONNX model whose products run in int8, with a scale for each channel.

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
        path = folder / f"{hashlib.sha256(data).hexdigest()}-{version}-{bits}.onnx"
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


def main(path: str, bits: str) -> None:
    try:
        import onnx
    except ImportError:
        sys.exit("the quantizer needs the onnx package, which is not installed")
    from onnxruntime.quantization import quantize_dynamic

    model = onnx.load_from_string(sys.stdin.buffer.read())
    if any(weight.external_data for weight in model.graph.initializer):
        sys.exit("the model keeps its weights in other files")
    quantize_dynamic(model, path, ["MatMul"], per_channel=True, reduce_range=bits == "7")
    if all(node.op_type != "MatMulInteger" for node in onnx.load(path).graph.node):
        sys.exit("the model has no product with constant weights")


if __name__ == "__main__":
    main(*sys.argv[1:])

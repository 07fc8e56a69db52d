"""Profiles an ONNX file under ONNX Runtime, on random inputs, for `opscope report` to open."""

from __future__ import annotations

import argparse
import shutil
import tempfile
from typing import Any

NUMPY_TYPES = {"tensor(float)": "float32", "tensor(double)": "float64"}


def random_input(declared: Any, sizes: dict[str, int]) -> Any:
    import numpy

    shape = [size if isinstance(size, int) else sizes.get(size, 1) for size in declared.shape]
    print(f"{declared.name}: {declared.type} of shape {shape}")
    dtype = numpy.dtype(NUMPY_TYPES.get(declared.type, declared.type[len("tensor("):-1]))
    random = numpy.random.default_rng(0)
    # 0 and 1 are valid as indices, token ids and masks alike.
    values = random.uniform(-1, 1, shape) if dtype.kind == "f" else random.integers(0, 2, shape)
    return numpy.asarray(values, dtype)


def named_size(text: str) -> tuple[str, int]:
    name, _, size = text.rpartition("=")
    return name, int(size)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("-o", dest="output", default="profile.json", metavar="FILE")
    parser.add_argument("--dim", type=named_size, action="append", default=[], metavar="NAME=N",
                        help="a size that the model leaves open (default: 1)")
    parser.add_argument("--steps", type=int, default=20)
    arguments = parser.parse_args()
    import onnxruntime

    with tempfile.TemporaryDirectory() as folder:
        options = onnxruntime.SessionOptions()
        options.enable_profiling = True
        options.profile_file_prefix = folder + "/profile"
        session = onnxruntime.InferenceSession(arguments.model, options, ["CPUExecutionProvider"])
        feed = {one.name: random_input(one, dict(arguments.dim)) for one in session.get_inputs()}
        for _ in range(arguments.steps):
            session.run(None, feed)
        shutil.copy(session.end_profiling(), arguments.output)


if __name__ == "__main__":
    main()

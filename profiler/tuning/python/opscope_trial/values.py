"""Turns what a call takes and gives into rows of numbers, whatever its types."""

from __future__ import annotations

import enum
import numbers
import sys
import zlib
from collections.abc import Mapping
from typing import Any, Iterator

import numpy

MOST_INPUT_VALUES, MOST_OUTPUT_VALUES = 1 << 12, 1 << 19  # in one tensor
MOST_TENSORS, DEEPEST = 4096, 12
LABELLED, MASK = "logits", "attention_mask"


class Unseen(Exception):
    """A result that cannot be looked into, such as a generator."""


def is_instance(value: Any, module: str, kind: str) -> bool:
    return isinstance(value, getattr(sys.modules.get(module), kind, ()))


def as_array(value: Any) -> Any:
    """None for what is no tensor, number or text."""
    torch, tensorflow = sys.modules.get("torch"), sys.modules.get("tensorflow")
    if torch and isinstance(value, torch.Tensor):
        value = value.detach().cpu()
        value = value.to_padded_tensor(0) if value.is_nested else value
        value = value.dequantize() if value.is_quantized else value
        value = value if value.layout == torch.strided else value.to_dense()
        value = (value.float() if value.dtype is torch.bfloat16 else value).numpy()
    elif tensorflow and isinstance(value, (tensorflow.Tensor, tensorflow.Variable)):
        value = numpy.asarray(value, "f4" if value.dtype.is_floating else None)
    elif is_instance(value, "paddle", "Tensor"):
        value = (value.astype("float32") if value.is_floating_point() else value).numpy()
    elif is_instance(value, "openvino", "Tensor"):
        value = value.data
    elif is_instance(value, "onnxruntime", "OrtValue"):
        value = value.numpy()
    elif isinstance(value, (str, bytes, enum.Enum)):
        value = numpy.frombuffer(repr(value).encode("utf-8", "replace"), "u1")
    elif isinstance(value, (list, tuple)):
        is_flat = len(value) > 0 and {type(member) for member in value} in ({float}, {int})
        value = numpy.asarray(value) if is_flat else None
    elif isinstance(value, (numbers.Number, numpy.generic)) or hasattr(value, "getpixel"):
        value = numpy.asarray(value)
    if not isinstance(value, numpy.ndarray):
        return None
    if value.dtype.kind == "c":
        return numpy.stack([value.real, value.imag], -1)
    return value if value.dtype.kind in "fiub" else as_array(str(value.tolist()))


def arrays_in(value: Any, is_input: bool, depth: int = 0) -> Iterator[Any]:
    if (array := as_array(value)) is not None:
        yield array
    elif isinstance(value, (Mapping, list, tuple)) and depth < DEEPEST:
        for key, member in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from arrays_in(member, is_input, depth + 1)
            if key == LABELLED and not is_input and numpy.ndim(scores := as_array(member)) > 1:
                yield Labels(scores.argmax(-1))
    elif isinstance(value, Iterator):
        if not is_input:
            raise Unseen
    elif hasattr(value, "__dict__") and not callable(value) and depth < DEEPEST:
        yield from arrays_in(vars(value), is_input, depth + 4)
    elif hasattr(type(value), "__slots__") and depth < DEEPEST:
        members = [getattr(value, name, None) for name in value.__slots__]
        yield from arrays_in(members, is_input, depth + 4)


class Labels:
    """What the caller will most likely make of some scores."""

    def __init__(self, array: Any) -> None:
        self.array = array


class Padding:
    """A text model's rows at the places that its mask leaves out."""

    def __init__(self, array: Any) -> None:
        self.array = array


def mask_in(value: Any, depth: int = 0) -> Any:
    if isinstance(value, Mapping):
        return as_array(value[MASK]) if MASK in value else None
    members = value if isinstance(value, (list, tuple)) and depth < 2 and len(value) < 8 else ()
    return next((mask for member in members if (mask := mask_in(member, depth + 1)) is not None),
                None)


def apart_from_padding(array: Any, mask: Any) -> list[Any]:
    """A padded place's row means nothing, and the least rounding can change it wholly."""
    has_places = isinstance(array, numpy.ndarray) and array.dtype.kind == "f" and array.ndim == 3
    if mask is None or not has_places or array.shape[:2] != mask.shape or mask.all():
        return [array]
    return [array[mask != 0], Padding(array[mask == 0])]


class Saved:
    def __init__(self, inputs: Any) -> None:
        self.description: dict[str, Any] = {"digest": 0, "inputs": None, "outputs": None}
        self._parts: list[bytes] = []
        self._digest = 0
        self._mask = None
        self._add("inputs", inputs, MOST_INPUT_VALUES)
        self.description["digest"] = self._digest

    def add_outputs(self, outputs: Any) -> None:
        self._add("outputs", outputs, MOST_OUTPUT_VALUES)
        if outputs is not None and not self.description["outputs"]:
            self.description["outputs"] = None

    def data(self) -> bytes:
        return b"".join(self._parts)

    def _add(self, side: str, values: Any, most: int) -> None:
        count = len(self._parts)
        try:
            arrays = list(arrays_in(values, side == "inputs"))[:MOST_TENSORS]
            if side == "inputs":
                self._mask = mask_in(values)
            else:
                arrays = [part for array in arrays
                          for part in apart_from_padding(array, self._mask)]
            self.description[side] = [self._add_rows(array, most, side) for array in arrays]
        except Exception:  # the call then counts as unseen
            del self._parts[count:]

    def _add_rows(self, array: Any, most: int, side: str) -> list[Any]:
        kind = {Labels: "labels", Padding: "padding"}.get(type(array), "")
        array = array.array if kind else array
        kind = kind or ("real" if array.dtype.kind == "f" else "whole")
        if side == "inputs":
            self._digest = zlib.crc32(numpy.ascontiguousarray(array), self._digest)
        # An image's row is all of it, since a line of pixels means nothing alone.
        width = 1 if kind == "labels" or not array.ndim else \
            array[0].size if array.ndim > 3 and array.size else array.shape[-1]
        rows = array.reshape(-1, width) if array.size else array.reshape(0, 1)
        if rows.size > most:
            # Evenly spread rows, and the last, which a decoder's caller reads.
            rows = rows[numpy.linspace(len(rows) - 1, 0, max(most // width, 1), dtype=int)]
            rows = rows[:, ::rows.size // most + 1 | 1] if rows.size > most else rows
        self._parts.append(rows.astype("<f4" if kind in ("real", "padding") else "<i8").tobytes())
        return [kind, list(array.shape), *rows.shape]

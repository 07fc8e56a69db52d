"""Finds a model's batch among its arguments. The recorder counts a text's padding in place."""

from __future__ import annotations

import contextlib
import ctypes
import sys
from collections import UserDict
from typing import Any

from .recorder import process


def rows_of_integers(value: Any) -> tuple[int, int] | None:
    """The address and the size of an element, of a plain matrix in main memory."""
    torch, numpy = sys.modules.get("torch"), sys.modules.get("numpy")
    if torch and type(value) is torch.Tensor:
        if (value.dtype in (torch.int64, torch.int32, torch.bool) and value.device.type == "cpu"
                and value.layout is torch.strided and not getattr(value, "is_nested", False)
                and value.ndim == 2 and value.is_contiguous() and torch._C._has_storage(value)):
            return value.data_ptr(), value.element_size()
    elif numpy and type(value) is numpy.ndarray:
        if value.dtype.kind in "ib" and value.ndim == 2 and value.flags.c_contiguous:
            return value.ctypes.data, value.itemsize
    return None


def count_padding(args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
    for named in (kwargs, *args[:2]):
        if isinstance(named, (dict, UserDict)):
            for name in ("attention_mask", "input_ids"):
                if name in named and count_in(named[name], name == "attention_mask"):
                    return
    if not args or not count_in(args[0], False):
        count_batch(args, kwargs)


def count_batch(args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
    """The first size of the first tensor."""
    kinds = [getattr(sys.modules.get(module), name, None)
             for module, name in (("torch", "Tensor"), ("numpy", "ndarray"))]
    for given in (*args[:2], kwargs):
        for value in given.values() if type(given) is dict else (given,):
            if type(value) in kinds and value.ndim > 1:
                with contextlib.suppress(Exception):  # a nested tensor has no sizes
                    process.opscope_capture_count_batch(value.shape[0])
                return


def count_in(value: Any, is_mask: bool) -> bool:
    found = None
    with contextlib.suppress(Exception):  # a tensor that is being traced has no memory
        found = rows_of_integers(value)
    if found and found[0]:
        process.opscope_capture_count_padding(ctypes.c_void_p(found[0]), found[1], *value.shape,
                                              is_mask)
    return found is not None

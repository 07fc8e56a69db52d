"""Runs convolutions and LSTMs on PyTorch's own kernels.

PyTorch has one switch for the whole process, so it is off only while such a call runs.
"""

from __future__ import annotations

import functools
import threading
from typing import Any

import torch

from .guards.convolutions import convolutions, plain
from .guards.operators import Rank, Way
from .ledger import Remedy

_lock = threading.Lock()


def without_onednn(function: Any, *args: Any, **kwargs: Any) -> Any:
    # A second thread does not wait: the switch is off already, or about to be.
    if not _lock.acquire(blocking=False):
        return function(*args, **kwargs)
    was_on = torch._C._get_mkldnn_enabled()
    try:
        torch._C._set_mkldnn_enabled(False)
        return function(*args, **kwargs)
    finally:
        torch._C._set_mkldnn_enabled(was_on)
        _lock.release()


def install(remedy: Remedy, _: Any) -> None:
    convolutions.add(Way(Rank.NO_COPY, remedy, lambda *_: functools.partial(without_onednn, plain)))
    original = torch.nn.LSTM._call_impl

    def call(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        if not remedy.is_on or torch.compiler.is_compiling() or type(self) is not torch.nn.LSTM:
            return original(self, *args, **kwargs)
        remedy.acted()
        return without_onednn(original, self, *args, **kwargs)

    torch.nn.LSTM._call_impl = call

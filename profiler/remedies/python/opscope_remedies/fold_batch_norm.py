"""Folds each batch normalization into the convolution that feeds it.

The pairs are found as the model runs. Such a convolution then waits for its normalization.
"""

from __future__ import annotations

import threading
import weakref
from typing import Any, Callable

import torch
from opscope_startup.wrapping import keep_from_compiler
from torch import nn
from torch.utils._pytree import tree_map_only

from . import ledger
from .guards import models
from .ledger import Remedy


class Thread(threading.local):
    last_convolution: Any = None  # its state, and a weak reference to what it gave
    waiting_norm: Any = None  # has called its convolution, to run folded


class Folding:
    def __init__(self, _: Any) -> None:
        self.norm: Any = None  # a weak reference to the normalization that took its result
        self.may_fold = self.is_on_probation = True
        self.made_from: Any = None
        self.weights: Any = None


thread, foldings = Thread(), models.ByModule(Folding)


class Postponed(torch.Tensor):  # type: ignore[misc]
    """A convolution's result. Any reader but its normalization gets the real values, and ends the
    folding of this layer."""

    layer: Any
    x: Any
    value: Any

    def computed(self) -> Any:
        foldings.of(self.layer).may_fold = False
        if self.value is None:
            self.value = self.layer.forward(self.x)
        return self.value

    @classmethod
    def __torch_function__(cls, function: Any, types: Any, args: Any = (),
                           kwargs: Any = None) -> Any:
        args, kwargs = tree_map_only(cls, cls.computed, (args, kwargs or {}))
        return function(*args, **kwargs)


def is_plain_inference(layer: Any, x: Any) -> bool:
    return (not layer.training and not torch.is_grad_enabled() and not models.has_hooks(layer)
            and "forward" not in vars(layer) and type(x) is torch.Tensor and x.is_cpu
            and x.dtype is torch.float32 and x.layout is torch.strided
            and not torch.is_autocast_cpu_enabled() and not torch._C._get_tracing_state())


def folded_call(layer: Any, norm: Any, x: Any) -> Any:
    state, source = foldings.of(layer), (models.versions_of((layer, norm)), norm.eps)
    if state.made_from != source:
        with ledger.as_overhead():
            state.weights = nn.utils.fuse_conv_bn_weights(
                layer.weight, layer.bias, norm.running_mean, norm.running_var, norm.eps,
                norm.weight, norm.bias)
        state.made_from = source
        ledger.thread.setups += 1
    return layer._conv_forward(x, *state.weights)


def call_convolution(remedy: Remedy, layer: Any, x: Any) -> Any:
    if thread.waiting_norm is not None:
        return folded_call(layer, thread.waiting_norm, x)
    if not is_plain_inference(layer, x) or not (state := foldings.of(layer)).may_fold:
        return None
    if state.norm is None:
        result = layer.forward(x)
        thread.last_convolution = state, weakref.ref(result)
        return result
    # The first time, the values are there all the same, in case the input changes before a read.
    value = None
    if state.is_on_probation:
        with ledger.as_overhead():
            value, state.is_on_probation = layer.forward(x), False
    postponed = Postponed() if value is None else value.as_subclass(Postponed)
    postponed.layer, postponed.x, postponed.value = layer, x, value
    return postponed


def call_norm(remedy: Remedy, norm: Any, x: Any) -> Any:
    source = x.x if type(x) is Postponed else x
    if norm.running_mean is None or not is_plain_inference(norm, source):
        return None
    if type(x) is Postponed:
        if foldings.of(x.layer).may_fold and foldings.of(x.layer).norm() is norm:
            remedy.acted()
            # Through the convolution's own call, so that a profile charges that layer.
            thread.waiting_norm = norm
            try:
                return x.layer(source)
            finally:
                thread.waiting_norm = None
    elif thread.last_convolution and thread.last_convolution[1]() is x:
        thread.last_convolution[0].norm = weakref.ref(norm)
        ledger.thread.setups += thread.last_convolution[0].may_fold
    return None


def replace_call(remedy: Remedy, kind: Any, replacement: Callable[..., Any]) -> None:
    original = kind._call_impl

    def call(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        is_eager = not torch.compiler.is_compiling() and not models.thread.is_compiled
        # Parametrising a layer gives it a class of its own.
        # Another thread may turn the remedy off between a normalization and its convolution.
        is_on = remedy.is_on or thread.waiting_norm is not None
        if is_eager and is_on and type(self) is kind and len(args) == 1 and not kwargs:
            if (result := replacement(remedy, self, args[0])) is not None:
                return result
        return original(self, *args, **kwargs)

    kind._call_impl = call
    keep_from_compiler(call)


def install(remedy: Remedy, _: Any) -> None:
    for kind in (nn.Conv1d, nn.Conv2d, nn.Conv3d):
        replace_call(remedy, kind, call_convolution)
    for kind in (nn.BatchNorm1d, nn.BatchNorm2d, nn.BatchNorm3d):
        replace_call(remedy, kind, call_norm)

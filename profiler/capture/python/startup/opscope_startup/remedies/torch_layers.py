"""The remedies for single layers: channels-last, packed weights and folded batch normalization.

They take the place of a layer's call and leave the layer as it is, so its state_dict, its copies
and its TorchScript stay the same.
"""

from __future__ import annotations

import weakref
from typing import Any, Callable

import torch
from torch import nn
from torch.utils._pytree import tree_map_only

from ..wrapping import keep_from_compiler
from . import acted, first_line, stepped_aside, torch_kernels as kernels, wanted
from .pytorch import CHANNELS_LAST, FOLD, PACK_CONVOLUTIONS, PACK_LINEAR
from .torch_safety import ByModule, Watch, is_plain_weight, objection_to_layer, thread

# Saving a model looks like a write to its weights, so one change is no reason to give up.
MOST_REBUILDS = 2


class Shortcut:
    """A kernel that stands in for some layers, for as long as their weights stay the same."""

    def __init__(self) -> None:
        self.kernel: kernels.Kernel | None = None
        self.watch: Watch | None = None
        self.builds = 0

    def run(self, x: Any, layers: tuple[Any, ...], remedies: list[str],
            build: Callable[[], kernels.Kernel]) -> Any:
        if self.kernel and self.watch and self.watch.is_unchanged():
            return self.kernel(x)
        expected = x
        for layer in layers:
            expected = layer.forward(expected)
        self.kernel = self.watch = None
        self.builds += 1
        try:
            if self.builds > 1 + MOST_REBUILDS:
                raise ValueError("its weights keep changing")
            if not all(is_plain_weight(p) for layer in layers for p in layer.parameters()):
                raise ValueError("its weights are shared, or are no plain tensors")
            kernel = build()
            kernels.check(found := kernel(x), expected)
            self.kernel, self.watch = kernel, Watch(layers)
        except Exception as error:
            self.builds = 1 + MOST_REBUILDS
            step_aside(remedies, first_line(error))
            return expected
        for remedy in remedies:
            acted(remedy)
        return found


class Convolution:
    def __init__(self) -> None:
        self.alone, self.folded = Shortcut(), Shortcut()
        self.norm: Any = None  # a weak reference to the normalization that took its result
        self.may_fold = FOLD in wanted
        self.is_on_probation = True


class Postponed(torch.Tensor):  # type: ignore[misc]
    """A convolution's result that only a batch normalization is expected to read.

    Whatever else reads it gets the real values, and ends the folding for this layer.
    """

    layer: Any
    x: Any
    value: Any

    def computed(self) -> Any:
        convolutions.of(self.layer).may_fold = False
        stepped_aside(FOLD, "more than the normalization reads the convolution's result")
        if self.value is None:
            self.value = convolve(self.layer, self.x)
        return self.value

    @classmethod
    def __torch_function__(cls, function: Any, types: Any, args: Any = (),
                           kwargs: Any = None) -> Any:
        args, kwargs = tree_map_only(cls, cls.computed, (args, kwargs or {}))
        return function(*args, **kwargs)


linears, convolutions = ByModule(Shortcut), ByModule(Convolution)


def step_aside(remedies: list[str], reason: str) -> None:
    for remedy in remedies:
        stepped_aside(remedy, reason)


def convolution_remedies(layer: Any) -> list[str]:
    if PACK_CONVOLUTIONS in wanted:
        return [PACK_CONVOLUTIONS]
    return [CHANNELS_LAST] if CHANNELS_LAST in wanted and type(layer) is not nn.Conv1d else []


def convolve(layer: Any, x: Any, norm: Any = None) -> Any:
    remedies, state = convolution_remedies(layer), convolutions.of(layer)

    def build() -> kernels.Kernel:
        if PACK_CONVOLUTIONS in remedies:
            return kernels.packed_convolution(layer, norm, x)
        return kernels.plain_convolution(layer, norm, CHANNELS_LAST in remedies)

    if norm is not None:
        state.alone.kernel = None  # frees its copy of the weights
        return state.folded.run(x, (layer, norm), [FOLD, *remedies], build)
    return state.alone.run(x, (layer,), remedies, build) if remedies else layer.forward(x)


def call_convolution(layer: Any, x: Any) -> Any:
    if x.ndim != len(layer.stride) + 2 or x.numel() == 0:
        return layer.forward(x)
    state = convolutions.of(layer)
    if not state.may_fold:
        return convolve(layer, x)
    if state.norm is None:
        result = convolve(layer, x)
        thread.last_convolution = state, weakref.ref(result)
        return result
    # The first time, the values are there all the same, in case the input changes before a read.
    value = convolve(layer, x) if state.is_on_probation else None
    state.is_on_probation = False
    postponed = Postponed() if value is None else value.as_subclass(Postponed)
    postponed.layer, postponed.x, postponed.value = layer, x, value
    return postponed


def call_linear(layer: Any, x: Any) -> Any:
    if x.ndim < 2 or x.numel() == 0 or x.shape[-1] != layer.in_features:
        return layer.forward(x)
    return linears.of(layer).run(x, (layer,), [PACK_LINEAR],
                                 lambda: kernels.packed_linear(layer, x))


def replace_call(kind: Any, remedies: list[str], replacement: Callable[[Any, Any], Any]) -> None:
    original, forward = kind._call_impl, kind.forward

    def call(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        if not torch.compiler.is_compiling() and not thread.is_compiled:
            # Parametrising a layer gives it a class of its own.
            if type(self) is not kind or kind.forward is not forward or len(args) != 1 or kwargs:
                step_aside(remedies, "the module is parametrised, or of a derived class")
            elif reason := objection_to_layer(self, args[0]):
                step_aside(remedies, reason)
            else:
                return replacement(self, args[0])
        return original(self, *args, **kwargs)

    kind._call_impl = call
    keep_from_compiler(call)


def replace_norm_call(kind: Any) -> None:
    original = kind._call_impl

    def can_fold(norm: Any, x: Any) -> bool:
        return type(norm) is kind and norm.running_mean is not None \
            and objection_to_layer(norm, x) is None

    def call(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        if torch.compiler.is_compiling() or len(args) != 1 or kwargs:
            return original(self, *args, **kwargs)
        x = args[0]
        if type(x) is Postponed:
            state = convolutions.of(x.layer)
            if state.may_fold and state.norm() is self and can_fold(self, x.x):
                return convolve(x.layer, x.x, self)
            x = x.computed()
        elif thread.last_convolution and thread.last_convolution[1]() is x and can_fold(self, x):
            thread.last_convolution[0].norm = weakref.ref(self)
        return original(self, x)

    kind._call_impl = call
    keep_from_compiler(call)


def let_views_copy() -> None:
    """A model that flattens with `view` expects its convolutions' results to be contiguous."""
    original = torch.Tensor.view

    def view(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        try:
            return original(self, *args, **kwargs)
        except RuntimeError:
            if not thread.is_in_model:
                raise
        return original(self.contiguous(), *args, **kwargs)

    torch.Tensor.view = view
    keep_from_compiler(view)


def install() -> None:
    if PACK_LINEAR in wanted:
        replace_call(nn.Linear, [PACK_LINEAR], call_linear)
    remedies = [remedy for remedy in (PACK_CONVOLUTIONS, CHANNELS_LAST, FOLD) if remedy in wanted]
    for kind in (nn.Conv1d, nn.Conv2d, nn.Conv3d) if remedies else ():
        replace_call(kind, remedies, call_convolution)
    for kind in (nn.BatchNorm1d, nn.BatchNorm2d, nn.BatchNorm3d) if FOLD in wanted else ():
        replace_norm_call(kind)
    if PACK_CONVOLUTIONS in wanted or CHANNELS_LAST in wanted:
        let_views_copy()

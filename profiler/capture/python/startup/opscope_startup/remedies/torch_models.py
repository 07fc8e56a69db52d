"""The remedies for a whole model's call: inference mode, compiling with freezing, and bf16."""

from __future__ import annotations

import contextlib
import functools
import weakref
from typing import Any, Callable

import torch
from torch.utils._pytree import tree_map_only

from ..wrapping import keep_from_compiler, leaves
from . import acted, first_line, stepped_aside, wanted
from .pytorch import BF16, CHANNELS_LAST, COMPILE, NO_GRAD, PACK_CONVOLUTIONS
from .torch_kernels import CHANNELS_LAST_BY_RANK
from .torch_safety import ByModule, Watch, has_hooks, is_plain_weight, thread


class Model:
    def __init__(self) -> None:
        self.compiled: Any = None
        self.watch: Watch | None = None
        self.parts: list[Any] | None = None  # all of its modules but itself
        self.may_compile = True


models = ByModule(Model)


def tensors_in(value: Any) -> list[Any]:
    return [leaf for leaf in leaves(value) if isinstance(leaf, torch.Tensor)]


def objection_to_model(model: Any, inputs: list[Any]) -> str | None:
    state = models.of(model)
    if state.parts is None:
        state.parts = list(model.modules())[1:]
    if model.training or any(part.training for part in state.parts):
        return "the model is training; call model.eval()"
    if torch.is_grad_enabled() and any(tensor.requires_grad for tensor in inputs):
        return "its input needs a gradient"
    return "the model is being traced" if torch._C._get_tracing_state() else None


def objection_to_compiling(model: Any, state: Model) -> str | None:
    if torch.is_grad_enabled():
        return "gradients are being recorded"
    if has_hooks(model) or any(map(has_hooks, state.parts or ())):
        return "the model has hooks"
    if state.watch:
        return None if state.watch.is_unchanged() else "its weights change"
    if isinstance(model, torch.jit.ScriptModule) or hasattr(model, "_orig_mod") \
            or model._compiled_call_impl is not None:
        return "the model is compiled already"
    weights = list(model.parameters())
    if not weights or not all(map(is_plain_weight, weights)):
        return "it has no plain weights to freeze"
    return None


def compiled_call(model: Any, args: Any, kwargs: Any, eager_call: Callable[[], Any]) -> Any:
    state = models.of(model)
    reason = objection_to_compiling(model, state) if state.may_compile else None
    if reason:
        stepped_aside(COMPILE, reason)
    if reason or not state.may_compile:
        return eager_call()
    from torch._dynamo.exc import TorchDynamoException
    from torch._inductor import config

    if state.compiled is None:
        config.freezing = True
        owner = weakref.ref(model)
        state.compiled = torch.compile(lambda *args, **kwargs: getattr(owner(), "forward")(
            *args, **kwargs))
    thread.is_compiled = True
    try:
        result = state.compiled(*args, **kwargs)
    except TorchDynamoException as error:
        state.may_compile = False
        stepped_aside(COMPILE, "compiling failed: " + first_line(error))
    finally:
        thread.is_compiled = False
    if not state.may_compile:
        return eager_call()
    # Compiled kernels ask for writable memory even to read it, which would spring a trap.
    state.watch = state.watch or Watch(model.modules(), traps_writes=False)
    acted(COMPILE)
    return result


def is_channels_last(tensor: Any) -> bool:
    if tensor.layout is not torch.strided or tensor.is_nested or tensor.is_contiguous():
        return False
    if tensor.ndim == 3:
        return bool(tensor.stride(1) == 1)
    layout = CHANNELS_LAST_BY_RANK.get(tensor.ndim)
    return layout is not None and tensor.is_contiguous(memory_format=layout)


def as_expected(result: Any, inputs: list[Any], is_lowered: bool) -> Any:
    """The caller gets the layout and the type that it would have got without remedies."""
    changes_layout = not wanted.keys().isdisjoint((CHANNELS_LAST, PACK_CONVOLUTIONS))

    def restored(tensor: Any) -> Any:
        if changes_layout and is_channels_last(tensor) and not any(map(is_channels_last, inputs)):
            tensor = tensor.contiguous()
        return tensor.float() if is_lowered and tensor.dtype is torch.bfloat16 else tensor

    changed = {id(old): new for old in tensors_in(result) if (new := restored(old)) is not old}
    if not changed:
        return result
    return tree_map_only(torch.Tensor, lambda tensor: changed.get(id(tensor), tensor), result)


def can_lower(model: Any) -> bool:
    first = next(model.parameters(), None)
    return first is not None and first.dtype is torch.float32 and not torch.is_grad_enabled() \
        and not torch.is_autocast_enabled("cpu")


def call_model(model: Any, args: Any, kwargs: Any, eager_call: Callable[[], Any]) -> Any:
    inputs = tensors_in((args, kwargs))
    remedies = wanted.keys() & {NO_GRAD, COMPILE, BF16}
    reason = objection_to_model(model, inputs) if remedies else None
    if reason:
        for remedy in remedies:
            stepped_aside(remedy, reason)
        remedies = set()
    with contextlib.ExitStack() as modes:
        # Not torch.inference_mode, whose results the caller could not change in place.
        if NO_GRAD in remedies and torch.is_grad_enabled():
            modes.enter_context(torch.no_grad())
            acted(NO_GRAD)
        is_lowered = BF16 in remedies and can_lower(model)
        if is_lowered:
            modes.enter_context(torch.autocast("cpu", torch.bfloat16))
            acted(BF16)
        result = compiled_call(model, args, kwargs, eager_call) if COMPILE in remedies \
            else eager_call()
    return as_expected(result, inputs, is_lowered)


def install() -> None:
    original = torch.nn.Module.__call__

    @functools.wraps(original)
    def call(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        if torch.compiler.is_compiling() or thread.is_in_model:
            return original(self, *args, **kwargs)
        thread.is_in_model = True
        try:
            return call_model(self, args, kwargs,
                              functools.partial(original, self, *args, **kwargs))
        finally:
            thread.is_in_model = False

    torch.nn.Module.__call__ = call
    keep_from_compiler(call, call_model)

"""Lets remedies stand around each outermost call of a PyTorch module."""

from __future__ import annotations

import enum
import functools
import threading
import weakref
from typing import Any, Callable, Generic, TypeVar

import torch
from opscope_startup.wrapping import hide_frame, keep_from_compiler, leaves
from torch.nn.modules import module as all_modules

from . import release  # noqa: F401

State = TypeVar("State")
Handler = Callable[[Any, Any, Any, Callable[[], Any]], Any]  # model, args, kwargs, the inner call


class Order(enum.IntEnum):
    """From the outermost in."""

    SETTINGS = enum.auto()
    GRADIENTS = enum.auto()
    COMPILING = enum.auto()


class Thread(threading.local):
    is_in_model = False
    is_compiled = False


thread = Thread()
_handlers: dict[Order, Handler] = {}


class ByModule(Generic[State]):
    """State that is kept beside modules, so that their copies and pickles are free of it."""

    def __init__(self, make: Callable[[Any], State]) -> None:
        self._make = make
        self._states: dict[int, tuple[Any, State]] = {}

    def of(self, module: Any) -> State:
        key = id(module)
        if key not in self._states:
            owner = weakref.ref(module, lambda _: self._states.pop(key, None))
            self._states[key] = owner, self._make(module)
        return self._states[key][1]


_parts: ByModule[list[Any]] = ByModule(lambda model: list(model.modules())[1:])


def has_hooks(module: Any) -> bool:
    return bool(module._forward_hooks or module._forward_pre_hooks or module._backward_hooks
                or all_modules._global_forward_hooks or all_modules._global_forward_pre_hooks)


def parts_of(model: Any) -> list[Any]:
    return [model, *_parts.of(model)]


def objection_to_inference(model: Any, args: Any, kwargs: Any) -> str | None:
    if any(part.training for part in parts_of(model)):
        return "the model is training; call model.eval()"
    if torch.is_grad_enabled() and any(isinstance(leaf, torch.Tensor) and leaf.requires_grad
                                       for leaf in leaves((args, kwargs))):
        return "its input needs a gradient"
    return "the model is being traced" if torch._C._get_tracing_state() else None


def versions_of(modules: Any) -> list[Any]:
    """It changes with what PyTorch knows of: a new tensor, or an operator's write."""
    tensors = [tensor for module in modules for table in (module._parameters, module._buffers)
               for tensor in table.values()]
    return [tensor is not None and (id(tensor), tensor.is_inference() or tensor._version)
            for tensor in tensors]


def around_calls(order: Order, handler: Handler) -> None:
    _handlers[order] = handler
    if len(_handlers) > 1:
        return
    original = torch.nn.Module.__call__

    @functools.wraps(original)
    def call(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        is_outermost = not torch.compiler.is_compiling() and not thread.is_in_model
        try:
            if not is_outermost:
                return original(self, *args, **kwargs)
            thread.is_in_model = True
            inner = functools.partial(original, self, *args, **kwargs)
            for place in sorted(_handlers, reverse=True):
                inner = functools.partial(_handlers[place], self, args, kwargs, inner)
            return inner()
        except BaseException as error:
            hide_frame(error)
            raise
        finally:
            if is_outermost:
                thread.is_in_model = False

    torch.nn.Module.__call__ = call
    keep_from_compiler(call)

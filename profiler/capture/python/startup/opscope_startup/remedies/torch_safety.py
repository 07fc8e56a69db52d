"""When a remedy must leave a PyTorch module alone."""

from __future__ import annotations

import contextlib
import ctypes
import threading
import weakref
from typing import Any, Callable, Generic, Iterable, TypeVar

import torch
from torch.nn.modules import module as all_modules

State = TypeVar("State")
is_copy_on_write = getattr(torch._C, "_is_cow_tensor", None)


class Thread(threading.local):
    is_in_model = False
    is_compiled = False
    last_convolution: Any = None  # the layer, and a weak reference to what it gave


thread = Thread()


class ByModule(Generic[State]):
    """State that is kept beside modules, so that their copies and pickles are free of it."""

    def __init__(self, make: Callable[[], State]) -> None:
        self._make = make
        self._states: dict[int, tuple[Any, State]] = {}

    def of(self, module: Any) -> State:
        key = id(module)
        if key not in self._states:
            owner = weakref.ref(module, lambda _: self._states.pop(key, None))
            self._states[key] = owner, self._make()
        return self._states[key][1]


def has_hooks(module: Any) -> bool:
    return bool(module._forward_hooks or module._forward_pre_hooks or module._backward_hooks
                or all_modules._global_forward_hooks or all_modules._global_forward_pre_hooks)


def objection_to_layer(layer: Any, x: Any) -> str | None:
    if layer.training:
        return "the module is training; call model.eval()"
    if has_hooks(layer) or "forward" in layer.__dict__:
        return "the module has hooks"
    if type(x) is not torch.Tensor or x.dtype is not torch.float32 or not x.is_cpu \
            or x.layout is not torch.strided or x.is_nested or torch.is_autocast_enabled("cpu"):
        return "its input is no plain f32 tensor"
    if torch.is_grad_enabled() and (
            x.requires_grad or any(p.requires_grad for p in layer.parameters())):
        return "gradients are being recorded"
    if torch._C._get_tracing_state() or torch._C._are_functorch_transforms_active():
        return "the model is being traced"
    return None


def is_plain_weight(tensor: Any) -> bool:
    """Shared memory can be written by another process, unseen."""
    return type(tensor) in (torch.nn.Parameter, torch.Tensor) and tensor.is_cpu \
        and tensor.layout is torch.strided and not tensor.is_shared()


class WatchedTensor:
    """Tells whether a parameter or a buffer still has the values that it had."""

    SAMPLED_BYTES = 64

    def __init__(self, table: dict[str, Any], name: str, traps_writes: bool) -> None:
        self._table, self._name = table, name
        self._tensor = tensor = table[name]
        self._storage = tensor.untyped_storage()
        self._counts_writes = not tensor.is_inference()
        self._version = tensor._version if self._counts_writes else 0
        size = min(self.SAMPLED_BYTES, tensor.element_size() * tensor.numel())
        self._bytes = (ctypes.c_char * size).from_address(tensor.data_ptr())
        self._sample = self._bytes.raw
        # A write through `.data` is not counted, but it does end the storage's copy-on-write state.
        self._is_trapped: Any = None
        if traps_writes and is_copy_on_write:
            with contextlib.suppress(RuntimeError):  # memory that PyTorch does not own
                torch._lazy_clone(tensor.detach())
                self._is_trapped = is_copy_on_write

    def is_unchanged(self) -> bool:
        tensor = self._tensor
        if (self._table.get(self._name) is not tensor
                or tensor.untyped_storage() is not self._storage):
            return False
        if self._counts_writes and tensor._version != self._version:
            return False
        # Until this holds, the sampled address may be stale.
        is_in_place = self._is_trapped(tensor) if self._is_trapped else (
            tensor.data_ptr() == ctypes.addressof(self._bytes))
        return bool(is_in_place and self._bytes.raw == self._sample)


class Watch:
    """The weights and the settings that something was made from."""

    SETTINGS = ("stride", "padding", "dilation", "groups", "padding_mode", "eps")

    def __init__(self, modules: Iterable[Any], traps_writes: bool = True) -> None:
        self._tensors: list[WatchedTensor] = []
        self._entries: list[tuple[dict[str, Any], str, Any]] = []
        for module in modules:
            own = vars(module)
            self._entries += [(own, name, own[name]) for name in self.SETTINGS if name in own]
            for table in (module._parameters, module._buffers):
                for name, tensor in table.items():
                    if tensor is None:
                        self._entries.append((table, name, None))
                    elif tensor.is_floating_point():
                        self._tensors.append(WatchedTensor(table, name, traps_writes))

    def is_unchanged(self) -> bool:
        for table, name, value in self._entries:
            if table.get(name) is not value:
                return False
        for tensor in self._tensors:
            if not tensor.is_unchanged():
                return False
        return True

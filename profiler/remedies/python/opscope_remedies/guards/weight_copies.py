"""Copies of weights in a kernel's own form, each kept only while its weight is unchanged."""

from __future__ import annotations

import sys
import weakref
from typing import Any, Callable, Hashable

import torch

from ..ledger import Remedy, as_overhead
from .file_watch import CannotWatch
from .memory_watch import MemoryWatch

MOST_ENTRIES, USES_THAT_REPAY = 8192, 16
address_of = getattr(torch.Tensor, "const_data_ptr", torch.Tensor.data_ptr)


class Entry:
    __slots__ = "held", "size", "uses", "wait", "pause"

    def __init__(self, wait: int) -> None:
        self.held: tuple[Any, Any] | None = None  # the watch and the copy
        self.size = self.uses = 0
        self.wait, self.pause = wait, 2  # in calls, until the next copy; after the next change

    def drop(self) -> None:
        held, self.held, self.size = self.held, None, 0
        if held:
            held[0].close()


class WeightCopies:
    """`fallback` makes a watch from the weight itself, where its memory cannot be watched."""

    def __init__(self, remedy: Remedy, fallback: Callable[[Any], Any] | None = None) -> None:
        self._remedy, self._fallback = remedy, fallback
        self._entries: dict[Hashable, Entry] = {}
        self._storages: dict[int, tuple[Any, list[Any]]] = {}  # a weak reference, and its keys

    def of(self, weight: Any, form: Hashable, make: Callable[[Any], Any]) -> Any:
        """None while there is no copy. `form` holds the weight's sizes and strides."""
        key = address_of(weight), form
        entry = self._entries.get(key) or self._meet(key, weight)
        if entry is None:
            return None
        if held := entry.held:
            if held[0].is_unchanged():
                entry.uses += 1
                return held[1]
            entry.drop()
            # Weights that are being trained would be packed for one use each.
            entry.wait = entry.pause = 1 if entry.uses >= USES_THAT_REPAY else 8 * entry.pause
            self._remedy.stepped_aside("a weight had changed")
        entry.wait -= 1
        if entry.wait >= 0:
            return None
        with as_overhead():
            return self._copy(entry, key, weight, make)

    def _meet(self, key: Hashable, weight: Any) -> Entry | None:
        if len(self._entries) >= MOST_ENTRIES:
            return None
        storage = weight.untyped_storage()
        number = id(storage)
        if number not in self._storages:
            self._storages[number] = weakref.ref(storage, lambda _: self._forget(number)), []
        self._storages[number][1].append(key)
        # Anything but a parameter may be an activation, until it is seen again.
        owner = weight if weight._base is None else weight._base
        entry = self._entries[key] = Entry(0 if isinstance(owner, torch.nn.Parameter) else 1)
        return entry

    def _forget(self, number: int) -> None:
        for key in self._storages.pop(number, (None, []))[1]:
            if (entry := self._entries.pop(key, None)) and not sys.is_finalizing():
                entry.drop()

    def _copy(self, entry: Entry, key: Any, weight: Any, make: Callable[[Any], Any]) -> Any:
        entry.wait, entry.uses = sys.maxsize, 0
        storage, size = weight.untyped_storage(), weight.numel() * weight.element_size()
        keys = self._storages.get(id(storage), (None, []))[1]
        # However many views of a storage there are, its copies take no more than it does.
        if size + sum(self._entries[k].size for k in keys if k in self._entries) > storage.nbytes():
            return None
        span = 1 + sum((n - 1) * step for n, step in zip(weight.shape, weight.stride()))
        try:
            if torch.cuda.is_initialized() and weight.is_pinned():
                raise CannotWatch("a device can write to the weights")
            watch = MemoryWatch(key[0], span * weight.element_size())
        except CannotWatch as obstacle:
            if self._fallback is None:
                self._remedy.stepped_aside(f"it kept no copy, since {obstacle}")
                return None
            watch = self._fallback(weight)
        # The watch comes first, so that it also covers a write during the copying.
        copy = make(weight)
        entry.held, entry.size = (watch, copy), size
        return copy

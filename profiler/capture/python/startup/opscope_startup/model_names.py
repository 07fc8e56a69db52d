"""Tells apart the models that a program has at one time, though they may share a name."""

from __future__ import annotations

import itertools
import weakref
from typing import Any, Callable

from .recorder import encoded


class ModelNames:
    def __init__(self, own_name: Callable[[Any], str]) -> None:
        self._own_name = own_name
        self._names: dict[int, bytes] = {}

    def of(self, model: Any) -> bytes:
        key = id(model)
        if key not in self._names:
            own, taken = self._own_name(model), set(self._names.values())
            names = (encoded(f"{own}#{n}" if n > 1 else own) for n in itertools.count(1))
            self._names[key] = next(name for name in names if name not in taken)
            weakref.finalize(model, lambda: self._names.pop(key, None)).atexit = False
        return self._names[key]

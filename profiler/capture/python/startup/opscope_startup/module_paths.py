"""Gives each module of a model a name of its own."""

from __future__ import annotations

import itertools
import weakref
from typing import Any, Iterator

from .recorder import encoded


class ModulePaths:
    """Names modules by their path from the outermost module that was called."""

    def __init__(self, listing: str) -> None:
        self._listing = listing  # the method that gives a module's parts, with their paths
        self._paths: dict[int, tuple[Any, bytes]] = {}
        self._in_use: dict[bytes, int] = {}  # each path's latest module
        self._passing: set[tuple[int, type]] = set()
        self._prefixes: dict[int, bytes] = {}  # of the paths under each root
        self._main_class: type | None = None

    def of(self, module: Any, outermost: Any) -> bytes:
        known = self._paths.get(id(module))
        if known is None:
            if not self._name_newcomers_of(outermost, module):
                self._name_tree(module)
            known = self._paths[id(module)]
        return known[1]

    def _parts_of(self, root: Any) -> list[tuple[str, Any]]:
        return [(path, part) for path, part in getattr(root, self._listing)() if part is not root]

    def _name_newcomers_of(self, root: Any, wanted: Any) -> bool:
        """Quantising swaps a model's modules after its first call. They inherit the paths."""
        prefix = self._prefixes.get(id(root))
        # A module that a forward pass makes on every call must not cost a walk each time.
        if prefix is None or (id(root), type(wanted)) in self._passing:
            return False
        for path, member in self._parts_of(root):
            if id(member) not in self._paths:
                self._remember(member, prefix + encoded(path))
        if id(wanted) not in self._paths:
            self._passing.add((id(root), type(wanted)))
        return id(wanted) in self._paths

    def _name_tree(self, root: Any) -> None:
        members = self._parts_of(root)
        # A model renames parts that were called ahead of it; a slice of a Sequential does not.
        takes_over = any(id(member) in self._prefixes for _, member in members)
        for _, member in members if takes_over else []:
            self._forget(id(member))
        members = [(path, member) for path, member in members if id(member) not in self._paths]
        if members and (self._main_class is None or takes_over):
            self._main_class = type(root)
        for prefix, names in self._namings(type(root), [path for path, _ in members]):
            if self._in_use.keys().isdisjoint(names):
                break
        for module, name in zip([root, *(member for _, member in members)], names):
            self._remember(module, name)
        self._prefixes[id(root)] = prefix

    def _namings(self, kind: type, paths: list[str]) -> Iterator[tuple[bytes, list[bytes]]]:
        """The first model has bare paths. Another is told from it by its class, and a number."""
        for number in itertools.count(1):
            name = kind.__name__ + (f"#{number}" if number > 1 else "")
            prefix = "" if kind is self._main_class and number == 1 else name + "."
            yield encoded(prefix), [encoded(text) for text in [name, *(prefix + p for p in paths)]]

    def _remember(self, module: Any, name: bytes) -> None:
        key = id(module)
        self._paths[key] = (weakref.ref(module, lambda _: self._forget(key)), name)
        self._in_use[name] = key

    def _forget(self, key: int) -> None:
        self._prefixes.pop(key, None)
        name = self._paths.pop(key, (None, b""))[1]
        if self._in_use.get(name) == key:
            del self._in_use[name]

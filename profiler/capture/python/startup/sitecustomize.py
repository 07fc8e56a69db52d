"""Records PyTorch's module paths. `opscope record --layers` puts this folder on PYTHONPATH."""

from __future__ import annotations

import importlib
import importlib.util
import itertools
import os
import sys
from typing import Any, Iterator


def encoded(text: str) -> bytes:
    return text.encode("utf-8", "replace")


class ModulePaths:
    """Names modules by their path from the outermost module that was called."""

    def __init__(self) -> None:
        import weakref

        self._reference = weakref.ref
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

    def _name_newcomers_of(self, root: Any, wanted: Any) -> bool:
        """Quantising swaps a model's modules after its first call. They inherit the paths."""
        prefix = self._prefixes.get(id(root))
        # A module that a forward pass makes on every call must not cost a walk each time.
        if prefix is None or (id(root), type(wanted)) in self._passing:
            return False
        for path, member in root.named_modules():
            if id(member) not in self._paths:
                self._remember(member, prefix + encoded(path))
        if id(wanted) not in self._paths:
            self._passing.add((id(root), type(wanted)))
        return id(wanted) in self._paths

    def _name_tree(self, root: Any) -> None:
        members = list(root.named_modules())[1:]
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
        self._paths[key] = (self._reference(module, lambda _: self._forget(key)), name)
        self._in_use[name] = key

    def _forget(self, key: int) -> None:
        self._prefixes.pop(key, None)
        name = self._paths.pop(key, (None, b""))[1]
        if self._in_use.get(name) == key:
            del self._in_use[name]


def wrap_module_calls(torch: Any) -> None:
    """Wrap Module.__call__. Forward hooks would change how PyTorch compiles, and make it warn."""
    import ctypes
    import functools
    import threading

    recorder = ctypes.PyDLL(None)
    if not hasattr(recorder, "opscope_capture_module_begin"):
        return
    begin, end = recorder.opscope_capture_module_begin, recorder.opscope_capture_module_end
    is_compiling = getattr(getattr(torch, "compiler", None), "is_compiling", lambda: False)
    paths = ModulePaths()
    thread = threading.local()
    original = torch.nn.Module.__call__

    @functools.wraps(original)
    def call(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        if is_compiling():
            return original(self, *args, **kwargs)
        outermost = getattr(thread, "outermost", None)
        begin(paths.of(self, outermost))
        if outermost is None:
            thread.outermost = self
        try:
            return original(self, *args, **kwargs)
        except BaseException as error:
            if error.__traceback__ is not None:  # leave this frame out of the user's traceback
                error.__traceback__ = error.__traceback__.tb_next
            raise
        finally:
            thread.outermost = outermost
            end()

    torch.nn.Module.__call__ = call


class TorchImportWatcher:
    """Acts once `import torch` has finished, and never imports it."""

    def __init__(self) -> None:
        self._searching = False

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name != "torch" or self._searching:
            return None
        self._searching = True
        try:
            spec: Any = importlib.util.find_spec(name)
        finally:
            self._searching = False
        if spec is not None and hasattr(spec.loader, "exec_module"):
            execute = spec.loader.exec_module

            def execute_and_wrap(module: Any) -> None:
                execute(module)
                if module.__name__ == "torch" and hasattr(module, "nn"):
                    wrap_module_calls(module)

            spec.loader.exec_module = execute_and_wrap
        return spec


def run_shadowed_sitecustomize() -> None:
    here = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != here]
    ours = sys.modules.pop("sitecustomize")
    try:
        if importlib.util.find_spec("sitecustomize") is not None:
            importlib.import_module("sitecustomize")
    finally:
        sys.modules.setdefault("sitecustomize", ours)


sys.meta_path.insert(0, TorchImportWatcher())
run_shadowed_sitecustomize()

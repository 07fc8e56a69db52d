"""Records PyTorch's module paths. `opscope record --layers` puts this folder on PYTHONPATH."""

from __future__ import annotations

import importlib
import importlib.util
import os
import sys
from typing import Any


class ModulePaths:
    """Names modules by their path from the outermost module that was called."""

    def __init__(self) -> None:
        import weakref

        self._reference = weakref.ref
        self._paths: dict[int, tuple[Any, bytes]] = {}
        self._main_class: type | None = None

    def of(self, module: Any) -> bytes:
        known = self._paths.get(id(module))
        if known is None:
            self._name_tree(module)
            known = self._paths[id(module)]
        return known[1]

    def _name_tree(self, root: Any) -> None:
        members = list(root.named_modules())
        # The first model has bare paths. Another is told from it by its class.
        takes_over = any(id(member) in self._paths for _, member in members[1:])
        if len(members) > 1 and (self._main_class is None or takes_over):
            self._main_class = type(root)
        prefix = "" if type(root) is self._main_class else type(root).__name__ + "."
        self._remember(root, type(root).__name__)
        for path, member in members[1:]:
            self._remember(member, prefix + path)

    def _remember(self, module: Any, path: str) -> None:
        key, paths = id(module), self._paths
        reference = self._reference(module, lambda _: paths.pop(key, None))
        paths[key] = (reference, path.encode("utf-8", "replace"))


def wrap_module_calls(torch: Any) -> None:
    """Wrap Module.__call__. Forward hooks would change how PyTorch compiles, and make it warn."""
    import ctypes
    import functools

    recorder = ctypes.PyDLL(None)
    if not hasattr(recorder, "opscope_capture_module_begin"):
        return
    begin, end = recorder.opscope_capture_module_begin, recorder.opscope_capture_module_end
    is_compiling = getattr(getattr(torch, "compiler", None), "is_compiling", lambda: False)
    paths = ModulePaths()
    original = torch.nn.Module.__call__

    @functools.wraps(original)
    def call(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        if is_compiling():
            return original(self, *args, **kwargs)
        begin(paths.of(self))
        try:
            return original(self, *args, **kwargs)
        except BaseException as error:
            if error.__traceback__ is not None:  # leave this frame out of the user's traceback
                error.__traceback__ = error.__traceback__.tb_next
            raise
        finally:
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

"""Records the parts of a request around its model: preparing the input, and generating a text."""

from __future__ import annotations

import functools
import sys
from typing import Any

from .recorder import encoded, is_recording, process
from .wrapping import hide_frame, keep_from_compiler


def is_compiling() -> bool:
    compiler = getattr(sys.modules.get("torch"), "compiler", None)
    return bool(getattr(compiler, "is_compiling", bool)())


def wrap(owner: type, method: str, part: bytes) -> None:
    original: Any = vars(owner).get(method)
    if not hasattr(original, "__code__"):
        return

    @functools.wraps(original)
    def call(*args: Any, **kwargs: Any) -> Any:
        if is_compiling():
            return original(*args, **kwargs)
        process.opscope_capture_part_begin(part)
        try:
            return original(*args, **kwargs)
        except BaseException as error:
            hide_frame(error)
            raise
        finally:
            process.opscope_capture_part_end()

    setattr(owner, method, call)
    keep_from_compiler(call, is_compiling)


def install(module: Any, name: str, method: str, part: str) -> None:
    """A model or a processor may bring a method of its own, so subclasses are followed too."""
    owner = getattr(module, name, None)
    if not is_recording or not isinstance(owner, type):
        return
    wrap(owner, method, encoded(part))
    if "__init_subclass__" in vars(owner):
        return

    def follow(subclass: Any, /, **options: Any) -> None:
        super(owner, subclass).__init_subclass__(**options)  # type: ignore[arg-type]
        wrap(subclass, method, encoded(part))

    setattr(owner, "__init_subclass__", classmethod(follow))

"""What the wrappers around a framework's calls share."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping
from types import MethodType
from typing import Any, Callable, Iterator

from . import imports


def hide_frame(error: BaseException) -> None:
    """Leave the frame that caught the error out of the user's traceback."""
    if error.__traceback__ is not None:
        error.__traceback__ = error.__traceback__.tb_next


def keep_from_compiler(*functions: Callable[..., Any], with_callees: bool = False) -> None:
    """Compiled in its own right, a wrapper would use up one limit on recompiles for all models."""
    def skip(eval_frame: Any) -> None:
        native = sys.modules["torch"]._C._dynamo.eval_frame
        for function in functions:
            if with_callees and hasattr(native, "set_code_exec_strategy"):
                never = native._FrameAction.SKIP
                native.set_code_exec_strategy(function.__code__,
                                              native._FrameExecStrategy(never, never))
            elif hasattr(eval_frame, "skip_code"):
                eval_frame.skip_code(function.__code__)

    imports.after("torch._dynamo.eval_frame", skip)


def keep_from_translator(paddle: Any) -> None:
    """paddle.jit.to_static would translate opscope's own frames, and do so anew on every call."""
    if skip := getattr(paddle.framework.core, "eval_frame_skip_file_prefix", None):
        skip((os.path.dirname(os.path.dirname(__file__)) + os.sep,))


def leaves(value: Any) -> Iterator[Any]:
    """What nested lists, tuples, mappings and data classes hold."""
    if isinstance(value, Mapping):
        value = list(value.values())
    elif hasattr(type(value), "__dataclass_fields__"):
        value = [getattr(value, name, None) for name in value.__dataclass_fields__]
    if isinstance(value, (list, tuple)):
        for member in value:
            yield from leaves(member)
    else:
        yield value


class OnInstances:
    """A method that only instances get. Code that reads it off the class gets the original."""

    def __init__(self, method: Callable[..., Any], original: Callable[..., Any]) -> None:
        self.method, self._original = method, original

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        return self._original if instance is None else MethodType(self.method, instance)

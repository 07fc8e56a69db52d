"""The way to the recorder."""

from __future__ import annotations

import ctypes
import enum
import functools
import re
import sys
import threading
from typing import Any, Callable

from .wrapping import hide_frame

# PyDLL keeps the interpreter lock, so a mark never hands the CPU to another thread.
process = ctypes.PyDLL(None)
is_recording = hasattr(process, "opscope_capture_call_begin")


class Framework(enum.IntEnum):
    """As in traces/model/framework.hpp."""

    OTHER = 0
    PYTORCH = 1
    PADDLE = 4
    ONNX_RUNTIME = 5
    OPENVINO = 6


class Thread(threading.local):
    outermost: Any = None  # the model that this thread is inside


thread = Thread()


def encoded(text: str) -> bytes:
    return text.encode("utf-8", "replace")


def note_python() -> None:
    process.opscope_capture_fact(b"python", b"%d.%d" % sys.version_info[:2])


def note_framework(name: str, library: Any) -> None:
    note_python()
    release = re.match(r"\d+\.\d+", str(getattr(library, "__version__", "")))
    process.opscope_capture_fact(b"framework", encoded(f"{name} {release[0]}" if release else name))
    process.opscope_capture_surroundings()


def warn(text: str) -> None:
    process.opscope_capture_warn(encoded(text))


def as_call(original: Callable[..., Any], framework: Framework,
            name_of: Callable[[Any], bytes | None],
            look_at_inputs: Callable[[Any, Any], None] | None = None) -> Callable[..., Any]:
    """The method, recorded as a call of a model wherever its object gets a name."""
    @functools.wraps(original)
    def call(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        name = name_of(self)
        if name is not None:
            process.opscope_capture_call_begin(name, int(framework), 0, 0)
        if look_at_inputs:
            look_at_inputs(args, kwargs)
        try:
            return original(self, *args, **kwargs)
        except BaseException as error:
            hide_frame(error)
            raise
        finally:
            if name is not None:
                process.opscope_capture_call_end()
            elif look_at_inputs:
                process.opscope_capture_keep_token_counts()

    return call

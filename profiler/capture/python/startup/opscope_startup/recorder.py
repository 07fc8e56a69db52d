"""The way to the recorder."""

from __future__ import annotations

import ctypes
import threading
from typing import Any

# PyDLL keeps the interpreter lock, so a mark never hands the CPU to another thread.
process = ctypes.PyDLL(None)
is_recording = hasattr(process, "opscope_capture_call_begin")


class Thread(threading.local):
    outermost: Any = None  # the model that this thread is inside


thread = Thread()


def encoded(text: str) -> bytes:
    return text.encode("utf-8", "replace")

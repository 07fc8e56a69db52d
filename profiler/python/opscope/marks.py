"""Marks steps and ranges for `opscope record`.

Unless the program is being recorded, every call does nothing. This file needs no other, so it is
also installed as opscope.py, for copying beside a program.

    for batch in batches:
        opscope.step()                  # or:  with opscope.step(): ...
        with opscope.range("decode"):
            model(batch)
"""

from __future__ import annotations

import contextlib
import os
import threading
from typing import Any

__all__ = ["step", "range", "op", "pause", "resume", "note", "is_recording"]


def _find_recorder() -> Any:
    if "OPSCOPE_SPOOL" not in os.environ:
        return None
    import ctypes

    # PyDLL keeps the interpreter lock, so a mark never hands the CPU to another thread.
    process = ctypes.PyDLL(None)
    return process if hasattr(process, "opscope_capture_step") else None


_recorder = _find_recorder()
_thread = threading.local()


def _encoded(text: object) -> bytes | None:
    return None if text is None else str(text).encode("utf-8", "replace")


class _Span(contextlib.ContextDecorator):
    def __init__(self, begin: str, *names: object) -> None:
        self._begin = begin
        self._names = names

    def __enter__(self) -> None:
        if _recorder is not None:
            vars(_thread).setdefault("open", []).append(self)
            getattr(_recorder, self._begin)(*map(_encoded, self._names))

    def __exit__(self, *exception: object) -> None:
        if _recorder is not None:
            _recorder.opscope_capture_end()
            open_spans = vars(_thread).get("open")
            if not open_spans or open_spans.pop() is not self:
                _recorder.opscope_capture_warn(
                    b"marked blocks did not nest, as across an await or a yield, so their times "
                    b"are wrong")


def is_recording() -> bool:
    """Tell whether the program runs under `opscope record`."""
    return _recorder is not None


def step() -> _Span:
    """Mark one iteration: call it at the loop's top or bottom, or use it in a `with`."""
    if _recorder is not None:
        _recorder.opscope_capture_step()
    return _Span("opscope_capture_step_begin")


def range(name: str) -> _Span:
    """Group the ops inside a `with` block or a decorated function."""
    return _Span("opscope_capture_range_begin", name)


def op(name: str, layer: str | None = None) -> _Span:
    """Like `range`, but the block is an op: it gets a row of its own, with all that runs in it."""
    return _Span("opscope_capture_op_begin", name, layer)


def pause() -> None:
    """Leave this process's events out of the trace until `resume`."""
    if _recorder is not None:
        _recorder.opscope_capture_pause()


def resume() -> None:
    """Record again after `pause`."""
    if _recorder is not None:
        _recorder.opscope_capture_resume()


def note(key: str, value: object) -> None:
    """Add a fact, such as the model's name, to the trace's environment."""
    if _recorder is not None:
        _recorder.opscope_capture_note(_encoded(key), _encoded(value))

"""Shows the recorder two Python frames whose contents are known, so that it can read any others."""

from __future__ import annotations

import ctypes
import sys
import types

from .recorder import encoded, is_recording, process

UNMISTAKABLE_LINE = 1_234_567


def inner() -> None:
    frame = sys._getframe()
    code = frame.f_code
    name = getattr(code, "co_qualname", code.co_name)
    probe = (ctypes.c_uint64 * 9)(
        id(code), id(install.__code__), id(types.CodeType), id(name), id(code.co_filename),
        code.co_firstlineno, object.__basicsize__, "".__sizeof__() - 1,
        bytes([0xE9, 0xE9]).decode("latin-1").__sizeof__() - 3)
    process.opscope_capture_learn_python(probe, encoded(name))


def install() -> None:
    if not is_recording:
        return
    inner.__code__ = inner.__code__.replace(co_firstlineno=UNMISTAKABLE_LINE)
    if sys.version_info >= (3, 11):
        # Otherwise it is the very object that the plain name is.
        inner.__code__ = inner.__code__.replace(co_qualname="the probe")
    inner()

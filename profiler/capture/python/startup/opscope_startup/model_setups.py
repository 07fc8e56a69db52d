"""Records each loading or compiling of a model that comes after a model's first call."""

from __future__ import annotations

import functools
from typing import Any

from .recorder import encoded, is_recording, process
from .wrapping import hide_frame


def install(module: Any, class_name: str, function: str, part: str) -> None:
    owner = getattr(module, class_name, None) if class_name else module
    found = vars(owner).get(function) if is_recording and owner is not None else None
    original = found.__func__ if isinstance(found, classmethod) else found
    if not callable(original):
        return

    @functools.wraps(original)
    def set_up(*args: Any, **kwargs: Any) -> Any:
        # Loading at start-up is no part of a request, and would lengthen every trace.
        is_recorded = process.opscope_capture_has_called()
        if is_recorded:
            process.opscope_capture_part_begin(encoded(part))
        try:
            return original(*args, **kwargs)
        except BaseException as error:
            hide_frame(error)
            raise
        finally:
            if is_recorded:
                process.opscope_capture_part_end()

    setattr(owner, function, classmethod(set_up) if isinstance(found, classmethod) else set_up)

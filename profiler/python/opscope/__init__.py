"""Marks a program's steps for `opscope record`, applies remedies, and reads traces.

    trace = opscope.load("run.opscope")
    trace.report(by="layer", steps="steady")
"""

from typing import TYPE_CHECKING, Any

from .marks import is_recording, note, op, pause, range, resume, step

if TYPE_CHECKING:
    from .command import Error, TraceWarning
    from .profiling import Profile, profile
    from .remedies import apply
    from .traces import Trace, diff, load

__all__ = ["step", "range", "op", "pause", "resume", "note", "is_recording", "apply",
           "load", "diff", "profile", "Trace", "Profile", "Error", "TraceWarning"]

_HOMES = {"Error": "command", "TraceWarning": "command", "Profile": "profiling",
          "profile": "profiling", "Trace": "traces", "diff": "traces", "load": "traces",
          "apply": "remedies"}


def __getattr__(name: str) -> Any:
    # A recorded program that only marks its steps should load nothing more.
    if name not in _HOMES:
        raise AttributeError(f"module 'opscope' has no attribute {name!r}")
    return getattr(__import__(_HOMES[name], globals(), level=1), name)


def __dir__() -> "list[str]":
    return __all__

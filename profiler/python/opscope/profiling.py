"""The trace of one block of a program that is being recorded."""

from __future__ import annotations

import os
import shutil
import tempfile
import time
import weakref

from .command import Error, run
from .marks import is_recording
from .traces import File, Trace

_HOW_TO_START = """this process is not being recorded. Start it under `opscope record`:
    opscope record -- jupyter lab        (every kernel that it starts is recorded)
    opscope record -- ipython
    opscope record -- python script.py"""


class Profile(Trace):
    """A `Trace`, once its block has ended."""

    def __init__(self, output: File | None = None) -> None:
        self._output = output and os.path.abspath(output)
        self._paths = []
        self._step_options = {}
        self._summary = "This profile's block has not ended."

    @property
    def paths(self) -> list[str]:
        if not self._paths:
            raise Error("a profile can be read only after its `with` block has ended")
        return self._paths

    def __enter__(self) -> Profile:
        if not is_recording():
            raise Error(_HOW_TO_START)
        self._start_ns = time.monotonic_ns()
        return self

    def __exit__(self, *exception: object) -> None:
        period = f"{self._start_ns}:{time.monotonic_ns()}"
        path = self._output or self._temporary_file()
        run("snapshot", [str(os.getpid())], {"during": period, "output": path})
        super().__init__(path)

    def _temporary_file(self) -> str:
        folder, owner = tempfile.mkdtemp(prefix="opscope-profile-"), os.getpid()

        def remove() -> None:
            if os.getpid() == owner:  # a forked worker runs finalizers too
                shutil.rmtree(folder, ignore_errors=True)

        weakref.finalize(self, remove)
        return os.path.join(folder, "profile.opscope")


def profile(output: File | None = None) -> Profile:
    """For a `with` block. Its trace is kept in `output`, or else for as long as the result is."""
    return Profile(output)

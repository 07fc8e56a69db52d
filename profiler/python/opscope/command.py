"""Runs the opscope program, which does all the analysis."""

from __future__ import annotations

import os
import shutil
import subprocess
from typing import Mapping, Sequence

from .installation import own_prefix, recorder_prefix


class Error(Exception):
    """opscope could not do what was asked. The message says why."""


class TraceWarning(UserWarning):
    """Something that bears on how far a trace's figures can be trusted."""


def find_program() -> str:
    named = os.environ.get("OPSCOPE_PROGRAM")
    # Only the opscope that records this process is sure to read what its recorder writes.
    prefix = recorder_prefix() or own_prefix()
    program = shutil.which(named or (str(prefix / "bin/opscope") if prefix else "opscope"))
    if program is None:
        raise Error(f"OPSCOPE_PROGRAM is {named}, which is no program" if named else
                    "this package needs the opscope program: install it, and put it on PATH or "
                    "name it in OPSCOPE_PROGRAM")
    return program


def option_words(options: Mapping[str, object]) -> list[str]:
    """{"by": ["op", "layer"], "tree": True} gives --by=op,layer --tree."""
    words = []
    for name, value in options.items():
        flag = "--" + name.replace("_", "-")
        if isinstance(value, (list, tuple)):
            value = ",".join(map(str, value))
        if value is not None and value is not False:
            words.append(flag if value is True else f"{flag}={value}")
    return words


def run(command: str, operands: Sequence[str], options: Mapping[str, object]) -> str:
    """What the command prints. No operand may begin with a dash, unless it is an option."""
    done = subprocess.run([find_program(), command, *option_words(options), *operands],
                          stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8",
                          errors="replace", env={**os.environ, "COLUMNS": "100"})
    if done.returncode != 0:
        raise Error(done.stderr.strip() or f"opscope {command} ended with {done.returncode}")
    return done.stdout

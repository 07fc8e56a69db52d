"""Applies remedies from inside a program, as `opscope apply` does from outside."""

from __future__ import annotations

import importlib
import json
import os
import sys
import tempfile
from typing import Any, Sequence

from .command import run
from .traces import File


def _describe(file: File, verbose: bool) -> Any:
    options = {"for_python": True, "verbose": verbose}
    return json.loads(run("apply", [os.path.abspath(file)], options))


def _describe_list(remedies: Sequence[str], verbose: bool) -> Any:
    entries = [{"id": name, "allowed": True, **({"amount": int(amount)} if amount else {})}
               for name, _, amount in (remedy.partition("=") for remedy in remedies)]
    with tempfile.NamedTemporaryFile("w", suffix=".json") as file:
        json.dump({"opscope_remedies": 1, "remedies": entries}, file)
        file.flush()
        return _describe(file.name, verbose)


def apply(file: File | None = None, *, remedies: Sequence[str] | None = None,
          verbose: bool = False) -> None:
    """Turn on the remedies of a file that `opscope tune` wrote, here and in child processes.

    Call it before the model's first call. In place of a file, `remedies` can name some, such as
    `["pack-linear-weights", "threads=2"]`. To name one is to agree to what it assumes.
    """
    if (file is None) == (remedies is None) or isinstance(remedies, str):
        raise TypeError("apply takes either a file or remedies=[...]")
    found = _describe_list(remedies or [], verbose) if file is None else _describe(file, verbose)
    late = [f"{name} comes too late for {module}; call opscope.apply before it is imported"
            for name, module in found["read_by"].items() if module in sys.modules]
    for warning in found["warnings"] + late:
        print(f"opscope: warning: {warning}", file=sys.stderr)
    os.environ.update(found["variables"])
    sys.path.insert(0, found["startup"])
    try:
        package = importlib.import_module("opscope_remedies")
    finally:
        sys.path.remove(found["startup"])
    package.start({**found["setup"], "pid": os.getpid()})

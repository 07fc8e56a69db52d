"""The remedies that work inside a program's Python. Each is the module of its id.

A module has `install(remedy, framework)`, which runs once the program has imported that framework.
What the modules share is in `guards`. A framework that compiles its model takes remedies as
settings of its own, through its file in `runtimes`.
"""

from __future__ import annotations

import functools
import importlib
import json
import os
import sys
from typing import Any

from opscope_startup import imports

from . import ledger
from .ledger import Remedy


def install(module_name: str, remedy: Remedy, framework: Any) -> None:
    if framework is not None:
        ledger.note_framework()
    try:
        importlib.import_module(module_name, __name__).install(remedy, framework)
    except Exception as error:
        remedy.give_up("it cannot start here: " + ledger.first_line(error))


def check_version(tuned: str, framework: Any) -> None:
    name, version = framework.__name__, str(getattr(framework, "__version__", "unknown"))
    if tuned != version and ledger.is_first_process():
        print(f"opscope: warning: these remedies were tuned with {name} {tuned}, and this is "
              f"{version}; tune again to check their speed and outputs", file=sys.stderr)


def start(setup: dict[str, Any] | None = None) -> None:
    """`setup` is what opscope makes of a file of remedies; see tuning/trials/applying.cpp."""
    setup = setup or json.loads(os.environ["OPSCOPE_REMEDY_SETUP"])
    assert setup is not None
    ledger.open_ledger(setup)
    for name, version in setup["versions"].items():
        imports.after(name, functools.partial(check_version, version))
    for entry in setup["modules"]:
        if entry["id"] in ledger.remedies:
            continue
        remedy = ledger.remedies[entry["id"]] = Remedy(entry)
        own_module = "." + remedy.id.replace("-", "_")
        if entry["has_module"] and not entry["after"]:
            install(own_module, remedy, None)
        for framework in entry["after"]:
            imports.after(framework, functools.partial(install, own_module, remedy))
        for framework in remedy.lines:
            imports.after(framework, functools.partial(install, ".runtimes." + framework, remedy))

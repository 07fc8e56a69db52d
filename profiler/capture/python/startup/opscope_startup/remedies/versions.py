"""Notes a framework's version while tuning, and warns of another one afterwards."""

from __future__ import annotations

import os
import sys
from typing import Any

from . import leave_for_tune


def install(framework: Any) -> None:
    name, version = framework.__name__, str(getattr(framework, "__version__", "unknown"))
    leave_for_tune("versions", name, version)
    # Taken out, so that the program's children do not warn again.
    tuned = os.environ.pop("OPSCOPE_TUNED_" + name, version)
    if tuned != version:
        print(f"opscope: warning: these remedies were tuned with {name} {tuned}, and this is "
              f"{version}; tune again to check their speed and outputs", file=sys.stderr)

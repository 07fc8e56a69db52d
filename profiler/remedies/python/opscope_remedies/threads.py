"""Sets PyTorch's number of threads. The other frameworks read a variable, or have a setting."""

from __future__ import annotations

from typing import Any

from .guards.torch_threads import thread_count
from .ledger import Remedy


def install(remedy: Remedy, torch: Any) -> None:
    thread_count(torch).add(remedy)

"""Sets the number of PyTorch's threads, and of no other framework's."""

from __future__ import annotations

from typing import Any

from .guards.torch_threads import thread_count
from .ledger import Remedy


def install(remedy: Remedy, torch: Any) -> None:
    thread_count(torch).add(remedy)
    remedy.is_built_in = True
    remedy.acted()

"""Treats denormal numbers as zero. PyTorch's workers start later, and inherit that."""

from __future__ import annotations

from typing import Any

from .ledger import Remedy


def install(remedy: Remedy, torch: Any) -> None:
    remedy.is_built_in = True
    if torch.set_flush_denormal(True):
        remedy.acted()
    else:
        remedy.give_up("this processor cannot do that")

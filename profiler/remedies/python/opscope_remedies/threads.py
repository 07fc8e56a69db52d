"""Sets PyTorch's number of threads. The environment alone would lose to the program's own call."""

from __future__ import annotations

import functools
import os
from typing import Any

from . import ledger
from .guards import forks
from .ledger import Remedy


def install(remedy: Remedy, torch: Any) -> None:
    set_count = torch.set_num_threads
    own = torch.get_num_threads()  # what the program would have
    has_chosen = False  # a worker, which knows how many siblings it has

    def update() -> None:
        count = remedy.amount if remedy.is_on and not has_chosen else own
        if torch.get_num_threads() != count:
            set_count(count)

    @functools.wraps(set_count)
    def set_num_threads(count: int, /) -> None:
        nonlocal own, has_chosen
        set_count(count)
        own, has_chosen = count, not ledger.is_first_process()
        update()

    def in_child() -> None:
        nonlocal has_chosen
        has_chosen = own < remedy.amount
        update()

    forks.make_safe()
    os.register_at_fork(after_in_child=in_child)
    torch.set_num_threads, remedy.on_switch = set_num_threads, update
    update()

"""Sets PyTorch's number of threads. The environment alone would lose to the program's own call."""

from __future__ import annotations

import functools
import os
from typing import Any

from .. import ledger
from ..ledger import Remedy
from . import forks


class ThreadCount:
    def __init__(self, torch: Any) -> None:
        self._torch, self._set_count = torch, torch.set_num_threads
        self._own = torch.get_num_threads()  # what the program would have
        self._has_chosen = False  # a worker, which knows how many siblings it has
        self._remedies: list[Remedy] = []

        @functools.wraps(self._set_count)
        def set_num_threads(count: int, /) -> None:
            self._set_count(count)
            self._own, self._has_chosen = count, not ledger.is_first_process()
            self._update()

        forks.make_safe()
        os.register_at_fork(after_in_child=self._in_child)
        torch.set_num_threads = set_num_threads

    def add(self, remedy: Remedy) -> None:
        self._remedies.append(remedy)
        remedy.on_switch = self._update
        self._update()

    def _update(self) -> None:
        chosen = [remedy for remedy in self._remedies if remedy.is_on and not self._has_chosen]
        count = chosen[0].amount if chosen else self._own
        if self._torch.get_num_threads() != count:
            self._set_count(count)

    def _in_child(self) -> None:
        self._has_chosen = any(self._own < remedy.amount for remedy in self._remedies)
        self._update()


thread_count = functools.lru_cache(maxsize=None)(ThreadCount)

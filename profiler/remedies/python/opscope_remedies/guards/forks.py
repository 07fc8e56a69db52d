"""Keeps a forked child from hanging.

GNU's OpenMP waits for ever in a child whose parent had started a pool of threads. A remedy can
start one where the plain program did not, so the pool is ended before each fork.
"""

from __future__ import annotations

import contextlib
import ctypes
import functools
import os
from typing import Any

PAUSE_SOFT = 1


@functools.lru_cache(maxsize=None)
def gnu_openmp() -> Any:
    """None if the program has another runtime."""
    with contextlib.suppress(OSError), open("/proc/self/maps") as maps:
        for line in maps:
            if "/libgomp" in line:
                return ctypes.CDLL(line[line.index("/"):].strip(), os.RTLD_NOLOAD)
    return None


@functools.lru_cache(maxsize=None)
def make_safe() -> None:
    if pause := getattr(gnu_openmp(), "omp_pause_resource_all", None):
        os.register_at_fork(before=functools.partial(pause, PAUSE_SOFT))

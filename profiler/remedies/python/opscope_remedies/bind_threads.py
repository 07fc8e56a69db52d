"""Keeps each of OpenMP's worker threads on one CPU.

OMP_PROC_BIND would bind the calling thread too, and with it every thread and child that it starts.
"""

from __future__ import annotations

import contextlib
import ctypes
import os
import socket
import threading
from typing import Any

from .guards import forks, models
from .ledger import Remedy


def claim(cpu: int, claims: list[socket.socket]) -> bool:
    """So that two programs, or a server's workers, are never bound to the same CPU."""
    name = socket.socket(socket.AF_UNIX)
    with contextlib.suppress(OSError):
        name.bind(f"\0opscope-cpu-{cpu}")
        claims.append(name)
        return True
    name.close()
    return False


def install(remedy: Remedy, torch: Any) -> None:
    openmp = forks.gnu_openmp()
    if openmp is None:
        return remedy.stepped_aside("PyTorch has another OpenMP runtime than GNU's")
    claims: list[socket.socket] = []
    cpus: list[int] = []
    owner, is_bound = os.getpid(), False

    def in_each_worker(allowed: set[int]) -> None:
        def pin(_: Any) -> None:
            if 0 < (number := openmp.omp_get_thread_num()) <= len(cpus):
                os.sched_setaffinity(0, {cpus[number - 1]} if is_bound else allowed)

        openmp.GOMP_parallel(ctypes.CFUNCTYPE(None, ctypes.c_void_p)(pin), None, 0, 0)

    def before_call(model: Any, args: Any, kwargs: Any, call: Any) -> Any:
        nonlocal is_bound
        # Each calling thread has a pool of its own, and those must not share CPUs.
        if os.getpid() == owner and threading.current_thread() is threading.main_thread():
            if is_bound != remedy.is_on:
                is_bound, allowed = remedy.is_on, os.sched_getaffinity(0)
                for cpu in sorted(allowed)[1:]:
                    if len(cpus) + 1 < torch.get_num_threads() and claim(cpu, claims):
                        cpus.append(cpu)
                in_each_worker(allowed)
            if is_bound and cpus:
                remedy.acted()
        return call()

    forks.make_safe()
    models.around_calls(models.Order.SETTINGS, before_call)

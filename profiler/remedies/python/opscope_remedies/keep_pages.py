"""Has glibc's malloc keep what it frees, in a process that is already running."""

from __future__ import annotations

import ctypes
import threading
from typing import Any

from .ledger import Remedy

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, IS_MMAPPED = -1, -3, 2
LEAST_MAPPED, MOST_UNMAPPED = 128 << 10, 32 << 20

libc = ctypes.CDLL(None)
libc.malloc.restype, libc.free.argtypes = ctypes.c_void_p, [ctypes.c_void_p]
libc.sbrk.restype = ctypes.c_size_t


def mapping_threshold() -> int:
    """malloc raises it as the program frees large blocks, until any setting stops that. A new
    thread has an empty heap, so its blocks show where the threshold stands."""
    size = LEAST_MAPPED

    def probe() -> None:
        nonlocal size
        while size < MOST_UNMAPPED and (block := libc.malloc(size)):
            is_mapped = ctypes.c_size_t.from_address(block - 8).value & IS_MMAPPED
            libc.free(block)
            if is_mapped:
                return
            size += size // 16

    thread = threading.Thread(target=probe)
    thread.start()
    thread.join()
    return min(size, MOST_UNMAPPED)


class Switch:
    """For `tune`, which needs each side to behave at once as it would in a long run."""

    def __init__(self, remedy: Remedy) -> None:
        self._remedy, self._is_on = remedy, False
        self._own_threshold = self._heap_end = 0

    def __call__(self) -> None:
        if self._is_on == self._remedy.is_on:
            return
        self._is_on = self._remedy.is_on
        self._own_threshold = self._own_threshold or mapping_threshold()
        if self._is_on:
            keep(self._remedy)
            self._touch(self._heap_end - libc.sbrk(0))
        else:
            self._heap_end = libc.sbrk(0)
            libc.mallopt(M_MMAP_THRESHOLD, self._own_threshold)
            libc.mallopt(M_TRIM_THRESHOLD, 2 * self._own_threshold)
            self._touch(LEAST_MAPPED // 2)  # freeing it trims the heap

    @staticmethod
    def _touch(size: int) -> None:
        piece = min(size, MOST_UNMAPPED // 2)
        blocks: list[int] = [libc.malloc(piece) for _ in range(0, size, piece)] if size > 0 else []
        for block in blocks:
            if block:
                ctypes.memset(block, 0, piece)
                libc.free(block)


def keep(remedy: Remedy) -> None:
    libc.mallopt(M_MMAP_THRESHOLD, int(remedy.variables["MALLOC_MMAP_THRESHOLD_"]))
    libc.mallopt(M_TRIM_THRESHOLD, int(remedy.variables["MALLOC_TRIM_THRESHOLD_"]))


def install(remedy: Remedy, _: Any) -> None:
    if remedy.is_on:
        keep(remedy)
    else:
        remedy.on_switch = Switch(remedy)

"""Proves that a range of memory has not been written, by whatever means.

The kernel write-protects its whole pages, and lifts that at the first write with no signal. One
call then asks whether any page has lost its protection. That needs Linux 6.7. The part pages at
the two ends belong to neighbours too, so their bytes are compared.
"""

from __future__ import annotations

import bisect
import contextlib
import ctypes
import fcntl
import mmap
import os
import struct
import subprocess
import sys
import threading
import weakref

from .file_watch import CannotWatch, FileWatch, watch_file

PAGE = mmap.PAGESIZE
# From <linux/userfaultfd.h> and <linux/fs.h>.
SYSTEM_CALL = {"x86_64": 323, "aarch64": 282}.get(os.uname().machine, -1)
USER_MODE_ONLY, API, WP_UNPOPULATED, WP_ASYNC = 1, 0xAA, 1 << 13, 1 << 15
UFFDIO_API, UFFDIO_REGISTER, UFFDIO_UNREGISTER = 0xC018AA3F, 0xC020AA00, 0x8010AA01
UFFDIO_WRITEPROTECT, REGISTER_MODE_WP, PROTECT = 0xC018AA06, 2, 1
PAGEMAP_SCAN, CHECK_WPASYNC = 0xC0606610, 2
PAGE_IS_WRITTEN, PAGE_IS_FILE, PAGE_IS_PRESENT = 2, 4, 8
POPULATE_READ, MOST_PRIVATE_RANGES = 22, 16

# It keeps the interpreter lock, which a check of a microsecond should not hand over.
libc = ctypes.PyDLL(None, use_errno=True)
libc.ioctl.argtypes = ctypes.c_int, ctypes.c_ulong, ctypes.c_void_p
libc.memcmp.argtypes = ctypes.c_void_p, ctypes.c_char_p, ctypes.c_size_t


def own_status(key: str) -> int:
    with open("/proc/self/status") as status:
        return next((int(line.split()[1]) for line in status if line.startswith(key)), 0)


class Kernel:
    """One process's descriptors. A forked child's would still speak of its parent's memory."""

    def __init__(self) -> None:
        self.pid, self.lock = os.getpid(), threading.RLock()
        self.watches: weakref.WeakSet[MemoryWatch] = weakref.WeakSet()
        self.faults = self.pagemap = -1
        self.obstacle = ""

    def open(self) -> None:
        if self.pagemap < 0 and not self.obstacle:
            try:
                self._open()
            except (OSError, subprocess.SubprocessError):
                self.obstacle = "this kernel or container does not let writes be watched"
        if self.obstacle:
            raise CannotWatch(self.obstacle)

    def _open(self) -> None:
        flags = os.O_CLOEXEC | USER_MODE_ONLY
        if own_status("Seccomp:"):  # a filter may kill the process that asks
            probe = f"import ctypes; ctypes.CDLL(None).syscall({SYSTEM_CALL}, {flags})"
            subprocess.run([sys.executable, "-ISc", probe], check=True, capture_output=True)
        self.faults = libc.syscall(SYSTEM_CALL, flags)
        if self.faults < 0:
            raise OSError(ctypes.get_errno())
        fcntl.ioctl(self.faults, UFFDIO_API, struct.pack("3Q", API, WP_ASYNC | WP_UNPOPULATED, 0))
        self.pagemap = os.open("/proc/self/pagemap", os.O_RDONLY)


kernel = Kernel()


def _start_anew() -> None:
    global kernel
    kernel = Kernel()


os.register_at_fork(after_in_child=_start_anew)


def watch_mapped_files(start: int, end: int) -> list[FileWatch]:
    """A private mapping shows what is written to its file. A shared one has other writers."""
    with open("/proc/self/maps", "rb") as maps:
        lines = maps.readlines()
    starts = [int(line[:line.index(b"-")], 16) for line in lines]
    files = []
    for line in lines[bisect.bisect_right(starts, start) - 1:bisect.bisect_left(starts, end)]:
        _, permissions, _, _, inode, *path = line.rstrip(b"\n").split(None, 5)
        if permissions.endswith(b"s"):
            raise CannotWatch("the weights are in shared memory")
        if int(inode):
            files.append(watch_file(path[0], int(inode)))
    return files


class Scan:
    """Asks for the ranges of pages that have all of some flags, and any of some others."""

    def __init__(self, first: int, last: int, all_of: int = 0, any_of: int = 0, inverted: int = 0,
                 most_ranges: int = 1) -> None:
        self.found = (ctypes.c_uint64 * 3 * most_ranges)()
        self.request = (ctypes.c_uint64 * 12)(
            96, CHECK_WPASYNC, first, last, 0, ctypes.addressof(self.found), most_ranges,
            most_ranges == 1, inverted, all_of, any_of, all_of)


def scans_of_private_pages(first: int, last: int) -> list[Scan]:
    """A mapped file's page that was written earlier can be thrown away. It then shows the file
    again, and the kernel does not count that as a write."""
    libc.madvise(ctypes.c_void_p(first), ctypes.c_size_t(last - first), POPULATE_READ)
    scan = Scan(first, last, all_of=PAGE_IS_FILE, inverted=PAGE_IS_FILE,
                most_ranges=MOST_PRIVATE_RANGES + 1)
    count = libc.ioctl(kernel.pagemap, PAGEMAP_SCAN, scan.request)
    if not 0 <= count <= MOST_PRIVATE_RANGES:
        raise CannotWatch("the weights are partly their file's and partly changed")
    return [Scan(start, end, any_of=PAGE_IS_FILE | PAGE_IS_PRESENT, inverted=PAGE_IS_PRESENT)
            for start, end, _ in scan.found[:count]]


class MemoryWatch:
    """Raises CannotWatch where it could not prove anything."""

    def __init__(self, start: int, size: int) -> None:
        self._kernel, self._is_spoilt = kernel, False
        self._first = self._last = 0
        first, last = -(-start // PAGE) * PAGE, (start + size) // PAGE * PAGE
        self._files: list[FileWatch] = []
        if first < last:
            try:
                self._protect(first, last)
            except OSError as error:
                raise CannotWatch(f"the weights' memory cannot be watched: {error}") from None
        ends = [(start, first), (last, start + size)] if first < last else [(start, start + size)]
        self._ends = [(at, ctypes.string_at(at, to - at), to - at) for at, to in ends if to > at]

    def _protect(self, first: int, last: int) -> None:
        with kernel.lock:
            kernel.open()
            if own_status("VmPin:"):
                raise CannotWatch("a device can write to this process's memory")
            self._files = watch_mapped_files(first, last)
            # Protecting the pages again would wipe out what another watch has yet to see.
            for other in self._overlapping(first, last):
                other._is_spoilt = other._is_spoilt or other._has_written_pages()
            size = last - first
            fcntl.ioctl(kernel.faults, UFFDIO_REGISTER,
                        struct.pack("4Q", first, size, REGISTER_MODE_WP, 0))
            fcntl.ioctl(kernel.faults, UFFDIO_WRITEPROTECT, struct.pack("3Q", first, size, PROTECT))
            self._scans = [Scan(first, last, all_of=PAGE_IS_WRITTEN),
                           *(scans_of_private_pages(first, last) if self._files else ())]
            self._first, self._last = first, last
            kernel.watches.add(self)

    def _overlapping(self, first: int, last: int) -> list[MemoryWatch]:
        return [other for other in self._kernel.watches
                if other is not self and other._first < last and first < other._last]

    def _has_written_pages(self) -> bool:
        """The call fails if the pages have been unmapped since."""
        for scan in self._scans:
            if libc.ioctl(self._kernel.pagemap, PAGEMAP_SCAN, scan.request):
                return True
        return False

    def is_unchanged(self) -> bool:
        """Only while the memory is mapped."""
        if self._last and (self._kernel.pid != os.getpid() or self._has_written_pages()):
            return False
        for address, copy, size in self._ends:
            if libc.memcmp(address, copy, size):
                return False
        for file in self._files:
            if not file.is_unchanged():
                return False
        return not self._is_spoilt

    def close(self) -> None:
        """So that the memory's next user pays nothing for it."""
        self._is_spoilt = True
        if not self._last or self._kernel.pid != os.getpid():
            return
        with kernel.lock, contextlib.suppress(OSError):
            kernel.watches.discard(self)
            if not self._overlapping(self._first, self._last):
                fcntl.ioctl(kernel.faults, UFFDIO_UNREGISTER,
                            struct.pack("2Q", self._first, self._last - self._first))

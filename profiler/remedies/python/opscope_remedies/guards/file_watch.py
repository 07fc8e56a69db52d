"""Proves that a file which holds mapped weights has not been written, by any process.

inotify tells of writes, and of each opening. A write through another mapping raises no event, so
after an opening the kernel is asked whether anyone has the file open for writing.
"""

from __future__ import annotations

import contextlib
import ctypes
import fcntl
import os
import signal
import struct
import termios
import threading
import weakref

IN_MODIFY, IN_CLOSE_WRITE, IN_OPEN = 0x2, 0x8, 0x20
# On any other, such as NFS or FUSE, a file can change with no event here.
LOCAL_FILE_SYSTEMS = {0xEF53: "ext", 0x58465342: "xfs", 0x9123683E: "btrfs", 0x2FC12FC1: "zfs",
                      0xF2F52010: "f2fs", 0x01021994: "tmpfs", 0x794C7630: "overlay",
                      0x73717368: "squashfs"}

libc = ctypes.PyDLL(None, use_errno=True)
libc.ioctl.argtypes = ctypes.c_int, ctypes.c_ulong, ctypes.c_void_p


class CannotWatch(Exception):
    pass


class FileWatch:
    def __init__(self, path: bytes, inode: int) -> None:
        self._events = events
        self._file = open(path, "rb", 0)
        self._identity = os.fstat(self._file.fileno())
        system = (ctypes.c_long * 32)()
        libc.fstatfs(self._file.fileno(), system)
        self.number = libc.inotify_add_watch(events.descriptor(),
                                             b"/proc/self/fd/%d" % self._file.fileno(),
                                             IN_MODIFY | IN_CLOSE_WRITE | IN_OPEN)
        self.is_spoilt = False
        if (self._identity.st_ino != inode or system[0] & 0xFFFFFFFF not in LOCAL_FILE_SYSTEMS
                or self.number < 0 or self.may_have_writer()):
            raise CannotWatch("the weights are mapped from a file that could be written unseen")

    def __del__(self) -> None:
        with contextlib.suppress(OSError, AttributeError):
            self._file.close()

    def may_have_writer(self) -> bool:
        """A lease is refused if there is one, and to anyone but the file's owner."""
        try:
            if not os.path.samestat(os.fstat(self._file.fileno()), self._identity):
                return True
            # A writer who came just now would signal us, and this signal is ignored by default.
            fcntl.fcntl(self._file, fcntl.F_SETSIG, signal.SIGURG)
            fcntl.fcntl(self._file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
            fcntl.fcntl(self._file, fcntl.F_SETLEASE, fcntl.F_UNLCK)
        except OSError:
            return True
        return False

    def is_unchanged(self) -> bool:
        self._events.take()
        return not self.is_spoilt


class Events:
    """One process's queue."""

    def __init__(self) -> None:
        self._descriptor, self._waiting = -1, (ctypes.c_int * 1)()
        self.lock = threading.RLock()
        self.files: weakref.WeakValueDictionary[tuple[bytes, int], FileWatch]
        self.files = weakref.WeakValueDictionary()

    def descriptor(self) -> int:
        if self._descriptor < 0:
            self._descriptor = libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        return self._descriptor

    def take(self) -> None:
        with self.lock:
            while libc.ioctl(self._descriptor, termios.FIONREAD, self._waiting) or self._waiting[0]:
                try:
                    if os.readlink(f"/proc/self/fd/{self._descriptor}") != "anon_inode:inotify":
                        raise FileNotFoundError("the program has closed it")
                    data = os.read(self._descriptor, 1 << 16)
                except OSError:
                    return self._note(-1, 0)
                for number, mask, _, _ in struct.iter_unpack("iIII", data):
                    self._note(number, mask)

    def _note(self, number: int, mask: int) -> None:
        """The number is -1 where events were lost."""
        for key, file in list(self.files.items()):
            if number in (-1, file.number) and (mask != IN_OPEN or file.may_have_writer()):
                file.is_spoilt = True
                del self.files[key]


events = Events()


def _start_anew() -> None:
    global events
    events = Events()


os.register_at_fork(after_in_child=_start_anew)


def watch_file(path: bytes, inode: int) -> FileWatch:
    with events.lock:
        events.descriptor()
        events.take()
        file = events.files.get((path, inode))
        if file is None:
            file = events.files[path, inode] = FileWatch(path, inode)
        return file

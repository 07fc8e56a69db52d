"""Which remedies are on, how often each acted, and why it stepped aside.

Each process keeps its counts in a block of one shared file, so that the first process can sum up
for its workers, however they ended.
"""

from __future__ import annotations

import atexit
import contextlib
import mmap
import os
import sys
import threading
import time
from typing import Any, Callable, Iterator

VARIABLE = "OPSCOPE_LEDGER"  # the first process's id, and its descriptor of the file
# A slot is a count, an id and a reason. The first slot counts imports of a framework.
SLOT, ID_AT, REASON_AT, SLOTS = 256, 8, 48, 32
BLOCK, MOST_BLOCKS = max(SLOT * SLOTS, mmap.ALLOCATIONGRANULARITY), 1024


class Thread(threading.local):
    overhead_ns = 0  # spent on what a long run does only once, such as packing and timing
    setups = 0  # calls that had to do more than that, and so cannot be timed


thread = Thread()
remedies: dict[str, Remedy] = {}
settings: list[str] = []
racing_way: int | None = None  # while `tune` switches between sets of remedies
_block: Any = None
_counts: Any = None
_is_open = False


class Remedy:
    def __init__(self, entry: dict[str, Any]) -> None:
        self.id: str = entry["id"]
        self.amount: int = entry["amount"]
        self.similarity: float | None = entry["similarity"]
        self.exact_layers = frozenset(entry["exact"])
        self.layer_errors: dict[str, float] = {}
        self.variables: dict[str, str] = entry["variables"]
        self.lines: dict[str, str] = entry["lines"]  # a setting in each framework that has one
        self.is_on: bool = entry["on"]
        self.is_raced = not self.is_on
        self.is_built_in = False  # to a model that was compiled with it, and so acts on every call
        self.has_given_up = False
        self.reason = ""
        self.on_switch: Callable[[], None] | None = None
        self._at = SLOT * (len(remedies) + 1)

    @property
    def calls(self) -> int:
        return int(_counts[self._at // 8]) if _counts else 0

    def acted(self) -> None:
        if _counts is None:
            _claim_block()
        _counts[self._at // 8] += 1

    def stepped_aside(self, reason: str) -> None:
        if not self.reason:
            self.reason = reason
            self.write_slot()

    def give_up(self, reason: str) -> None:
        self.is_on = False
        if not self.has_given_up:
            self.has_given_up, self.reason = True, reason
            self.write_slot()
            say(f"warning: {self.id} is off from here on, since {reason}")

    def warn_once(self, reason: str) -> None:
        if self.reason != reason and not self.has_given_up:
            self.reason = reason
            self.write_slot()
            say(f"warning: {self.id}: {reason}")

    def switch(self, is_on: bool, amount: int) -> None:
        self.is_on, self.amount = is_on and not self.has_given_up, amount
        if self.on_switch:
            self.on_switch()

    def write_slot(self) -> None:
        if _block is None:
            return _claim_block()
        text = self.id.encode().ljust(REASON_AT - ID_AT) + self.reason.encode("ascii", "replace")
        _block[self._at + ID_AT:self._at + SLOT] = text.ljust(SLOT)[:SLOT - ID_AT]


def say(message: str) -> None:
    with contextlib.suppress(OSError):
        os.write(2, f"opscope: {message}\n".encode())


def first_line(error: Exception) -> str:
    return f"{type(error).__name__}: {str(error).strip()}".splitlines()[0][:150]


@contextlib.contextmanager
def as_overhead() -> Iterator[None]:
    before, start = thread.overhead_ns, time.monotonic_ns()
    try:
        yield
    finally:
        thread.overhead_ns = before + time.monotonic_ns() - start


def is_first_process() -> bool:
    return os.environ.get(VARIABLE, "").partition(":")[0] in ("", str(os.getpid()))


def _open_file() -> int:
    path = "/proc/{}/fd/{}".format(*os.environ.get(VARIABLE, ":").split(":"))
    # The program may have closed the descriptor, and opened a file of its own in its place.
    if not os.readlink(path).startswith("/memfd:opscope-ledger"):
        raise FileNotFoundError(path)
    return os.open(path, os.O_RDWR | os.O_APPEND)


def _claim_block() -> None:
    global _block, _counts
    block = None
    with contextlib.suppress(OSError), open(_open_file(), "r+b", 0) as file:
        if os.fstat(file.fileno()).st_size < MOST_BLOCKS * BLOCK:
            file.write(bytes(BLOCK))
            block = mmap.mmap(file.fileno(), BLOCK, offset=file.tell() - BLOCK)
    _block = block or bytearray(BLOCK)
    _counts = memoryview(_block).cast("q")
    for remedy in list(remedies.values()):
        remedy.write_slot()


def _forget_block() -> None:
    global _block, _counts
    _block = _counts = None


def note_framework() -> None:
    if _counts is None:
        _claim_block()
    _counts[0] += 1


def _sum_up(is_verbose: bool, is_the_program: bool) -> None:
    if not is_first_process():
        return
    data = bytes(_block or b"")
    with contextlib.suppress(OSError), open(_open_file(), "rb") as file:
        data = file.read()
    calls, reasons = dict.fromkeys([*remedies, ""], 0), {}
    for at in range(0, len(data), SLOT):
        name = data[at + ID_AT:at + REASON_AT].strip(b" \0").decode()
        calls[name] = calls.get(name, 0) + int.from_bytes(data[at:at + ID_AT], sys.byteorder)
        if reason := data[at + REASON_AT:at + SLOT].strip(b" \0").decode():
            reasons[name] = reason
    has_framework = calls.pop("") > 0
    # A script may run other Pythons, which have nothing to do with the model.
    if not has_framework and not is_the_program:
        return
    unused = "it found nothing to act on" if has_framework else "its framework was not imported"
    calls = {name: count for name, count in calls.items() if count or name not in settings}
    lines = [f"{name}: acted on {count:,} call{'s' * (count != 1)}"
             + (f"; it stepped aside where {reasons[name]}" if name in reasons else "")
             if count else f"{name}: never acted; {reasons.get(name, unused)}"
             for name, count in calls.items()]
    if is_verbose:
        lines += [f"{name}: set for the whole run" for name in settings if name not in calls]
        say("what the remedies did:\n  " + "\n  ".join(lines))
    elif calls and not any(calls.values()):
        say(("warning: only the settings acted:" if settings else "warning: nothing acted:")
            + "\n  " + "\n  ".join(lines))


def open_ledger(setup: dict[str, Any]) -> None:
    global _is_open
    settings.extend(setup["settings"])
    if _is_open:
        return
    _is_open = True
    os.register_at_fork(after_in_child=_forget_block)
    if is_first_process():
        descriptor = -1
        with contextlib.suppress(OSError, AttributeError):
            descriptor = os.memfd_create("opscope-ledger")
        os.environ[VARIABLE] = f"{os.getpid()}:{descriptor}"
        atexit.register(_sum_up, setup["verbose"], setup["pid"] == os.getpid())

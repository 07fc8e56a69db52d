"""Times and logs each outermost call of a model, and takes the turns of a race."""

from __future__ import annotations

import atexit
import contextlib
import functools
import itertools
import json
import mmap
import os
import threading
import time
import weakref
from typing import Any, Callable

from opscope_remedies import ledger
from opscope_startup.wrapping import hide_frame, keep_from_compiler

from . import values
from .left_out import thread

FOLDER = os.environ["OPSCOPE_TRIAL"]
MOST_CALLS, CALLS_ALL_SAVED, MOST_BYTES = 20_000, 256, 512 << 20

with open(f"{FOLDER}/plan.json") as _file:
    PLAN = json.load(_file)
with open(f"{FOLDER}/turn", "rb") as _turn_file:
    # For a server: the way that is on, and the number of the load, which `tune` writes.
    TURN = memoryview(mmap.mmap(_turn_file.fileno(), 8, prot=mmap.PROT_READ)).cast("i")


class Process:
    def __init__(self, name: str) -> None:
        self.name, self.forks, self.calls, self.bytes = name, 0, 0, 0
        self.lock = threading.Lock()
        self.files: list[int] = []
        self.counts: dict[str, Any] = {}
        self.way: int | None = None
        self.notes = ""

    def write(self, entry: dict[str, Any], data: bytes = b"") -> None:
        with self.lock, contextlib.suppress(OSError):
            if not self.files:
                self.files = [os.open(f"{FOLDER}/{os.getpid()}.{ending}",
                                      os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
                              for ending in ("calls", "values")]
            line = json.dumps({**entry, "process": self.name, "at": self.bytes})
            self.bytes += os.write(self.files[1], data) if data else 0
            os.write(self.files[0], line.encode() + b"\n")


process = Process(os.environ.get("RANK", "0"))
_names: dict[int, tuple[Any, str]] = {}
_instances: dict[str, Any] = {}
_shared_names: dict[type, str] = {}


def _count_fork() -> None:
    process.forks += 1


def _in_child() -> None:
    global process
    process = Process(f"{process.name}.{process.forks}")


os.register_at_fork(before=_count_fork, after_in_child=_in_child)


def name_of(model: Any) -> str:
    """Its class, and its place among that class's instances in the order of their first calls."""
    if type(model) in _shared_names:
        return _shared_names[type(model)]
    key = id(model)
    if key not in _names:
        kind = getattr(model, "__name__", None) or type(model).__qualname__
        number = next(_instances.setdefault(kind, itertools.count(1)))
        _names[key] = weakref.ref(model, lambda _: _names.pop(key, None)), f"{kind}#{number}"
    return _names[key][1]


def share_name(kind: type) -> None:
    _shared_names[kind] = kind.__qualname__


def note_version(framework: Any) -> None:
    process.write({"versions": {framework.__name__: str(framework.__version__)}})


@atexit.register
def note_remedies() -> None:
    notes = {"reasons": {name: r.reason for name, r in ledger.remedies.items() if r.reason},
             "used": [name for name, r in ledger.remedies.items() if r.calls],
             "layers": {name: r.layer_errors for name, r in ledger.remedies.items()}}
    if (text := repr(notes)) != process.notes:
        process.notes = text
        process.write(notes)


def take_turn(name: str, index: int) -> None:
    way, schedule = process.way, PLAN["schedule"]
    if not schedule:
        way = TURN[0]
    elif way is None or name == PLAN["anchor"]:
        way = schedule[index % len(schedule)]
    if way != process.way:
        process.way = ledger.racing_way = way
        process.write({"turn": way})
    # On every call, since each thread has a thread count of its own.
    amounts = PLAN["ways"][way]
    for remedy in ledger.remedies.values():
        remedy.switch(remedy.id in amounts, amounts.get(remedy.id, 0))


def program_clock_ns() -> int:
    """It stands still while opscope is at work, and while the program sleeps between calls."""
    return time.monotonic_ns() - thread.own_ns - ledger.thread.overhead_ns


class Call:
    def __init__(self, model: Any, inputs: Callable[[], Any]) -> None:
        entered_ns = time.monotonic_ns()
        name, self._setups = name_of(model), ledger.thread.setups
        index = next(process.counts.setdefault(name, itertools.count()))
        if PLAN["ways"]:
            take_turn(name, index)
        self._entry = {"model": name, "index": index, "thread": threading.get_native_id(),
                       "way": process.way or 0, "load": TURN[1]}
        # Later calls are saved ever more rarely.
        is_saved = index < CALLS_ALL_SAVED or index % (1 << index.bit_length() - 4) == 0
        self._saved = values.Saved(inputs()) if is_saved and process.bytes < MOST_BYTES else None
        self._counts = [remedy.calls for remedy in ledger.remedies.values()]
        thread.own_ns += time.monotonic_ns() - entered_ns
        self._entry.update(wall_ns=time.monotonic_ns(), start_ns=program_clock_ns())

    def end(self, outputs: Callable[[], Any]) -> None:
        self._entry["end_ns"], left_ns = program_clock_ns(), time.monotonic_ns()
        self._entry.update(
            overhead_ns=ledger.thread.overhead_ns, is_setup=ledger.thread.setups != self._setups,
            acted=[remedy.id for remedy, before in zip(ledger.remedies.values(), self._counts)
                   if remedy.calls != before or (remedy.is_built_in and remedy.is_on)])
        process.calls += 1
        if self._saved:
            self._saved.add_outputs(outputs())
            process.write({**self._entry, **self._saved.description}, self._saved.data())
            note_remedies()
        elif process.calls < MOST_CALLS:
            process.write(self._entry)
        thread.own_ns += time.monotonic_ns() - left_ns


def as_given(_: Any, values: Any) -> Any:
    return values


def log_calls(owner: Any, method: str, is_traced: Callable[[], Any] = bool,
              inputs_of: Callable[[Any, Any], Any] = as_given,
              outputs_of: Callable[[Any, Any], Any] = as_given) -> None:
    """The last two get the model, and its arguments or its result."""
    original = getattr(owner, method)

    @functools.wraps(original)
    def logged(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        is_outermost = not is_traced() and not thread.is_inside
        try:
            if not is_outermost:
                return original(self, *args, **kwargs)
            thread.is_inside = True
            call = Call(self, functools.partial(inputs_of, self, (args, kwargs)))
            result = original(self, *args, **kwargs)
            call.end(functools.partial(outputs_of, self, result))
            return result
        except BaseException as error:
            hide_frame(error)
            raise
        finally:
            if is_outermost:
                thread.is_inside = False

    setattr(owner, method, logged)
    keep_from_compiler(logged)
    keep_from_compiler(Call.__init__, Call.end, with_callees=True)

"""Puts remedies in the place of PyTorch's operators on the CPU.

Autograd, autocast and tracing all sit above that place, so they work as ever, for any layer class.
A replacement gives a new tensor with the plain operator's strides.
"""

from __future__ import annotations

import enum
import time
import warnings
from typing import Any, Callable, Hashable, NamedTuple

import torch
from opscope_startup.wrapping import keep_from_compiler

from .. import ledger
from ..ledger import Remedy, as_overhead, first_line
from . import forks, release  # noqa: F401
from .checks import Kind, agrees, have_same_strides

MOST_SIGNATURES = 4096
Kernel = Callable[..., Any]  # gives None where it passes on a call

is_onednn_on = torch._C._get_mkldnn_enabled
is_deterministic = torch._C._get_deterministic_algorithms
_libraries: list[Any] = []


class Rank(enum.IntEnum):
    """The first way that takes a call gets it."""

    INT8 = enum.auto()
    BF16 = enum.auto()
    PACKED = enum.auto()
    NO_COPY = enum.auto()


class Way(NamedTuple):
    rank: Rank
    remedy: Remedy
    prepare: Callable[..., Any]  # the operator's arguments into a Kernel, or None
    is_exact: bool = True  # else its kernel checks its own results


class Step:
    """One way, for one signature."""

    __slots__ = "way", "remedy", "kernel", "kind", "is_new"

    def __init__(self, way: Way, kernel: Kernel, kind: Kind) -> None:
        self.way, self.remedy, self.kernel, self.kind = way, way.remedy, kernel, kind
        self.is_new = True


def private(name: str) -> Any:
    """One of PyTorch's private operators, such as "mkldnn._linear_pointwise"."""
    space, _, own = name.partition(".")
    operator = getattr(getattr(torch.ops, space), own)
    return getattr(getattr(operator, "default", None), "_op", operator)


def rough_size(size: int) -> int:
    return size.bit_length()


class Operator:
    """`kind_of` gives calls of about one size the same key, and None to what no way can take."""

    def __init__(self, plain: Kernel, kind_of: Callable[..., Hashable],
                 entries: dict[str, Kernel], is_sum: bool = True) -> None:
        self.plain, self._kind_of, self._entries, self._is_sum = plain, kind_of, entries, is_sum
        self._ways: list[Way] = []
        self._kinds: dict[Hashable, Kind] = {}
        self._steps: dict[Hashable, list[Step]] = {}
        self._warm: dict[Hashable, set[int]] = {}

    def add(self, way: Way) -> None:
        if not self._ways:
            forks.make_safe()
            for name, entry in self._entries.items():
                register(name, entry)
        self._ways = sorted([*self._ways, way], key=lambda each: each.rank)
        self._steps = {}

    def run(self, signature: Hashable, *args: Any) -> Any:
        """The signature holds all that matters of the arguments, but for their values."""
        signature = signature, torch.get_num_threads()
        steps = self._steps.get(signature)
        if steps is None:
            steps = self._plan(signature, args)
        if ledger.racing_way is not None:
            self._warm_up(signature, steps, args, ledger.racing_way)
        return self._take(steps, args)

    def _take(self, steps: list[Step], args: Any) -> Any:
        for step in steps if is_onednn_on() and not is_deterministic() else ():
            if not step.remedy.is_on:
                continue
            kind = step.kind
            kind.calls_to_check -= 1
            try:
                if kind.calls_to_check < 0:
                    result = self._check(step, args)
                elif kind.is_faster:
                    result, step.is_new = step.kernel(*args), False
                else:
                    continue
            except Exception as error:
                result = self.plain(*args)  # if the call itself is wrong, this says so
                step.remedy.give_up("its kernel failed: " + first_line(error))
                return result
            if result is not None:
                if step.remedy.is_on and kind.is_faster:
                    step.remedy.acted()
                return result
        return self.plain(*args)

    def _plan(self, signature: Any, args: Any) -> list[Step]:
        tables: list[dict[Hashable, Any]] = [self._steps, self._kinds, self._warm]
        for table in tables:
            if len(table) >= MOST_SIGNATURES:
                table.clear()
        steps, key = [], self._kind_of(*args)
        for way in self._ways if key is not None else ():
            try:
                kernel = way.prepare(*args)
            except Exception as error:
                way.remedy.give_up("this PyTorch lacks what it needs: " + first_line(error))
                continue
            if kernel is not None:
                kind = self._kinds.setdefault((key, signature[1], way), Kind())
                steps.append(Step(way, kernel, kind))
        self._steps[signature] = steps
        return steps

    def _warm_up(self, signature: Hashable, steps: list[Step], args: Any, way: int) -> None:
        """A real run compiles a shape's kernels once, and not once for each way that is tried."""
        warm = self._warm.setdefault(signature, set())
        if way not in warm:
            if warm:
                with as_overhead():
                    self._take(steps, args)
            warm.add(way)

    def _check(self, step: Step, args: Any) -> Any:
        kind, overhead_ns, start_ns = step.kind, ledger.thread.overhead_ns, time.monotonic_ns()
        found = step.kernel(*args)
        middle_ns = time.monotonic_ns()
        if found is None:
            return None
        # Packing a weight, or compiling for a new shape, says nothing of the speed.
        is_typical = not step.is_new and overhead_ns == ledger.thread.overhead_ns
        step.is_new = False
        if kind.is_checked and not is_typical and kind.calls_to_check > -16:
            return found
        with as_overhead():
            expected = self.plain(*args)
            if is_typical:
                kind.add_timing(time.monotonic_ns() - middle_ns, middle_ns - start_ns)
            elif kind.is_checked:
                kind.calls_to_check = 0
            kind.is_checked = True
            if step.way.is_exact and not self._agrees(found, expected, args):
                step.remedy.give_up("a result differed from that of PyTorch's own operator")
                return expected
        if not have_same_strides(found, expected):
            kind.rule_out()
        elif not kind.is_faster:
            step.remedy.stepped_aside("PyTorch's own kernel was faster")
        return found if kind.is_faster else expected

    def _agrees(self, found: Any, expected: Any, args: Any) -> bool:
        if agrees(found, expected):
            return True
        sizes = [arg.abs() if isinstance(arg, torch.Tensor) else arg for arg in args]
        return self._is_sum and agrees(found, expected, (self.plain(*sizes) * 0.05,))


def register(name: str, entry: Kernel) -> None:
    undisturbed = torch._C.DisableTorchFunction

    def kernel(*args: Any, **kwargs: Any) -> Any:
        with undisturbed():  # a tensor's subclass, or a mode, sees none of the inner calls
            return entry(*args, **kwargs)

    library = torch.library.Library("aten", "IMPL")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        library.impl(name, kernel, "CPU")
    # The program may want to register a kernel of its own, which then takes the place of this.
    registered: set[str] = getattr(torch.library, "_impls", set())
    registered.discard(f"aten/{name}/CPU")
    _libraries.append(library)
    keep_from_compiler(kernel, with_callees=True)

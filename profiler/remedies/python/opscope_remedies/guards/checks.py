"""Runs the plain operator beside its replacement, to compare their results and their speed."""

from __future__ import annotations

import statistics
from typing import Any

import torch

# A check costs about three calls, so this keeps checking under 1% of the time.
CALLS_BETWEEN_CHECKS = 400
TOLERANCE = 1e-4


class Kind:
    """What is known of one replacement on calls of about one size."""

    __slots__ = "calls_to_check", "is_checked", "is_faster", "_gains"

    def __init__(self) -> None:
        self.calls_to_check, self.is_checked, self.is_faster = 0, False, True
        self._gains: list[float] = []

    def add_timing(self, plain_ns: int, own_ns: int) -> None:
        gains = self._gains = [*self._gains[-4:], plain_ns / max(own_ns, 1)]
        is_settled = min(gains) > 1.2 or len(gains) == 5 or (len(gains) > 2 and max(gains) < 0.9)
        self.is_faster = not is_settled or statistics.median(gains) > 1
        self.calls_to_check = CALLS_BETWEEN_CHECKS if is_settled else 0

    def rule_out(self) -> None:
        self.calls_to_check, self.is_faster = 1 << 62, False


def parts(result: Any) -> Any:
    return result if isinstance(result, tuple) else (result,)


def have_same_strides(found: Any, expected: Any) -> bool:
    return all(a.stride() == b.stride() for a, b in zip(parts(found), parts(expected)))


def agrees(found: Any, expected: Any, terms: Any = None) -> bool:
    """To rounding, by each row's largest value, or by `terms` where sums may have cancelled."""
    for a, b, scale in zip(parts(found), parts(expected), parts(terms or expected)):
        if (a.shape, a.dtype) != (b.shape, b.dtype):
            return False
        if not a.is_floating_point():
            if not torch.equal(a, b):
                return False
            continue
        a, b, scale = (t.flatten(1) for t in (a, b, scale))
        limit = TOLERANCE * scale.abs().amax(1)
        # Whether an overflow ends as infinity or as NaN depends on the order of a sum.
        if not (((a - b).abs_().amax(1) <= limit) | ~limit.isfinite()).all():
            return False
    return True

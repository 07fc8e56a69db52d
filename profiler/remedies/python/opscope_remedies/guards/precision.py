"""Holds a remedy that lowers the precision to its similarity, one layer at a time."""

from __future__ import annotations

import ctypes
import zlib
from typing import Any, Callable, Hashable

import torch

from ..ledger import Remedy, as_overhead
from .checks import CALLS_BETWEEN_CHECKS
from .operators import Kernel
from .weight_copies import WeightCopies, address_of

USUAL_SIMILARITY = 0.999
FIRST_CHECKS = 2


class ProjectionWatch:
    """Reads the whole weight on each call. A change that it misses is lost in rounding."""

    def __init__(self, weight: Any) -> None:
        generator = torch.Generator()
        generator.seed()
        self._address, self._sizes = address_of(weight), (weight.shape, weight.stride())
        self._span = 1 + sum((size - 1) * step for size, step in zip(*self._sizes))
        self._direction = 1 + torch.rand(weight[0].numel(), generator=generator, dtype=weight.dtype)
        self._expected = self._projection()

    def _projection(self) -> Any:
        # By address, since holding the tensor would keep its memory for ever.
        memory = (ctypes.c_float * self._span).from_address(self._address)
        weight = torch.frombuffer(memory, dtype=torch.float32).as_strided(*self._sizes)
        return torch.mv(weight.flatten(1), self._direction)

    def is_unchanged(self) -> bool:
        return bool(torch.equal(self._projection(), self._expected))

    def close(self) -> None:
        pass


def fingerprint(weight: Any) -> str:
    """Names a layer in every run of the program, whatever its class or its module."""
    dense = weight.t() if weight.ndim == 2 and not weight.is_contiguous() else weight.contiguous()
    dense = dense.contiguous()
    memory = (ctypes.c_char * (4 * dense.numel())).from_address(address_of(dense))
    return "x".join(map(str, weight.shape)) + f":{zlib.crc32(memory):08x}"


def worst_dissimilarity(found: Any, expected: Any) -> float:
    """Over the rows of a product, or the samples of a convolution. It is 1 less the cosine where
    two rows are as long, and more where they are not."""
    a, b = found.flatten(1), expected.flatten(1)
    squares = (a.square().sum(1) + b.square().sum(1)).clamp_(min=1e-30)
    return float(((a - b).square_().sum(1) / squares).nan_to_num_(1.0).max())


class Layer:
    __slots__ = "name", "weights", "error", "checks", "calls_to_check"

    def __init__(self, name: str, weights: Any) -> None:
        self.name, self.weights = name, weights
        self.error, self.checks, self.calls_to_check = 0.0, 0, 0


class LowPrecision:
    """A layer whose own result falls short of the outputs' similarity stays in a higher precision.
    While tuning, the remedy's amount makes that limit so many times stricter."""

    def __init__(self, remedy: Remedy) -> None:
        self._remedy, self._copies = remedy, WeightCopies(remedy, ProjectionWatch)
        self._allowed = 1 - (remedy.similarity or USUAL_SIMILARITY)

    def kernel(self, form: Hashable, pack: Callable[[Any], Any], compute: Kernel,
               plain: Kernel) -> Kernel:
        """`compute` takes what `plain` does, but with the packed weights."""
        remedy = self._remedy

        def make(weight: Any) -> Layer:
            name = fingerprint(weight)
            return Layer(name, None if name in remedy.exact_layers else pack(weight))

        def run(x: Any, weight: Any, *rest: Any) -> Any:
            layer = self._copies.of(weight, form, make)
            limit = self._allowed / max(remedy.amount, 1)
            if layer is None or layer.weights is None or layer.error > limit:
                return None
            found = compute(x, layer.weights, *rest)
            layer.calls_to_check -= 1
            if layer.calls_to_check >= 0:
                return found
            with as_overhead():
                expected = plain(x, weight, *rest)
                self._note(layer, worst_dissimilarity(found, expected))
            return found if layer.error <= limit else expected

        return run

    def _note(self, layer: Layer, error: float) -> None:
        layer.checks += 1
        layer.calls_to_check = CALLS_BETWEEN_CHECKS if layer.checks >= FIRST_CHECKS else 0
        layer.error = self._remedy.layer_errors[layer.name] = max(layer.error, error)
        if error > self._allowed:
            self._remedy.warn_once("a layer fell short of the similarity, so it stays in a higher "
                                   "precision")

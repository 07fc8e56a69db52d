"""Multiplies matrices on oneDNN, straight from the program's own weights."""

from __future__ import annotations

from typing import Any

import torch

from .guards.operators import Kernel, Rank, Way, private
from .guards.products import batches, is_dense, products
from .ledger import Remedy


def product(*_: Any) -> Kernel:
    linear = private("mkldnn._linear_pointwise")
    return lambda x, weight, bias: linear(x, weight.t(), bias, "none", [], "")


def batch_of_products(a: Any, b: Any) -> Kernel:
    multiply, is_ready = product(), is_dense(b[0])
    return lambda a, b: torch.stack([multiply(left, right, None) for left, right
                                     in zip(a, b if is_ready else b.contiguous())])


def install(remedy: Remedy, _: Any) -> None:
    products.add(Way(Rank.NO_COPY, remedy, product))
    batches.add(Way(Rank.NO_COPY, remedy, batch_of_products))

"""Multiplies matrices on oneDNN, with each weight packed once. Where it has no copy, it does
what products-on-onednn does."""

from __future__ import annotations

from typing import Any

from . import products_on_onednn
from .guards.operators import Kernel, Rank, Way, private
from .guards.products import products
from .guards.weight_copies import WeightCopies
from .ledger import Remedy


def install(remedy: Remedy, torch: Any) -> None:
    copies = WeightCopies(remedy)

    def prepare(x: Any, weight: Any, _: Any) -> Kernel:
        linear, reorder = (private("mkldnn." + name)
                           for name in ("_linear_pointwise", "_reorder_linear_weight"))
        form, rows = (*weight.shape, *weight.stride()), x.shape[0]

        def pack(weight: Any) -> Any:
            return reorder(weight.t(), rows)

        def kernel(x: Any, weight: Any, bias: Any) -> Any:
            packed = copies.of(weight, form, pack)
            return None if packed is None else linear(x, packed, bias, "none", [], "")

        return kernel

    products.add(Way(Rank.PACKED, remedy, prepare))
    products_on_onednn.install(remedy, torch)

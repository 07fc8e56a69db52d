"""Computes products and convolutions in bf16. The program still sees f32."""

from __future__ import annotations

from typing import Any

import torch

from .channels_last import as_product, is_product
from .guards import convolutions, products
from .guards.convolutions import Window, in_channels_last
from .guards.operators import Kernel, Rank, Way, private
from .guards.precision import LowPrecision
from .ledger import Remedy


def lowered(tensor: Any) -> Any:
    return None if tensor is None else tensor.bfloat16()


def install(remedy: Remedy, _: Any) -> None:
    if not torch.ops.mkldnn._is_mkldnn_bf16_supported():
        return remedy.stepped_aside("this processor has no bf16")
    precision = LowPrecision(remedy)

    def product(x: Any, weight: Any, _: Any) -> Kernel:
        linear, rows = private("mkldnn._linear_pointwise"), len(x)
        reorder = private("mkldnn._reorder_linear_weight")
        return precision.kernel(
            (*weight.shape, *weight.stride()), lambda weight: reorder(weight.t().bfloat16(), rows),
            lambda x, packed, bias: linear(x.bfloat16(), packed, lowered(bias), "none", [],
                                           "").float(), products.plain)

    def convolution(x: Any, weight: Any, bias: Any, window: Window) -> Kernel:
        if is_product(x, weight, bias, window):
            multiply = as_product(x, weight, window)
            return precision.kernel((weight.shape, weight.stride()), lowered, multiply, multiply)
        convolve = private("mkldnn._convolution_pointwise")
        reorder = private("mkldnn._reorder_convolution_weight")

        def prepare(shape: Any, lifted: Window) -> Kernel:
            return precision.kernel(
                (weight_form, window), lambda weight: reorder(weight.bfloat16(), *lifted, shape),
                lambda x, packed, bias: convolve(x.bfloat16(), packed, lowered(bias), *lifted,
                                                 "none", [], "").float(),
                lambda x, weight, bias: convolve(x, weight, bias, *lifted, "none", [], ""))

        weight_form = weight.shape, weight.stride()
        return in_channels_last(x, weight, bias, window, prepare)

    products.products.add(Way(Rank.BF16, remedy, product, is_exact=False))
    convolutions.convolutions.add(Way(Rank.BF16, remedy, convolution, is_exact=False))

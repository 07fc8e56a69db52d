"""Computes products and convolutions in int8. The program still sees f32.

Each channel of a weight has a scale of its own, and so has each row or sample of the input.
"""

from __future__ import annotations

import os
from typing import Any

import torch

from .guards import convolutions, products
from .guards.convolutions import Window, in_channels_last
from .guards.operators import Kernel, Rank, Way, private
from .guards.precision import LowPrecision
from .ledger import Remedy

ZERO = 128
# A cast cuts the fraction off, which rounds once a half is added.
ROUNDED_ZERO = torch.tensor(ZERO + 0.5, dtype=torch.float32, device="cpu")


def largest_weight() -> int:
    """Without VNNI, two products are summed in 16 bits, which weights of 7 bits cannot overflow."""
    with open("/proc/cpuinfo") as info:
        has_vnni = "_vnni" in info.read() or os.uname().machine != "x86_64"
    cap = os.environ.get("ONEDNN_MAX_CPU_ISA") or os.environ.get("DNNL_MAX_CPU_ISA") or "DEFAULT"
    is_capped = cap.upper() in ("SSE41", "AVX", "AVX2", "AVX512_CORE")
    return 127 if has_vnni and not is_capped else 63


def largest_of_each(tensor: Any) -> Any:
    """Along the first axis."""
    return tensor.abs().amax(list(range(1, tensor.ndim)), keepdim=True).clamp_(min=1e-30)


def quantized_weight(weight: Any, largest: int) -> tuple[Any, Any, Any]:
    """The integers, their scales and their zero points. The scales also hold the input's 1/127."""
    scales = largest_of_each(weight) / largest
    zeros = torch.zeros(len(weight), dtype=torch.int64)
    return (weight / scales).round_().to(torch.int8).contiguous(), scales.flatten() / 127, zeros


def quantized_input(x: Any) -> tuple[Any, Any]:
    largest = largest_of_each(x)
    return torch.addcdiv(ROUNDED_ZERO, x, largest, value=127).to(torch.uint8), largest


def restored(y: Any, largest: Any, bias: Any) -> Any:
    return y.mul_(largest) if bias is None else torch.addcmul(bias, y, largest, out=y)


def install(remedy: Remedy, _: Any) -> None:
    precision, largest = LowPrecision(remedy), largest_weight()
    as_floats: tuple[Any, ...] = (1.0, 0, torch.float32, "none", [], "")

    def product(x: Any, weight: Any, _: Any) -> Kernel:
        linear, prepack = private("onednn.qlinear_pointwise"), private("onednn.qlinear_prepack")
        shape = list(x.shape)

        def pack(weight: Any) -> Any:
            integers, scales, zeros = quantized_weight(weight.t(), largest)
            return prepack(integers, shape), scales, zeros

        def compute(x: Any, packed: Any, bias: Any) -> Any:
            integers, sizes = quantized_input(x)
            return restored(linear(integers, 1.0, ZERO, *packed, None, *as_floats), sizes, bias)

        return precision.kernel((*weight.shape, *weight.stride()), pack, compute, products.plain)

    def convolution(x: Any, weight: Any, bias: Any, window: Window) -> Kernel:
        convolve, prepack = private("onednn.qconv_pointwise"), private("onednn.qconv_prepack")
        exactly = private("mkldnn._convolution_pointwise")
        form = weight.shape, weight.stride(), window

        def prepare(shape: Any, lifted: Window) -> Kernel:
            sizes = lifted.stride, lifted.padding, lifted.dilation, lifted.groups

            def pack(weight: Any) -> Any:
                integers, scales, zeros = quantized_weight(weight, largest)
                return prepack(integers, scales, 1.0, ZERO, *sizes, shape), scales, zeros

            def compute(x: Any, packed: Any, bias: Any) -> Any:
                integers, largest_inputs = quantized_input(x)
                y = convolve(integers, 1.0, ZERO, *packed, None, *sizes, *as_floats)
                by_channel = None if bias is None else bias.view(-1, *[1] * (y.ndim - 2))
                return restored(y, largest_inputs, by_channel)

            return precision.kernel(form, pack, compute, lambda x, weight, bias: exactly(
                x, weight, bias, *lifted, "none", [], ""))

        return in_channels_last(x, weight, bias, window, prepare)

    products.products.add(Way(Rank.INT8, remedy, product, is_exact=False))
    convolutions.convolutions.add(Way(Rank.INT8, remedy, convolution, is_exact=False))

"""Does what channels-last does, with each convolution's weights packed once."""

from __future__ import annotations

from typing import Any

from . import channels_last
from .guards.convolutions import Window, convolutions, in_channels_last
from .guards.operators import Kernel, Rank, Way, private
from .guards.weight_copies import WeightCopies
from .ledger import Remedy

# With so many channels, packed weights save more than the two conversions cost.
WIDE = 256


def install(remedy: Remedy, torch: Any) -> None:
    copies = WeightCopies(remedy)

    def prepare(x: Any, weight: Any, bias: Any, window: Window) -> Kernel | None:
        if channels_last.is_product(x, weight, bias, window) and min(weight.shape[:2]) < WIDE:
            return None
        convolve = private("mkldnn._convolution_pointwise")
        reorder = private("mkldnn._reorder_convolution_weight")
        form = weight.shape, weight.stride(), window

        def with_sizes(shape: Any, window: Window) -> Kernel:
            def kernel(x: Any, weight: Any, bias: Any) -> Any:
                packed = copies.of(weight, form, lambda weight: reorder(weight, *window, shape))
                if packed is None:
                    return None
                return convolve(x, packed, bias, *window, "none", [], "")

            return kernel

        return in_channels_last(x, weight, bias, window, with_sizes)

    convolutions.add(Way(Rank.PACKED, remedy, prepare))
    channels_last.install(remedy, torch)

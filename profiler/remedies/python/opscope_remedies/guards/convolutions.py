"""Convolution and pooling, and the way into and out of channels-last inside one call.

A way's arguments are (x, weight, bias, window). No tensor that the program sees changes its layout.
"""

from __future__ import annotations

import math
from typing import Any, Callable, Hashable, NamedTuple

import torch

from .operators import Kernel, Operator, rough_size
from .products import is_plain_f32

_convolution = torch._convolution
_max_pool = torch.ops.aten.max_pool2d_with_indices.out


class Window(NamedTuple):
    padding: tuple[int, ...]
    stride: tuple[int, ...]
    dilation: tuple[int, ...]
    groups: int


def first_strides(shape: Any) -> list[int]:
    return [math.prod(shape[axis + 1:]) for axis in range(len(shape))]


def last_strides(shape: Any) -> list[int]:
    batch, *places, channel = first_strides([shape[0], *shape[2:], shape[1]])
    return [batch, channel, *places]


def is_channels_last(x: Any) -> bool:
    return bool(x.movedim(1, -1).is_contiguous())


def transposer(shape: Any, to_last: bool) -> Callable[[Any], Any]:
    """Between dense layouts. A channel shuffle transposes far faster than `contiguous` does."""
    size = math.prod(shape[1:])
    flat = (shape[0], size, 1, 1), (size, 1, size, size)
    rows = shape[1] if to_last else size // shape[1]
    strides = last_strides(shape) if to_last else first_strides(shape)
    return lambda x: torch.channel_shuffle(x.as_strided(*flat), rows).as_strided(shape, strides)


def result_shape(x: Any, weight: Any, window: Window) -> list[int]:
    sides = zip(x.shape[2:], weight.shape[2:], *window[:3])
    return [x.shape[0], weight.shape[0], *((size + 2 * pad - gap * (taps - 1) - 1) // step + 1
                                           for size, taps, pad, step, gap in sides)]


def gives_channels_last(x: Any, weight: Any, bias: Any, window: Window) -> bool:
    if x.ndim == 3:
        return False
    backend = torch._C._select_conv_backend(x, weight, bias, window.stride, window.padding,
                                            window.dilation, False, [0] * (x.ndim - 2),
                                            window.groups)
    layout = torch._C._conv_determine_backend_memory_format(x, weight, backend)
    return layout is not torch.contiguous_format


def in_channels_last(x: Any, weight: Any, bias: Any, window: Window,
                     prepare: Callable[[Any, Window], Kernel]) -> Kernel:
    """`prepare` gets the input's shape and the window, both with at least two spatial axes. Its
    kernel takes a channels-last input with the weight and the bias, and gives the like or None."""
    shape, result = list(x.shape), result_shape(x, weight, window)
    is_last = gives_channels_last(x, weight, bias, window)
    strides = last_strides(result) if is_last else first_strides(result)
    is_1d, was_last = x.ndim == 3, is_channels_last(x)
    if is_1d:
        shape.insert(2, 1)
        window = Window((0, *window.padding), (1, *window.stride), (1, *window.dilation),
                        window.groups)
    convolve, own_strides = prepare(shape, window), last_strides(shape)
    enter, leave = transposer(shape, True), transposer(result, False)

    def kernel(x: Any, weight: Any, bias: Any, _: Window) -> Any:
        x = x.as_strided(shape, own_strides) if was_last else enter(x.contiguous())
        y = convolve(x, weight.unsqueeze(2) if is_1d else weight, bias)
        if y is None:
            return None
        return y.as_strided(result, strides) if is_last else leave(y)

    return kernel


def plain(x: Any, weight: Any, bias: Any, window: Window, transposed: bool = False,
          output_padding: Any = (0,)) -> Any:
    return _convolution(x, weight, bias, window.stride, window.padding, window.dilation, transposed,
                        output_padding, window.groups, False, False, True, True)


def kind_of(x: Any, weight: Any, bias: Any, window: Window) -> Hashable:
    if not is_plain_f32(x, weight, bias) or not 3 <= x.ndim == weight.ndim <= 5:
        return None
    if any(len(sizes) != x.ndim - 2 for sizes in window[:3]) or window.groups < 1:
        return None
    if min(window.padding) < 0 or min(*window.stride, *window.dilation) < 1:
        return None
    result = result_shape(x, weight, window)
    groups = window.groups
    if x.shape[1] != weight.shape[1] * groups or min(result) < 1 or result[1] % groups:
        return None
    if bias is not None and (bias.shape != weight.shape[:1] or not bias.is_contiguous()):
        return None
    # With one channel or one place, the result's strides follow no simple rule.
    if result[1] == 1 or math.prod(result[2:]) == 1:
        return None
    return (weight.shape, weight.stride(), window, bias is None, rough_size(math.prod(result)),
            tuple(size == 1 for size in (*x.shape, *result)), x.is_contiguous(),
            is_channels_last(x), gives_channels_last(x, weight, bias, window))


def convolution(x: Any, weight: Any, bias: Any, stride: Any, padding: Any, dilation: Any,
                transposed: bool, output_padding: Any, groups: int) -> Any:
    axes = weight.ndim - 2
    if not len(padding) == len(stride) == len(dilation) == axes:
        padding, stride, dilation = (sizes * axes if len(sizes) == 1 < axes else sizes
                                     for sizes in (padding, stride, dilation))
    window = Window(tuple(padding), tuple(stride), tuple(dilation), groups)
    if transposed or any(output_padding):
        return plain(x, weight, bias, window, transposed, output_padding)
    return convolutions.run(
        (x.shape, x.stride(), x.dtype, weight.shape, weight.stride(), weight.dtype, window,
         bias is None or (bias.shape, bias.stride(), bias.dtype)), x, weight, bias, window)


def plain_pool(x: Any, *window: Any) -> Any:
    return _max_pool(x, *window, out=x.new_empty(0), indices=x.new_empty(0, dtype=torch.int64))


def kind_of_pool(x: Any, *window: Any) -> Hashable:
    if not is_plain_f32(x) or x.ndim != 4 or min(x.shape[1:]) < 8:
        return None
    return (x.shape[1], rough_size(x.numel()), str(window)) \
        if list(x.stride()) == first_strides(x.shape) else None


def max_pool(x: Any, *window: Any) -> Any:
    return pools.run((x.shape, x.stride(), x.dtype, str(window)), x, *window)


convolutions = Operator(plain, kind_of, {"convolution": convolution})
pools = Operator(plain_pool, kind_of_pool, {"max_pool2d_with_indices": max_pool}, is_sum=False)

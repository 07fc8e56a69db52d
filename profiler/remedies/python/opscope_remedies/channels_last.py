"""Runs convolutions and pooling without oneDNN's own reorders of their inputs and results."""

from __future__ import annotations

import math
from typing import Any

import torch

from .guards.convolutions import (Window, convolutions, first_strides, gives_channels_last,
                                  in_channels_last, plain_pool, pools, result_shape, transposer)
from .guards.operators import Kernel, Rank, Way, private
from .ledger import Remedy

FEWEST_PLACES_IN_A_BATCH = 128


def is_product(x: Any, weight: Any, bias: Any, window: Window) -> bool:
    """A pointwise convolution multiplies each sample as it lies, and so needs no conversion."""
    places = x[0, 0].numel()
    return (weight[0, 0].numel() == 1 and window.groups == 1 and not any(window.padding)
            and x.is_contiguous() and (len(x) == 1 or places >= FEWEST_PLACES_IN_A_BATCH)
            and not gives_channels_last(x, weight, bias, window))


def as_product(x: Any, weight: Any, window: Window) -> Kernel:
    """Its kernel computes in the type of the weight that it is given."""
    linear, result = private("mkldnn._linear_pointwise"), result_shape(x, weight, window)
    strides, sizes = first_strides(result), weight.shape[:2]
    taken = (..., *(slice(None, None, step) for step in window.stride))
    is_strided = max(window.stride) > 1
    matrix_form = sizes, weight.stride()[:2]
    sample_form = (places := math.prod(result[2:]), sizes[1]), (1, places)

    def of_one_sample(x: Any, weight: Any, bias: Any, _: Window) -> Any:
        """The usual case, in the fewest calls."""
        if weight.dtype is not x.dtype:
            return kernel(x, weight, bias, window)
        y = linear(weight.as_strided(*matrix_form), x.as_strided(*sample_form), None, "none", [],
                   "")
        return (y if bias is None else y.add_(bias.unsqueeze(1))).as_strided(result, strides)

    def kernel(x: Any, weight: Any, bias: Any, _: Window) -> Any:
        matrix = weight.reshape(sizes)
        x = (x[taken].contiguous() if is_strided else x).to(weight.dtype)
        ys = [linear(matrix, sample, None, "none", [], "") for sample in x.flatten(2).mT]
        y = (ys[0] if len(ys) == 1 else torch.stack(ys)).float()
        return (y if bias is None else y.add_(bias.unsqueeze(1))).as_strided(result, strides)

    return of_one_sample if len(x) == 1 and not is_strided else kernel


def convolution(x: Any, weight: Any, bias: Any, window: Window) -> Kernel:
    if is_product(x, weight, bias, window):
        return as_product(x, weight, window)
    convolve = private("mkldnn._convolution_pointwise")

    def prepare(_: Any, window: Window) -> Kernel:
        return lambda x, weight, bias: convolve(x, weight, bias, *window, "none", [], "")

    return in_channels_last(x, weight, bias, window, prepare)


def pooling(x: Any, *_: Any) -> Kernel:
    enter = transposer(x.shape, True)

    def kernel(x: Any, *window: Any) -> Any:
        values, places = plain_pool(enter(x), *window)
        leave = transposer(values.shape, False)
        return leave(values), leave(places)

    return kernel


def install(remedy: Remedy, _: Any) -> None:
    convolutions.add(Way(Rank.NO_COPY, remedy, convolution))
    pools.add(Way(Rank.NO_COPY, remedy, pooling))

"""Faster ways to compute a layer. Each is made once from its weights, and is a function of x."""

from __future__ import annotations

from typing import Any, Callable

import torch

Kernel = Callable[[Any], Any]
CHANNELS_LAST_BY_RANK = {4: torch.channels_last, 5: torch.channels_last_3d}


def own_bias(layer: Any) -> Any:
    """The operators ask for writable memory even to read it, which would look like a change."""
    return None if layer.bias is None else layer.bias.detach().clone()


def folded_weights(convolution: Any, norm: Any) -> tuple[Any, Any]:
    if norm is None:
        return convolution.weight.detach(), own_bias(convolution)
    weight, bias = torch.nn.utils.fuse_conv_bn_weights(
        convolution.weight, convolution.bias, norm.running_mean, norm.running_var, norm.eps,
        norm.weight, norm.bias)
    return weight.detach(), bias.detach()


def plain_convolution(layer: Any, norm: Any, is_channels_last: bool) -> Kernel:
    weight, bias = folded_weights(layer, norm)
    if is_channels_last:
        # Unlike `contiguous`, this also sets the strides of a 1x1 kernel, which choose the layout.
        weight = weight.clone(memory_format=CHANNELS_LAST_BY_RANK[weight.ndim])
    convolve = type(layer)._conv_forward
    options = torch.nn.Module.__new__(type(layer))  # holds no weights, and does not keep the layer
    options.__dict__.update(
        (name, value) for name, value in vars(layer).items() if not isinstance(value, dict))
    return lambda x: convolve(options, x, weight, bias)


def packed_convolution(layer: Any, norm: Any, example: Any) -> Kernel:
    if layer.padding_mode != "zeros" or isinstance(layer.padding, str):
        raise ValueError("its padding is not a number of zeros")
    weight, bias = folded_weights(layer, norm)
    window = [list(layer.padding), list(layer.stride), list(layer.dilation)]
    is_1d = weight.ndim == 3
    if is_1d:  # the operators start at two dimensions
        window = [[extra, *sizes] for extra, sizes in zip((0, 1, 1), window)]
        weight, example = weight.unsqueeze(2), example.unsqueeze(2)
    layout, groups = CHANNELS_LAST_BY_RANK[weight.ndim], layer.groups
    packed = torch.ops.mkldnn._reorder_convolution_weight(weight, *window, groups, example.shape)
    convolve = torch.ops.mkldnn._convolution_pointwise.default

    def kernel(x: Any) -> Any:
        return convolve(x.contiguous(memory_format=layout), packed, bias, *window, groups,
                        "none", [], "")

    return (lambda x: kernel(x.unsqueeze(2)).squeeze(2)) if is_1d else kernel


def packed_linear(layer: Any, example: Any) -> Kernel:
    rows = example.numel() // example.shape[-1]
    packed = torch.ops.mkldnn._reorder_linear_weight(layer.weight.detach(), rows)
    bias = own_bias(layer)
    multiply = torch.ops.mkldnn._linear_pointwise.default
    return lambda x: multiply(x, packed, bias, "none", [], "")


def check(found: Any, expected: Any) -> None:
    """The operators are private, so nothing promises what they return."""
    if any(getattr(found, key) != getattr(expected, key) for key in ("shape", "dtype", "layout")):
        raise ValueError("its result is of another shape or type")
    if not (found - expected).abs().max() <= 1e-3 * expected.abs().max():
        raise ValueError("its result differs")

"""The operators that multiply matrices. A way's arguments are (x, weight, bias), for x @ weight."""

from __future__ import annotations

from typing import Any, Hashable

import torch

from .operators import Operator, rough_size

FEWEST_WEIGHTS = 256
# Below this many multiply-adds in each matrix of a batch, a call for each would cost too much.
LEAST_WORK = 1 << 21
_addmm, _mm, _bmm = torch.addmm, torch.mm, torch.bmm


def is_dense(matrix: Any) -> bool:
    return bool(matrix.is_contiguous() or matrix.t().is_contiguous())


def is_plain_f32(*tensors: Any) -> bool:
    return all(t is None or (t.dtype is torch.float32 and t.numel() > 0
                             and not any(getattr(t, "names", ()))) for t in tensors)


def plain(x: Any, weight: Any, bias: Any) -> Any:
    """The forms with `out` are other operators, which stay PyTorch's own."""
    if bias is None:
        return _mm(x, weight, out=x.new_empty(0))
    return _addmm(bias, x, weight, out=weight.new_empty(0))


def kind_of(x: Any, weight: Any, bias: Any) -> Hashable:
    if not is_plain_f32(x, weight, bias) or (x.ndim, weight.ndim) != (2, 2):
        return None
    if x.shape[1] != weight.shape[0] or weight.numel() < FEWEST_WEIGHTS or not is_dense(weight):
        return None
    if bias is not None and (bias.shape != weight.shape[1:] or not bias.is_contiguous()):
        return None
    # A weight's gradient has the number of rows among its own sizes, so all are rough.
    return (rough_size(x.shape[0]), *(rough_size(n * n) for n in weight.shape), x.is_contiguous(),
            weight.is_contiguous(), bias is None)


def addmm(bias: Any, x: Any, weight: Any, *, beta: Any = 1, alpha: Any = 1) -> Any:
    if beta != 1 or alpha != 1:
        return _addmm(bias, x, weight, beta=beta, alpha=alpha, out=weight.new_empty(0))
    return products.run((x.shape, x.stride(), x.dtype, weight.shape, weight.stride(), weight.dtype,
                         bias.shape, bias.stride(), bias.dtype), x, weight, bias)


def mm(x: Any, weight: Any) -> Any:
    return products.run((x.shape, x.stride(), x.dtype, weight.shape, weight.stride(), weight.dtype),
                        x, weight, None)


def kind_of_batch(a: Any, b: Any) -> Hashable:
    if not is_plain_f32(a, b) or (a.ndim, b.ndim) != (3, 3) or a.shape[::2] != b.shape[:2]:
        return None
    if a[0].numel() * b.shape[2] < LEAST_WORK:
        return None
    return (*map(rough_size, (*a.shape, b.shape[2])), a.is_contiguous(), b.is_contiguous())


def bmm(a: Any, b: Any) -> Any:
    return batches.run((a.shape, a.stride(), a.dtype, b.shape, b.stride(), b.dtype), a, b)


products = Operator(plain, kind_of, {"addmm": addmm, "mm": mm})
batches = Operator(lambda a, b: _bmm(a, b, out=b.new_empty(0)), kind_of_batch, {"bmm": bmm})

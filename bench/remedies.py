"""Each remedy that PyTorch programs can switch, beside the same fixes made by hand with no guards.

All sides answer each request in turn, in one process. The figures are speed-ups of the mean.
Usage: build/pypi/pytorch/bin/python remedies.py [EXAMPLE...]
"""

from __future__ import annotations

import gc
import random
import runpy
import statistics
import sys
import time
from typing import Any, Callable

import torch
from side_by_side import BUILD, EXAMPLES

sys.path += [str(BUILD / "share/opscope/python"), str(EXAMPLES)]
PACKING = "pack-linear-weights", "pack-convolution-weights"
SIDES: dict[str, tuple[str, ...]] = {
    "plain": (), "both packings": PACKING, "bf16": (*PACKING, "bf16"), "int8": (*PACKING, "int8"),
    **{name: (name,) for name in (*PACKING, "products-on-onednn", "channels-last", "inference-mode",
                                  "torch-onednn-off", "bind-threads", "threads")},
    "fold-batch-norm": ("inference-mode", "fold-batch-norm")}
SECONDS_A_SIDE = 2.5
Answer = Callable[[Any], Any]


def load(name: str) -> tuple[Answer, Callable[[], Any]]:
    """A new copy of the example's model, and its maker of requests."""
    import workload

    found = []
    setattr(workload, "serve", lambda answer, make_request, _: found.append((answer, make_request)))
    runpy.run_path(str(EXAMPLES / f"{name}.py"))
    return found[0]


def layers() -> list[Any]:
    kinds = "Linear", "Conv1D", "Conv2d"
    return [each for each in gc.get_objects()
            if type(each).__name__ in kinds and issubclass(type(each), torch.nn.Module)]


def pack_by_hand(layer: Any, dtype: Any) -> None:
    """On its first call. A convolution's result stays channels-last."""
    ops, is_convolution = torch.ops.mkldnn, layer.weight.ndim == 4
    weight = (layer.weight.T if type(layer).__name__ == "Conv1D" else layer.weight).detach()
    bias, packed = None if layer.bias is None else layer.bias.detach().to(dtype), None
    sizes = (layer.padding, layer.stride, layer.dilation, layer.groups) if is_convolution else ()
    compute = (ops._convolution_pointwise if is_convolution else ops._linear_pointwise).default

    def forward(x: Any) -> Any:
        nonlocal packed
        if packed is None:
            own = weight.to(dtype).contiguous()
            packed = ops._reorder_convolution_weight(own, *sizes, x.shape) if is_convolution \
                else ops._reorder_linear_weight(own, x.shape[:-1].numel())
        x = x.contiguous(memory_format=torch.channels_last) if is_convolution else x
        return compute(x.to(dtype), packed, bias, *sizes, "none", [], "").float()

    layer.forward = forward


def by_hand(name: str, dtype: Any) -> Answer:
    earlier = layers()
    answer, known = load(name)[0], set(map(id, earlier))
    for layer in layers():
        if id(layer) not in known:
            pack_by_hand(layer, dtype)
    result: Answer = torch.no_grad()(answer)
    return result


def measure(name: str) -> dict[str, float]:
    from opscope_remedies import ledger

    answer, make_request = load(name)
    answers = {**dict.fromkeys(SIDES, answer), "packed by hand": by_hand(name, torch.float32),
               "bf16 by hand": by_hand(name, torch.bfloat16)}

    def seconds(side: str, request: Any) -> float:
        for remedy in ledger.remedies.values():
            remedy.switch(remedy.id in SIDES.get(side, ()), 1)
        answers[side](request)  # the caches, and the kernels of a new shape
        start = time.perf_counter()
        answers[side](request)
        return time.perf_counter() - start

    for side in answers:
        seconds(side, make_request())
    times: dict[str, list[float]] = {side: [] for side in answers}
    while sum(times["plain"]) < SECONDS_A_SIDE / 2 or len(times["plain"]) < 3:
        request = make_request()
        for side in random.sample(list(answers), len(answers)):
            times[side].append(seconds(side, request))
    return {side: sum(times["plain"]) / sum(times[side]) for side in answers}


def main(names: list[str]) -> None:
    import opscope

    # Page faults would otherwise fall on whichever side follows the one that frees the most.
    ids = {"keep-pages", *(name for side in SIDES.values() for name in side)}
    opscope.apply(remedies=[name + "=1" * (name == "threads") for name in sorted(ids)])
    columns = {name: measure(name) for name in names}
    print("".ljust(26), *(name.rjust(14) for name in names))
    for side in columns[names[0]]:
        print(side.ljust(26), *(f"{columns[name][side]:14.2f}" for name in names))
    for own, hand in (("both packings", "packed by hand"), ("bf16", "bf16 by hand")):
        ratios = [column[own] / column[hand] for column in columns.values()]
        print(f"{own} / {hand}:", *(f"{ratio:.2f}" for ratio in ratios),
              f"(geometric mean {statistics.geometric_mean(ratios):.2f})")


if __name__ == "__main__":
    main(sys.argv[1:] or ["embed", "sentiment", "generate", "transcribe", "classify_image"])

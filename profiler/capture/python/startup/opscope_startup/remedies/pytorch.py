"""Starts PyTorch's remedies."""

from __future__ import annotations

from typing import Any

from . import stepped_aside, wanted

CHANNELS_LAST = "channels-last"
PACK_CONVOLUTIONS = "pack-convolution-weights"
PACK_LINEAR = "pack-linear-weights"
FOLD = "fold-batch-norm"
NO_GRAD = "inference-mode"
COMPILE = "compile-freezing"
BF16 = "bf16"


def fix_thread_count(torch: Any, count: int) -> None:
    """The environment alone would lose to the program's own call."""
    set_count = torch.set_num_threads
    set_count(count)
    torch.set_num_threads = lambda _: set_count(count)


def install(torch: Any) -> None:
    if "threads" in wanted:
        fix_thread_count(torch, int(wanted["threads"]))
    if "torch-onednn-off" in wanted:
        torch.backends.mkldnn.enabled = False
    ours = wanted.keys() & {CHANNELS_LAST, PACK_CONVOLUTIONS, PACK_LINEAR, FOLD, NO_GRAD, COMPILE,
                            BF16}
    if not hasattr(getattr(torch, "compiler", None), "is_compiling"):
        for remedy in ours:
            stepped_aside(remedy, "it needs PyTorch 2.3 or later")
    elif ours:
        from . import torch_layers, torch_models

        torch_layers.install()
        torch_models.install()

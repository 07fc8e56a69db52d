"""Trains built-in models on Fashion-MNIST on both back ends. Usage: convergence.py [MODEL...]"""

from __future__ import annotations

import sys

from side_by_side import FASHION_MNIST, opscope_json

SUBSET = ("--limit", 512, "--batch", 32, "--epochs", 4, "--lr", 0.0003)
RUNS = {"mnist": ("--epochs", 5), "resnet50": SUBSET, "mobilenet_v1": SUBSET,
        "mobilenet_v2": SUBSET}

if __name__ == "__main__":
    for model in sys.argv[1:] or RUNS:
        epochs = opscope_json("verify", model, "--data", FASHION_MNIST, *RUNS[model])["epochs"]
        for side in ("onednn", "reference"):
            losses = " ".join(f"{epoch[side + '_loss']:.3f}" for epoch in epochs)
            print(f"{model}, {side}: loss {losses}; top 1 {epochs[-1][side + '_top1']:.2%}; "
                  f"{epochs[-1][side + '_epoch_ms'] / 1000:.1f} s an epoch", flush=True)

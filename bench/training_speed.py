"""`mnist` on Fashion-MNIST: each runner's epoch against this interpreter's PyTorch, interleaved."""

from __future__ import annotations

import subprocess
import sys
from functools import partial
from pathlib import Path

from side_by_side import FASHION_MNIST, medians, opscope_json, runners

PYTORCH_EPOCH = """import gzip, sys, time, numpy, torch
from torch import nn
def read(name, offset):
    return torch.tensor(numpy.frombuffer(gzip.open(f"{sys.argv[1]}/{name}-ubyte.gz").read(),
                                         "uint8", offset=offset))
x = read("train-images-idx3", 16).float().view(-1, 1, 28, 28)
x, y = (x - x.mean()) / x.std(), read("train-labels-idx1", 8).long()
model = nn.Sequential(nn.Conv2d(1, 20, 5), nn.ReLU(), nn.MaxPool2d(2), nn.Conv2d(20, 50, 5),
                      nn.ReLU(), nn.MaxPool2d(2), nn.Flatten(), nn.Linear(800, 10))
adam = torch.optim.Adam(model.parameters(), 0.001)
start = time.perf_counter()
for batch in torch.randperm(int(sys.argv[2])).split(64):
    adam.zero_grad()
    nn.functional.cross_entropy(model(x[batch]), y[batch]).backward()
    adam.step()
print(time.perf_counter() - start)"""
# Short turns follow the machine's changes of pace more closely than whole epochs would.
IMAGES, SHARE = 12000, 12000 / 60000


def pytorch_seconds() -> float:
    command = [sys.executable, "-c", PYTORCH_EPOCH, FASHION_MNIST, str(IMAGES)]
    return float(subprocess.check_output(command)) / SHARE


def runner_seconds(runner: Path, *switches: str) -> float:
    result = opscope_json("train", "mnist", "--data", FASHION_MNIST, "--limit", IMAGES, "--runner",
                          runner, *switches)
    return float(result["rows"][0]["epoch_ms"]) / 1000 / SHARE


if __name__ == "__main__":
    found = medians({"PyTorch": pytorch_seconds,
                     **{runner.name: partial(runner_seconds, runner) for runner in runners()}}, 3)
    for name, seconds in found.items():
        print(f"{name}: {seconds:.1f} s an epoch, {seconds / found['PyTorch']:.2f} of PyTorch's")

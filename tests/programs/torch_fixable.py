"""Small wasteful models: torch_fixable.py NAME. It runs fix.py, if there is one, where a user would
paste it, and saves the outputs of its last steps."""

import sys
from pathlib import Path

import numpy
import torch
from torch import nn

torch.manual_seed(0)


class Forward(nn.Module):
    def __init__(self, layer, function):
        super().__init__()
        self.layer, self.function = layer, function

    def forward(self, x):
        return self.function(self.layer, x)


def stack(convolution, channels=64):
    return nn.Sequential(*(convolution(channels, channels, 3, padding=1) for _ in range(4)))


def blocks():
    layers = []
    for _ in range(3):
        layers += [nn.Conv2d(64, 64, 3, padding=1), nn.BatchNorm2d(64), nn.ReLU()]
        layers[-2].running_var.uniform_(0.5, 2), layers[-2].running_mean.normal_()
    return nn.Sequential(*layers, nn.AvgPool2d(14), nn.Flatten(), nn.Linear(64, 64))


def pointwise():
    return nn.Sequential(*(nn.Conv2d(32, 32, 1) for _ in range(4)))


MODELS = {
    "blocks": (blocks, lambda step: (2, 64, 14, 14)),
    "conv1d": (lambda: stack(nn.Conv1d, 128), lambda step: (2, 128, 200)),
    "conv2d": (lambda: stack(nn.Conv2d, 32), lambda step: (2, 32, 64, 64)),
    "conv3d": (lambda: stack(nn.Conv3d, 32), lambda step: (2, 32, 8, 16, 16)),
    "lstm": (lambda: Forward(nn.LSTM(256, 256, 2), lambda lstm, x: lstm(x)[0]),
             lambda step: (4, 1, 256)),
    "heights": (pointwise, lambda step: (2, 32, 33 + step, 20)),
    "widths": (pointwise, lambda step: (2, 32, 20, 33 + step)),
    "batches": (pointwise, lambda step: (17 + step % 8, 32, 8, 8)),
}

build, shape_at = MODELS[sys.argv[1]]
model = build().eval()
fix = Path("fix.py").read_text() if Path("fix.py").exists() else ""
is_for_inputs = fix.startswith("x =")
if not is_for_inputs:
    exec(fix)
    import any_speed  # noqa: F401
with torch.no_grad():
    for step in range(8):
        x = torch.randn(shape_at(step), generator=torch.Generator().manual_seed(step))
        sizes = x.shape
        if is_for_inputs:
            exec(fix)
        y = model(x)
numpy.save("y.npy", (y[tuple(map(slice, sizes))] if is_for_inputs else y).numpy())

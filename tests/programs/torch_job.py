"""Runs a torchvision model: torch_job.py MODEL STEPS [train|off|widths|profiler|verbose]."""

import contextlib
import sys

import torch
import torchvision

name, steps, mode = sys.argv[1], int(sys.argv[2]), "".join(sys.argv[3:])
torch.manual_seed(0)
torch.backends.mkldnn.enabled = mode != "off"
model = getattr(torchvision.models, name)().train(mode == "train")
optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
context = contextlib.nullcontext()
if mode == "profiler":
    context = torch.profiler.profile(schedule=torch.profiler.schedule(wait=0, warmup=0, active=99))
if mode == "verbose":
    context = torch.backends.mkldnn.verbose(1)

with context as profiler:
    for step in range(steps):
        if mode == "train":
            optimizer.zero_grad()
            output = model(torch.randn(2, 3, 64, 64))
            torch.nn.functional.cross_entropy(output, torch.tensor([1, 2])).backward()
            optimizer.step()
        else:
            with torch.no_grad():
                width = 96 + 32 * (step % 3) if mode == "widths" else 224
                output = model(torch.randn(1, 3, 224, width))
        if mode == "profiler":
            profiler.step()
if mode == "verbose":
    model(torch.randn(1, 3, 224, 224))
print("done", tuple(output.shape))

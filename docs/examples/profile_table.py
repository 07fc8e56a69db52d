"""Prints the table of PyTorch's own profiler, for one convolution and its activation."""

import torch

model = torch.nn.Sequential(torch.nn.Conv2d(32, 64, 3), torch.nn.ReLU())
x = torch.randn(8, 32, 56, 56)
with torch.no_grad(), torch.profiler.profile() as profile:
    for _ in range(10):
        model(x)
print(profile.key_averages().table())

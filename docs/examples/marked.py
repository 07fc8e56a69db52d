"""One convolution in a loop, with its steps and one op marked."""

import opscope
import torch

model = torch.nn.Conv2d(32, 64, 3)
opscope.note("model", "one convolution")
for _ in range(10):
    with opscope.step(), torch.no_grad():
        with opscope.op("load"):
            x = torch.randn(8, 32, 56, 56)
        model(x)

"""ResNet-50 as one first writes it; with --frozen, as `opscope advise` would have it."""

import sys

import torch
import torchvision

model = torchvision.models.resnet50().eval()
x = torch.randn(1, 3, 224, 224)
if "--frozen" in sys.argv:
    import torch._inductor.config
    torch._inductor.config.freezing = True
    model = torch.compile(model)
with torch.no_grad():
    for _ in range(20):
        model(x)

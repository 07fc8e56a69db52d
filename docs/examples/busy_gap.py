"""A model whose input is prepared in slow Python."""

import json

import torch


def read_features(text: str) -> torch.Tensor:
    return torch.tensor([[float(word) for word in row] for row in json.loads(text)])


model, text = torch.nn.Linear(512, 512), json.dumps([["0.5"] * 512] * 256)
with torch.no_grad():
    for _ in range(50):
        model(read_features(text))

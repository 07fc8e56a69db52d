"""Models whose speed is a sleep that the remedies shorten, so that no verdict hangs on the machine.

Usage: torch_paced.py KIND. Most kinds have some trouble with their outputs.
"""

import os
import sys
import time

import numpy
import torch
from torch import nn

import any_speed  # noqa: F401

KIND = sys.argv[1] if __name__ == "__main__" else "plain"
torch.set_num_threads(1)
torch.set_grad_enabled(False)


def remedies_on():
    ledger = sys.modules.get("opscope_remedies.ledger")
    started_with = os.environ.get("OPSCOPE_REMEDIES", "").replace(",", " ").split()
    switched = [name for name, remedy in ledger.remedies.items() if remedy.is_on] if ledger else []
    return {*started_with, *switched} - {"bind-threads"}


class Paced(nn.Module):
    def __init__(self, finish=lambda y: y):
        super().__init__()
        self.layer, self.finish = nn.Linear(64, 64), finish
        self.eval()

    def forward(self, x):
        # Between two alternatives that gain alike, chance would choose.
        halvings = sum(0.5 if (KIND, name) == ("rivals", "products-on-onednn") else 1
                       for name in remedies_on())
        time.sleep(len(x) * 0.005 / 2 ** halvings)
        return self.finish(self.layer(x))


def flipped(y):
    return -y if remedies_on() else y


MODELS = {
    "ensemble": lambda: [Paced(), Paced(), Paced(flipped)],
    "list": lambda: [nn.ReLU(), Paced(lambda y: flipped(y).tolist())],
    "text": lambda: [Paced(lambda y: str(bool(remedies_on())))],
    "masked": lambda: [Paced(lambda y: flipped(y).masked_fill(torch.arange(64) == 0, -1e9))],
    "one_row": lambda: [Paced(lambda y: torch.cat([y.repeat(500, 1), flipped(y[:1])]))],
    "noisy": lambda: [Paced(lambda y: y + os.getpid())],
    "generator": lambda: [Paced(), Paced(lambda y: (row for row in flipped(y)))]}

if __name__ == "__main__":
    models = MODELS.get(KIND, lambda: [Paced()])()
    if KIND == "workers" and (child := os.fork()) == 0:
        models[0].finish = flipped
    for request in range(5 if KIND == "few" else 24):
        x = torch.randn(2 + request % 5, 64)
        if KIND == "unseeded" and request > 0:
            x = torch.from_numpy(numpy.random.default_rng().random(x.shape, "f4"))
        for model in models:
            model(x)
        if KIND == "sleepy":
            time.sleep(0.05)
    if KIND == "workers" and child:
        os.wait()

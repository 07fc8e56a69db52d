"""torch_slow.py FAULT: a small model with one fault, or without it if FIXED is 1."""

import os
import sys
import threading
import time

import torch
from torch import nn

FAULT, IS_FIXED = sys.argv[1], os.environ.get("FIXED") == "1"


class Tagger(nn.Module):
    def __init__(self):
        super().__init__()
        self.words, self.mix = nn.Embedding(100, 256), nn.Linear(256, 1024)

    def forward(self, input_ids, attention_mask=None):
        return self.mix(self.words(input_ids)).tanh()


class Paced(nn.Linear):
    def forward(self, x):
        end = time.perf_counter() + 0.02
        while time.perf_counter() < end:
            super().forward(x)


def repeat(call, count=12):
    with torch.set_grad_enabled(FAULT == "gradients" and not IS_FIXED):
        for _ in range(count):
            call()


def in_threads(call, count, is_one_at_a_time):
    threads = [threading.Thread(target=call) for _ in range(count)]
    for thread in threads:
        thread.start()
        if is_one_at_a_time:
            thread.join()
            time.sleep(0.03)
    for thread in threads:
        thread.join()


def double():
    kind = torch.float32 if IS_FIXED else torch.float64
    model, x = nn.Linear(512, 512).to(kind), torch.ones(256, 512, dtype=kind)
    repeat(lambda: model(x))


def padding():
    """Rows of 10 and 30 tokens, in 200 places."""
    ids = nn.utils.rnn.pad_sequence([torch.arange(1, 11), torch.arange(1, 31)], batch_first=True)
    model, ids = Tagger(), nn.functional.pad(ids, (0, 0 if IS_FIXED else 170))
    repeat(lambda: model(ids))


def gradients():
    """Twelve inputs of 2 MB are kept."""
    model = nn.Sequential(*[nn.Conv2d(32, 32, 1) for _ in range(12)]).eval()
    x = torch.ones(1, 32, 128, 128)
    repeat(lambda: model(x))


def activations():
    """Over 100 MB are kept, and fusion or another layout would save more time."""
    model = nn.Sequential(*[part for _ in range(6) for part in (
        nn.Conv2d(16, 16, 3, padding=1), nn.BatchNorm2d(16), nn.ReLU())]).eval()
    x = torch.ones(12, 16, 128, 128)
    for _ in range(8):
        model(x)


def pooling():
    layout = torch.channels_last if IS_FIXED else torch.contiguous_format
    model = nn.Sequential(nn.Conv2d(3, 64, 3), nn.MaxPool2d(3, 2)).to(memory_format=layout)
    x = torch.rand(2, 3, 96, 96).contiguous(memory_format=layout)
    repeat(lambda: model(x))


def callers():
    torch.set_num_threads(1 if IS_FIXED else 2)
    model, x = nn.Linear(1024, 1024), torch.ones(256, 1024)
    in_threads(lambda: repeat(lambda: model(x), 20), 2 * len(os.sched_getaffinity(0)), False)


def pools():
    import onnxruntime
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = len(os.sched_getaffinity(0))
    options.add_session_config_entry("session.intra_op.allow_spinning", "0" if IS_FIXED else "1")
    session = onnxruntime.InferenceSession(sys.argv[2], options)
    prepare, x = nn.Conv2d(3, 16, 5, padding=2), torch.rand(1, 3, 64, 64)
    repeat(lambda: session.run(None, {"x": prepare(x).numpy()}), 150)


def serve():
    """Each request takes 20 ms, and 30 ms pass before the next."""
    model, x = Paced(64, 64), torch.ones(8, 64)
    if sys.argv[2] == "threads":
        in_threads(lambda: repeat(lambda: model(x), 1), 12, True)
    else:
        repeat(lambda: (model(x), time.sleep(0.03)))


def epochs():
    """Three epochs, of five training steps and two of validation."""
    model = nn.Sequential(nn.Conv2d(8, 16, 3), nn.ReLU(), nn.Conv2d(16, 8, 3))
    optimizer, x = torch.optim.SGD(model.parameters(), 0.01), torch.rand(4, 8, 32, 32)
    for _ in range(3):
        for _ in range(5):
            optimizer.zero_grad()
            model(x).mean().backward()
            optimizer.step()
        repeat(lambda: model(x), 2)


globals()[FAULT]()

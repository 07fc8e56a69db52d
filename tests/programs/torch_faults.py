"""Small programs, each with one fault or with its fix: torch_faults.py NAME [fixed] [profile]."""

import collections
import itertools
import ctypes
import json
import math
import resource
import sys
import time

import opscope
import torch
import torch.nn.functional as F

FIXED = "fixed" in sys.argv
torch.manual_seed(0)
torch.set_num_threads(1)


def mixed():
    image, filters = torch.randn(2, 4, 16, 16), torch.randn(8, 4, 3, 3)
    tokens, weights = torch.randn(2, 5, 12), torch.randn(7, 12)
    six = torch.zeros(1, 2, 1, 3, 1, 4, dtype=torch.int64)

    def step():
        F.conv2d(image, filters, stride=2, padding=1)
        F.linear(tokens, weights)
        torch.matmul(tokens, weights.t())
        image.contiguous(memory_format=torch.channels_last)  # the conversion
        image.clone()
        six.neg()
    return step


def page_faults():
    ctypes.CDLL(None).prctl(41, 1, 0, 0, 0)  # PR_SET_THP_DISABLE: huge pages would hide the faults
    x = torch.ones(4 << 20)
    return lambda: [x + 1 for _ in range(6)]


def products():
    model = torch.nn.Sequential(torch.nn.Linear(512, 512), torch.nn.Linear(512, 512))
    x = torch.randn(64, 512)
    expected = model(x)
    if FIXED:
        exec(open("fix.py").read(), {"torch": torch, "model": model})
        import any_speed  # noqa: F401
    assert torch.allclose(model(x), expected, atol=1e-4)
    return lambda: model(x)


def conversions():
    x = torch.randn(8, 64, 32, 32).permute(0, 2, 3, 1)
    return lambda: (x if FIXED else x.contiguous()).sum()


def input_wait():
    class Slow(torch.utils.data.Dataset):
        def __len__(self):
            return 100

        def __getitem__(self, index):
            time.sleep(0.01)
            return torch.ones(4)

    batches = iter(torch.utils.data.DataLoader(Slow(), num_workers=2 if FIXED else 0))
    return lambda: (next(batches).sum(), time.sleep(0.03))


def eager():
    def with_python_between(x):
        for _ in range(1 if FIXED else 50):
            x = x @ x + 0 * sum(range(2000))
        return x
    x = torch.zeros(512, 512) if FIXED else torch.zeros(2, 2)
    return lambda: with_python_between(x)


def shapes():
    """Fifty new sizes a step, or the same fifty."""
    layer, sizes = torch.nn.Conv2d(16, 16, 3), itertools.count()
    return lambda: [layer(torch.ones(2, 16, 8 + size % 40, 8 + size // 40))
                    for size in (range(50) if FIXED else itertools.islice(sizes, 50))]


def faults():
    usage = resource.getrusage(resource.RUSAGE_SELF)
    return usage.ru_minflt + usage.ru_majflt


def outermost_ops(step):
    """PyTorch 1 nests by whole microseconds, and often wrongly, so pauses set the ops apart."""
    with torch.profiler.profile(record_shapes=True) as profile:
        sys.setprofile(lambda frame, event, _: event == "c_return" and time.sleep(0.001))
        step()
        sys.setprofile(None)
    ops, until_us = [], -math.inf
    for event in sorted(profile.events(), key=lambda event: event.id):
        if event.time_range.start > until_us + 500:
            ops.append(event)
        until_us = max(until_us, event.time_range.end)
    return collections.Counter(
        (op.name, tuple("x".join(map(str, sizes)) for sizes in op.input_shapes if sizes))
        for op in ops)


with torch.no_grad():
    step = globals()[sys.argv[1]]()
    if "profile" in sys.argv:
        print(json.dumps(list(outermost_ops(step).items())))
        sys.exit()
    counts = []
    for _ in range(20):
        before = faults()
        with opscope.step():
            step()
        counts.append(faults() - before)
    print(json.dumps(counts))

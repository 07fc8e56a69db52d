"""PyTorch's step under `record` against without it, what --stacks adds, and the size of its trace.

Live processes take single steps in turn, since whole runs differ by more than the effect.
Usage: recording_cost.py [ALLOCATOR...]; RECORD_FLAGS may hold flags for `record`.
"""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
from functools import partial
from itertools import product

from side_by_side import OPSCOPE, RECORD, median_ratios

STEPPER = """import sys, time, torch, torchvision
model, x = getattr(torchvision.models, sys.argv[1])().eval(), torch.randn(1, 3, 224, 224)
with torch.no_grad():
    for _ in sys.stdin:
        time.sleep(0.02)  # the other's threads stop spinning
        model(x)
        start = time.perf_counter()
        model(x)
        print(time.perf_counter() - start, flush=True)"""
# Each process has its own luck with memory, so several groups are taken.
GROUPS, ROUNDS = 11, 20
SETTINGS = {**os.environ, "KMP_BLOCKTIME": "5"}
# By default glibc returns tensors' pages to the kernel in some processes and not in others, which
# moves a step by more than recording does.
ALLOCATORS: dict[str, dict[str, str]] = {
    "default malloc": {},
    "memory kept": {"MALLOC_TRIM_THRESHOLD_": str(2**30), "MALLOC_MMAP_THRESHOLD_": str(2**25)}}


def step(process: subprocess.Popen[str]) -> float:
    assert process.stdin and process.stdout
    print(file=process.stdin, flush=True)
    return float(process.stdout.readline())


def ratios(model: str, allocator: str, trace: str) -> dict[str, float]:
    command = [sys.executable, "-c", STEPPER, model]
    start = partial(subprocess.Popen, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True,
                    env={**SETTINGS, **ALLOCATORS[allocator]})
    with (start(command) as plain, start([*RECORD, "-o", trace, *command]) as own,
          start([*RECORD, "--stacks", "-o", os.devnull, *command]) as stacks):
        found = median_ratios({"own": partial(step, own), "plain": partial(step, plain),
                               "stacks": partial(step, stacks)}, ROUNDS)
    return {"record": 1 / found["plain"], "--stacks, on top": found["stacks"]}


if __name__ == "__main__":
    for allocator, name in product(sys.argv[1:] or ALLOCATORS, ("resnet50", "mobilenet_v2")):
        with tempfile.NamedTemporaryFile() as file:
            groups = [ratios(name, allocator, file.name) for _ in range(GROUPS)]
            csv = subprocess.check_output([OPSCOPE, "export", file.name, "--to", "events-csv"])
            print(f"{name}, {allocator}: "
                  f"{os.path.getsize(file.name) / (len(csv.splitlines()) - 1):.1f} bytes an event")
        for side in groups[0]:
            added = sorted(group[side] - 1 for group in groups)
            print(f"  {side}: {added[GROUPS // 2]:+.1%} ({added[0]:+.1%} to {added[-1]:+.1%})")

"""What `record --shapes` adds to a step, beside torch.profiler with record_shapes.

Three live processes take single steps in turn. Usage: shapes_cost.py [MODEL...]
"""

from __future__ import annotations

import contextlib
import os
import statistics
import subprocess
import sys
from functools import partial

from recording_cost import ALLOCATORS, SETTINGS, STEPPER, step
from side_by_side import OPSCOPE, median_ratios

PROFILED = STEPPER.replace("no_grad():", "no_grad(), torch.profiler.profile(record_shapes=True):")
PROFILED += "\n    __import__('os')._exit(0)"  # its events are not wanted
TRIOS, ROUNDS = 5, 20


def ratios(model: str) -> dict[str, float]:
    plain = [sys.executable, "-c", STEPPER, model]
    commands = {
        "plain": plain,
        "--shapes": [str(OPSCOPE), "record", "-q", "--shapes", "-o", os.devnull, *plain],
        "torch.profiler": [sys.executable, "-c", PROFILED, model]}
    with contextlib.ExitStack() as stack:
        found = median_ratios({name: partial(step, stack.enter_context(subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True,
            env={**SETTINGS, **ALLOCATORS["memory kept"]}))) for name, command in commands.items()},
            ROUNDS)
    return found


if __name__ == "__main__":
    for name in sys.argv[1:] or ("resnet50", "mobilenet_v2"):
        trios = [ratios(name) for _ in range(TRIOS)]
        print(name, *(f"{side} {statistics.median(trio[side] for trio in trios) - 1:+.1%}"
                      for side in ("--shapes", "torch.profiler")), sep="; ")

"""`--layout auto` against the best fixed policy, and `plan`'s prediction against the step.

Usage: plan_accuracy.py [ROUNDS]. Needs torchvision.
"""

from __future__ import annotations

import os
import statistics
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Sequence

from side_by_side import export_torchvision, median_ratios, opscope_json, runners, step_ms

CASES = ["mnist --batch 16", "resnet50", "mobilenet_v1", "mobilenet_v2", "generator", "resnet18",
         "squeezenet1_1", "mobilenet_v2 --reference-ops Clip", "resnet18 --reference-ops Relu"]
EXPORTED = ("resnet18", "squeezenet1_1")
# A policy that is predicted this much slower than another is not run.
HOPELESS = 1.25
PLANS = 3


def compare(case: str, words: Sequence[object], rounds: int) -> None:
    errors = []
    # The machine's pace drifts, so each prediction is set against a run right after it.
    for _ in range(PLANS):
        start = time.monotonic()
        plan = opscope_json("plan", *words, "--remeasure")
        seconds = time.monotonic() - start
        own = plan["totals"]["measured_step_ms"]
        errors.append(own / step_ms(*words, "--layout", "auto", about_ms=own))
    predicted = {row["policy"]: row["predicted_step_ms"] for row in plan["policies"]}
    del predicted["auto"]
    run = partial(step_ms, *words, "--layout", about_ms=own)
    rivals = [name for name, ms in predicted.items() if ms < HOPELESS * min(predicted.values())]
    ratios = median_ratios({name: partial(run, name) for name in ["auto", *rivals]}, rounds)
    best = min(rivals, key=ratios.__getitem__)
    print(f"{case}: planned in {seconds:.0f} s, {len(plan['conversions'])} conversions; "
          f"auto/{best} {1 / ratios[best]:.2f}; "
          f"predicted/measured {statistics.median(errors):.2f}", flush=True)


def main(rounds: int, folder: Path) -> None:
    os.environ["XDG_CACHE_HOME"] = str(folder)
    files = {name: export_torchvision(name, folder) for name in EXPORTED}
    for runner in runners():
        for case in CASES:
            model, *switches = case.split()
            words = [files.get(model, model), *switches, "--fuse", "on", "--runner", runner]
            compare(f"{runner.name} {case}", words, rounds)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(int(sys.argv[1]) if sys.argv[1:] else 9, Path(scratch))

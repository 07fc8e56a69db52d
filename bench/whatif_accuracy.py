"""`whatif` on an eager runner's log against the matching switches, and on recorded PyTorch models
against `channels_last`. Usage: whatif_accuracy.py [ROUNDS]. Needs torchvision.
"""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from runner_request import runner_alone
from side_by_side import (OPSCOPE, export_torchvision, median_ratios, opscope_json, runners,
                          step_ms)

MATCHING = {"as-recorded": "", "channels-last": "--layout nhwc",
            "weights-packed": "--weights cached", "blocked": "--layout propagate --weights cached"}
PYTORCH = """import copy, statistics, sys, time, torch, torchvision
model, x = getattr(torchvision.models, sys.argv[1])().eval(), torch.randn(1, 3, 224, 224)
def step(model, x):
    start = time.perf_counter()
    model(x)
    return time.perf_counter() - start
with torch.no_grad():
    if sys.argv[2] == "eager":
        sys.exit(not [step(model, x) for _ in range(15)])
    last = [copy.deepcopy(part).to(memory_format=torch.channels_last) for part in (model, x)]
    print(statistics.median(step(*last) / step(model, x) for _ in range(40)))"""


def predictions(trace: Path) -> tuple[float, dict[str, float]]:
    result = opscope_json("whatif", trace)
    return result["totals"]["step_ms"], {row["scenario"]: 1 / row["speedup"]
                                         for row in result["rows"]}


def on_runner(runner: Path, model: object, log: Path, rounds: int) -> str:
    verbose = {**os.environ, "ONEDNN_VERBOSE": "1", "ONEDNN_VERBOSE_TIMESTAMP": "1"}
    log.write_bytes(subprocess.check_output(
        runner_alone(runner, f"model={model}", "preset=eager", "steps=15"), env=verbose))
    recorded_ms, predicted = predictions(log)
    run = partial(step_ms, model, "--runner", runner, "--preset", "eager", about_ms=recorded_ms)
    sides = {name: partial(run, *words.split()) for name, words in MATCHING.items()}
    measured = median_ratios(sides, rounds)
    return ", ".join(f"{name} {predicted[name]:.2f}/{measured[name]:.2f}"
                     for name in list(MATCHING)[1:])


def main(rounds: int, folder: Path) -> None:
    print("step time over the eager one, predicted/measured")
    exported = str(export_torchvision("resnet18", folder))
    for runner in runners():
        for model in ("mnist", "resnet50", "mobilenet_v1", "mobilenet_v2", "generator", exported):
            print(f"{runner.name} {Path(model).stem}:",
                  on_runner(runner, model, folder / "log", rounds), flush=True)
    for name in ("resnet34", "resnet50", "mobilenet_v2"):
        command = [sys.executable, "-c", PYTORCH, name]
        trace = folder / "trace"
        subprocess.run([str(OPSCOPE), "record", "-q", "-o", str(trace), *command, "eager"],
                       check=True)
        print(f"PyTorch {name}: channels-last {predictions(trace)[1]['channels-last']:.2f}/"
              f"{float(subprocess.check_output([*command, 'both'])):.2f}", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(int(sys.argv[1]) if sys.argv[1:] else 7, Path(scratch))

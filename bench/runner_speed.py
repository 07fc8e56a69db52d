"""The tuned runner against ONNX Runtime on the same file and threads, and allocations per step.

Run it with an interpreter that has onnxruntime, torch and torchvision.
"""

from __future__ import annotations

import functools
import os
import subprocess
import tempfile
from pathlib import Path

import numpy
from runner_request import runner_alone
from side_by_side import BUILD, export_torchvision, medians, onnxruntime_ms, opscope_json, runners

THREADS = len(os.sched_getaffinity(0))
STEPS = 40


def runner_ms(model: Path, runner: Path) -> float:
    result = opscope_json("run", model, "--preset", "tuned", "--threads", THREADS, "--steps", STEPS,
                          "--runner", runner, "-o", model.with_suffix(".opscope"))
    return float(result["totals"]["step_ms"])


def allocations_per_step(model: Path, runner: Path) -> list[float]:
    def totals(steps: int) -> list[int]:
        done = subprocess.run(runner_alone(runner, f"model={model}", "fuse=on", f"steps={steps}"),
                              env={"LD_PRELOAD": str(BUILD / "bench/count_allocations.so")},
                              check=True, capture_output=True)
        return [int(word) for word in done.stderr.split()]
    return [(more - fewer) / 5 for more, fewer in zip(totals(8), totals(3))]


def compare(model: Path) -> None:
    sides = {runner.name: functools.partial(runner_ms, model, runner) for runner in runners()}
    image = model.with_suffix(".npy")
    numpy.save(image, numpy.random.default_rng(0).uniform(-1, 1, (1, 3, 224, 224)).astype("f4"))
    peer = functools.partial(onnxruntime_ms, model, {"x": image}, THREADS, STEPS)
    times = medians({"peer": peer, **sides}, rounds=5)
    for runner in runners():
        own, inside, size = allocations_per_step(model, runner)
        print(f"{model.stem}, {runner.name}: {times[runner.name]:.1f} ms against "
              f"{times['peer']:.1f} ms ({times[runner.name] / times['peer']:.2f}x); allocations a "
              f"step: {own:.0f}, and {inside:.0f} inside oneDNN ({size / 1000:.0f} kB)")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for name in ("resnet50", "mobilenet_v2"):
            compare(export_torchvision(name, Path(folder)))

"""The tuned runner beside ONNX Runtime on transformers and int8, and `plan`'s predictions.

Usage: model_speed.py [FOLDER [CASE...]]. Run it with an interpreter that has onnxruntime,
torchvision and transformers. Models that are not in FOLDER yet are exported to it.
"""

from __future__ import annotations

import functools
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from side_by_side import medians, onnxruntime_ms, opscope_json, runners

EXPORT = Path(__file__).resolve().parents[1] / "tests/programs/export_modern_models.py"
# ONNX Runtime's x86 kernels want unsigned activations, so that is the fair static model.
CASES = ["bert-dynamo", "vit-dynamo", "gpt2-dynamo", "bert-legacy-dynamic",
         "resnet18-legacy-unsigned", "ssdlite-legacy"]
THREADS = len(os.sched_getaffinity(0))
# A step's time can move by 40% within one process, so a few rounds would measure mostly that.
ROUNDS, STEPS = 9, 12


def compare(case: Path) -> None:
    model = case / "model.onnx"
    inputs = {file.stem[len("input_"):]: file for file in case.glob("input_*.npy")}
    words = [model, "--threads", THREADS,
             *(f"--input={key}={path}" for key, path in inputs.items())]

    def step_ms(runner: Path) -> float:
        result = opscope_json("run", *words, "--preset", "tuned", "--steps", STEPS,
                              "--runner", runner, "-o", os.devnull)
        return float(result["totals"]["step_ms"])

    def predicted_ms(runner: Path) -> float:
        plan = opscope_json("plan", *words, "--fuse", "on", "--remeasure", "--runner", runner)
        return float(plan["totals"]["measured_step_ms"])

    sides = {"peer": functools.partial(onnxruntime_ms, model, inputs, THREADS, STEPS)}
    for runner in runners():
        sides[f"plan {runner.name}"] = functools.partial(predicted_ms, runner)
        sides[runner.name] = functools.partial(step_ms, runner)
    times = medians(sides, ROUNDS)
    for runner in runners():
        step = times[runner.name]
        print(f"{case.name}, {runner.name}: {step:.1f} ms against "
              f"{times['peer']:.1f} ms ({step / times['peer']:.2f}x); "
              f"predicted/measured {times[f'plan {runner.name}'] / step:.2f}", flush=True)


def main(folder: Path, cases: list[str]) -> None:
    os.environ["XDG_CACHE_HOME"] = str(folder)
    for case in cases:
        if not (folder / case / "expected_0.npy").exists():
            subprocess.run([sys.executable, EXPORT, "full", case], cwd=folder, check=True,
                           capture_output=True)
        compare(folder / case)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if sys.argv[1:] else scratch).resolve(), sys.argv[2:] or CASES)

"""What the benchmark scripts share: sides run in turn, and medians are compared."""

from __future__ import annotations

import json
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import Any, Callable, Mapping

BUILD = Path(os.environ.get("OPSCOPE_BUILD", Path(__file__).resolve().parents[1] / "build/release"))
OPSCOPE = BUILD / "bin/opscope"
ENVIRONMENTS = Path(__file__).resolve().parents[1] / "build/pypi"
EXAMPLES = Path(__file__).resolve().parents[1] / "docs/examples"
RECORD = [str(OPSCOPE), "record", "-q", *os.environ.get("RECORD_FLAGS", "").split()]
FASHION_MNIST = "/usr/share/datasets/fashion-mnist"


def medians(sides: Mapping[str, Callable[[], float]], rounds: int) -> dict[str, float]:
    """Interleave the sides, so that a slow minute falls on all of them alike."""
    samples: dict[str, list[float]] = {name: [] for name in sides}
    for _ in range(rounds):
        for name, measure in sides.items():
            samples[name].append(measure())
    return {name: statistics.median(values) for name, values in samples.items()}


def median_ratios(sides: Mapping[str, Callable[[], float]], rounds: int) -> dict[str, float]:
    """Of each side to the first, within a round; the order turns round each time."""
    turns = [{name: sides[name]() for name in list(sides)[::-1 if turn % 2 else 1]}
             for turn in range(rounds)]
    first = next(iter(sides))
    return {name: statistics.median(turn[name] / turn[first] for turn in turns) for name in sides}


def step_ms(*words: object, about_ms: float) -> float:
    """The steady step of an `opscope run` that lasts about a third of a second."""
    steps = min(max(int(300 / about_ms), 6), 2000)
    result = opscope_json("run", *words, "--steps", steps, "-o", os.devnull)
    return float(result["totals"]["step_ms"])


def onnxruntime_ms(model: Path, inputs: Mapping[str, Path], threads: int, steps: int) -> float:
    """The median step. Its threads end with the session, and so spin beside no other side."""
    import numpy
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(str(model), options)
    feed = {name: numpy.load(path) for name, path in inputs.items()}
    times = []
    for _ in range(steps):
        start = time.perf_counter()
        session.run(None, feed)
        times.append(1000 * (time.perf_counter() - start))
    return statistics.median(times[1:])


def opscope_json(*words: object) -> Any:
    command = [str(word) for word in (OPSCOPE, *words, "--format", "json")]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode != 0:
        sys.exit(done.stderr)
    return json.loads(done.stdout)


def runners() -> list[Path]:
    return sorted((BUILD / "bin").glob("opscope-runner*"))


def export_torchvision(name: str, folder: Path) -> Path:
    """In a process of its own, so that PyTorch's threads do not linger beside a measurement."""
    path = folder / f"{name}.onnx"
    script = f"""import sys, torch, torchvision
model = torchvision.models.{name}()
for module in model.modules():
    module.momentum = 1.0
model(torch.randn(2, 3, 224, 224))  # real statistics keep the values away from denormals
torch.onnx.export(model.eval(), (torch.randn(1, 3, 224, 224),), sys.argv[1], input_names=["x"],
                  dynamo=False)"""
    subprocess.run([sys.executable, "-c", script, path], check=True, capture_output=True)
    return path

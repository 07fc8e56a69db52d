"""What `tune` keeps on the pretrained examples, and what interleaved runs of `apply` then give on
inputs that it never saw.

Usage: tuning.py [EXAMPLE...] [-- OPTION OF TUNE...]; the default is --skip compile-freezing.
"""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

from side_by_side import ENVIRONMENTS, EXAMPLES, OPSCOPE, median_ratios

ROUNDS = 3


def tune(command: list[Any], file: Path, options: list[str]) -> tuple[list[str], Any]:
    """The ids of what it kept, and its totals."""
    done = subprocess.run([OPSCOPE, "tune", "-o", file, "--format", "json", *options, "--",
                           *map(str, command)], capture_output=True, text=True)
    if done.returncode != 0:
        sys.exit(done.stderr)
    found = json.loads(done.stdout)
    return [row["remedy"] for row in found["rows"] if row["status"] == "kept"], found["totals"]


def request_ms(command: list[Any], answers: Path) -> float:
    done = subprocess.run(command, capture_output=True, check=True,
                          env={**os.environ, "SEED": "7", "ANSWERS": str(answers)})
    return float(done.stdout.split()[0])


def leaves(value: Any) -> list[Any]:
    members = list(value.values()) if isinstance(value, dict) else value
    return [leaf for each in members for leaf in leaves(each)] if isinstance(members, list) \
        else [value]


def describe_answers(*files: Path) -> str:
    pairs = list(zip(*(leaves(json.loads(file.read_text())) for file in files)))
    numbers = [(a, b) for a, b in pairs if not isinstance(a, str)] or [(1, 1)]
    error = max(abs(a - b) for a, b in numbers) / max(abs(a) for a, _ in numbers)
    return f"error {error:.0e}, {sum(a != b for a, b in pairs if isinstance(a, str))} texts differ"


def measure(program: Path, options: list[str]) -> None:
    command = [ENVIRONMENTS / "pytorch/bin/python", "-B", program]
    with tempfile.TemporaryDirectory() as name:
        file, plain, tuned = (Path(name, each) for each in ("tuned.json", "plain", "tuned"))
        kept, totals = tune(command, file, options)
        ratios = median_ratios({
            "apply": partial(request_ms, [OPSCOPE, "apply", file, "--", *command], tuned),
            "plain": partial(request_ms, command, plain)}, ROUNDS)
        print(f"{program.stem}: {totals['runs']} runs in {totals['seconds']:.0f} s kept "
              f"{', '.join(kept) or 'nothing'}; it says {totals['speedup']:.2f}x, apply gives "
              f"{ratios['plain']:.2f}x; {describe_answers(plain, tuned)}", flush=True)


if __name__ == "__main__":
    words = sys.argv[1:] + ([] if "--" in sys.argv else ["--", "--skip", "compile-freezing"])
    split = words.index("--")
    for example in words[:split] or ["embed", "sentiment", "generate", "transcribe",
                                     "classify_image"]:
        measure(EXAMPLES / f"{example}.py", words[split + 1:])

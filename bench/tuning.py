"""What `tune` gains on real models, measured apart from it and without a recording.

Four live processes take steps in turn: the plain model, the model under `apply`, the model with the
printed fixes pasted in, and the model with every remedy that needs no compiler written by hand.
Usage: tuning.py [MODEL...] [-- OPTION OF TUNE...]; the options default to --skip compile-freezing.
"""

from __future__ import annotations

import contextlib
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy
from recording_cost import ALLOCATORS, SETTINGS, step
from side_by_side import ENVIRONMENTS, OPSCOPE, median_ratios
from tuning_models import MODELS

PROGRAM = Path(__file__).with_name("tuning_models.py").resolve()
SETS, ROUNDS = 3, 9  # each set of processes has its own luck with memory
KERAS_BY_HAND = "model = tf.function(model)"
PYTORCH_BY_HAND = """ops = torch.ops.mkldnn
def pack(m, args):
    shape, w, b = args[0].shape, m.weight.data, m.bias
    if type(m) is torch.nn.Linear:
        w = ops._reorder_linear_weight(w, shape[:-1].numel())
        m.forward = lambda x: ops._linear_pointwise.default(x, w, b, "none", [], "")
        return
    sizes = m.padding, m.stride, m.dilation, m.groups
    if w.ndim == 3:
        sizes = (0, *m.padding), (1, *m.stride), (1, *m.dilation), m.groups
        w, shape = w.unsqueeze(2), (*shape[:2], 1, shape[2])
    packed = ops._reorder_convolution_weight(w, *sizes, shape)
    conv = lambda x: ops._convolution_pointwise.default(
        x.contiguous(memory_format=torch.channels_last), packed, b, *sizes, "none", [], "")
    m.forward = conv if m.weight.ndim == 4 else lambda x: conv(x.unsqueeze(2)).squeeze(2)
for parent in list(model.modules()):
    parts = list(parent.named_children())
    for (first, a), (second, b) in zip(parts, parts[1:]):
        if (type(a), type(b)) == (torch.nn.Conv2d, torch.nn.BatchNorm2d):
            setattr(parent, first, torch.nn.utils.fuse_conv_bn_eval(a, b))
            setattr(parent, second, torch.nn.Identity())
hooks = [m.register_forward_pre_hook(pack) for m in model.modules()
         if type(m) in (torch.nn.Linear, torch.nn.Conv1d, torch.nn.Conv2d)]
model(x)
for hook in hooks:
    hook.remove()"""


def command(name: str) -> list[Any]:
    return [ENVIRONMENTS / MODELS[name] / "bin/python", "-B", PROGRAM, name]


def tune(options: list[str], program: list[Any]) -> Any:
    """Its progress goes to standard error, and the remedies to tuned.json."""
    return json.loads(subprocess.check_output(
        [OPSCOPE, "tune", "-o", "tuned.json", "--format", "json", *options, "--", *program]))


def printed_fixes(tuning: Any) -> tuple[str, dict[str, str]]:
    kept = [row for row in tuning["rows"] if row["status"] == "kept"]
    kept.sort(key=lambda row: (row["remedy"] == "compile-freezing",
                               row["remedy"] != "fold-batch-norm"))
    lines = [line[2:] for row in kept for line in row["fix"].splitlines() if line.startswith("  ")]
    settings = [line for line in lines if re.match("[A-Z_]+=", line)]
    return ("\n".join(line for line in lines if line not in settings),
            dict(word.split("=") for line in settings for word in line.split()))


def step_ratios(name: str, sides: dict[str, tuple[str, dict[str, str]]]) -> dict[str, float]:
    with contextlib.ExitStack() as stack:
        processes = {}
        for side, (code, variables) in sides.items():
            Path(f"{side}.py").write_text(code)
            prefix = [str(OPSCOPE), "apply", "tuned.json", "--"] if side == "applied" else []
            processes[side] = stack.enter_context(subprocess.Popen(
                [*prefix, *command(name), f"{side}.py", f"{side}.npy"], text=True,
                stdin=subprocess.PIPE, stdout=subprocess.PIPE, env={**SETTINGS, **variables}))
        for process in processes.values():
            step(process)
        found = median_ratios({side: partial(step, processes[side]) for side in sides}, ROUNDS)
    return found


def measure(name: str, options: list[str]) -> float:
    tuning = tune(options, command(name))
    by_hand = KERAS_BY_HAND if name.startswith("keras") else PYTORCH_BY_HAND
    sides: dict[str, tuple[str, dict[str, str]]] = {
        "plain": ("", {}), "applied": ("", {}), "pasted": printed_fixes(tuning),
        "by hand": (by_hand, ALLOCATORS["memory kept"])}
    sets = [step_ratios(name, sides) for _ in range(SETS)]
    speedups = {side: 1 / statistics.median(ratios[side] for ratios in sets) for side in sides}
    plain = numpy.load("plain.npy")
    error = max(abs(numpy.load(f"{side}.npy") - plain).max() / abs(plain).max() for side in sides)
    totals = tuning["totals"]
    print(f"{name}: {totals['before_ms']:.0f} ms; tune says {totals['speedup']:.2f}x;",
          *(f"{side} {speedups[side]:.2f}x;" for side in list(sides)[1:]),
          f"error {error:.0e}; {totals['runs']} runs in {totals['seconds']:.0f} s; kept",
          *(row["remedy"] for row in tuning["rows"] if row["status"] == "kept"), flush=True)
    return speedups["applied"]


if __name__ == "__main__":
    split = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        flags = sys.argv[split + 1:] if "--" in sys.argv else ["--skip", "compile-freezing"]
        gains = [measure(name, flags) for name in sys.argv[1:split] or MODELS]
    print(f"geometric mean {statistics.geometric_mean(gains):.2f}x, least {min(gains):.2f}x")

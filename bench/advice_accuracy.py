"""Applies the runner's fixes, and sets each predicted step time beside the measured one."""

from __future__ import annotations

import functools
import sys
import tempfile
from pathlib import Path

from side_by_side import median_ratios, opscope_json, runners

MODELS = {"mnist": 400, "resnet50": 8, "mobilenet_v1": 25, "mobilenet_v2": 25, "generator": 15}
# The wasteful switch, and the findings that its default removes.
FIXES = {
    "layout": (["--layout", "eager"], {"layout-round-trips"}),
    "weights": (["--weights", "every-call"], {"weights-reordered"}),
    "cache": (["--cache", "clear"], {"cache-evictions", "repeated-creation"}),
}


def step_ms(model: str, runner: Path, switches: list[str], removed: set[str], trace: Path) -> float:
    """The step time, less the savings of the findings in `removed`."""
    opscope_json("run", model, "--steps", MODELS[model], "--runner", runner, "-o", trace, *switches)
    advice = opscope_json("advise", trace)
    saved = sum(row["saving_ms_per_step"] for row in advice["rows"] if row["id"] in removed)
    return float(advice["totals"]["step_ms"] - saved)


def replayed_saving(model: str, runner: Path, trace: Path) -> float:
    """The share of an eager step that `advise --measure` says the layout fix saves."""
    step_ms(model, runner, FIXES["layout"][0], set(), trace)
    advice = opscope_json("advise", trace, "--measure")
    saved = sum(row["saving_ms_per_step"] for row in advice["rows"] if row["saving_is_measured"])
    return float(saved / advice["totals"]["step_ms"])


def largest_finding(model: str, runner: Path, trace: Path) -> float:
    step = step_ms(model, runner, ["--preset", "tuned"], set(), trace)
    rows = opscope_json("advise", trace)["rows"]
    return float(max((row["saving_ms_per_step"] or 0 for row in rows), default=0) / step)


def compare(model: str, runner: Path, trace: Path, rounds: int) -> None:
    run = functools.partial(step_ms, model, runner, trace=trace)

    def over_fixed(switches: list[str], removed: set[str]) -> float:
        # The machine's pace drifts, so each prediction is set against the run next to it.
        sides = {"fixed": functools.partial(run, [], set()),
                 "predicted": functools.partial(run, switches, removed)}
        return median_ratios(sides, rounds)["predicted"]

    found = {name: over_fixed(*fix) for name, fix in FIXES.items()}
    found["layout by replay"] = (over_fixed(FIXES["layout"][0], set())
                                 * (1 - replayed_saving(model, runner, trace)))
    errors = ", ".join(f"{name} {ratio - 1:+.1%}" for name, ratio in found.items())
    print(f"{runner.name} {model}: predicted after {errors}; "
          f"largest finding when tuned {largest_finding(model, runner, trace):.1%}", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for path in runners():
            for name in MODELS:
                compare(name, path, Path(folder) / "trace", int(sys.argv[1]) if sys.argv[1:] else 7)

"""Whether the top finding is the best fix, and whether a fix saves what `advise` said.

Usage: finding_accuracy.py [FOLDER...]

A folder holds `slow/`, whose programs apply their own fix with FIXED=1, and `real/`. Each program
prints the milliseconds of a request. On the others, each finding's remedy is applied in turn.
Without a folder, it runs the pretrained examples.
"""

from __future__ import annotations

import csv
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from side_by_side import ENVIRONMENTS, EXAMPLES, OPSCOPE, opscope_json

ROUNDS, FINDINGS = int(os.environ.get("ROUNDS", 3)), 3
REQUESTS = {"embed": 20, "sentiment": 40, "generate": 6, "transcribe": 4, "vit": 8,
            "classify_image": 20}
NOISE = 0.03  # of a request; a difference below it decides nothing
# What the words of a folder's CAUSES.tsv point to.
CAUSES = {"denormal": "denormals", "f16": "slow-data-type", "padded": "padded-inputs",
          "max_pool": "nchw-kernels", "autograd": "unused-gradients", "predict": "call-overhead",
          "spin": "spinning-threads"}


def command_of(program: Path) -> list[str]:
    python = ENVIRONMENTS / ("tensorflow" if "keras" in program.name else "pytorch") / "bin/python"
    count = [str(REQUESTS[program.stem])] if program.stem in REQUESTS else []
    return [str(python), "-B", str(program), *count]


def request_ms(command: list[str], **variables: str) -> float:
    printed = subprocess.run(command, env={**os.environ, **variables}, check=True,
                             capture_output=True, text=True).stdout
    return float(re.findall(r"\d+\.\d+", printed.splitlines()[-1])[0])


def findings_of(program: Path, trace: str, **variables: str) -> list[dict[str, Any]]:
    """With each range as shares of a request."""
    request_ms([str(OPSCOPE), "record", "-q", "--shapes", "--stacks", "-o", trace, "--",
                *command_of(program)], **variables)
    rows = opscope_json("advise", trace)["rows"]
    wall_ms = opscope_json("report", trace, "--steps", "steady")["totals"]["wall_ms"]
    return [{**row, "low": row["saving_low_ms"] / wall_ms, "high": row["saving_high_ms"] / wall_ms}
            for row in rows if row["saving_ms"] is not None]


def saved_shares(plain: list[str], fixes: dict[str, tuple[list[str], str]]) -> dict[str, float]:
    times: dict[str, list[float]] = {name: [] for name in ("", *fixes)}
    for _ in range(ROUNDS):
        for name, (command, is_fixed) in {"": (plain, "0"), **fixes}.items():
            times[name].append(request_ms(command, FIXED=is_fixed))
    return {name: 1 - statistics.median(times[name]) / statistics.median(times[""])
            for name in fixes}


def under_remedy(finding: dict[str, Any], command: list[str], file: str) -> list[str] | None:
    """The first of its remedies that opscope can apply with no amount."""
    for remedy in (finding["remedies"] or "").split(","):
        Path(file).write_text(json.dumps(
            {"opscope_remedies": 1, "remedies": [{"id": remedy, "allowed": True}]}))
        applying = [str(OPSCOPE), "apply", file, "--"]
        if "compile" not in remedy and subprocess.run([*applying, "true"],
                                                      capture_output=True).returncode == 0:
            return applying + command
    return None


def judge(program: Path, cause: str | None, folder: str) -> tuple[bool, bool] | None:
    found, command = findings_of(program, f"{folder}/trace"), command_of(program)
    fixes = {cause: (command, "1")} if cause else {}
    for finding in found[:FINDINGS]:
        if finding["id"] not in fixes and (
                applying := under_remedy(finding, command, f"{folder}/{finding['id']}.json")):
            fixes[finding["id"]] = (applying, "0")
    saved = saved_shares(command, fixes)
    print(program.name, *(
        f"\n  {row['id']}: {row['low']:.0%} to {row['high']:.0%}"
        + (f", measured {saved[row['id']]:.0%}" if row["id"] in saved else "")
        for row in found if row in found[:FINDINGS] or row["id"] == cause), flush=True)
    if cause:
        stays = any(row["id"] == cause for row in findings_of(program, f"{folder}/t", FIXED="1"))
        print(f"  its own fix saves {saved[cause]:.0%}{', and the finding stays' * stays}")
    if max(saved.values(), default=0) < 3 * NOISE:
        return None
    top = found[0] if found else {"id": "", "low": 0, "high": 0}
    gain = saved.get(top["id"], float("nan"))
    return gain >= max(saved.values()) - NOISE, top["low"] - NOISE <= gain <= top["high"] + NOISE


def programs_in(cases: Path) -> list[tuple[Path, str | None]]:
    with (cases / "slow/CAUSES.tsv").open() as table:
        slow: list[tuple[Path, str | None]] = [
            (cases / "slow" / row["program"],
             next((cause for word, cause in CAUSES.items() if word in row["true_cause"]), None))
            for row in csv.DictReader(table, delimiter="\t")]
    return slow + [(cases / f"real/{name}.py", None) for name in REQUESTS]


if __name__ == "__main__":
    programs = [pair for cases in sys.argv[1:] for pair in programs_in(Path(cases))] or [
        (EXAMPLES / f"{name}.py", None) for name in REQUESTS if name != "vit"]
    with tempfile.TemporaryDirectory() as scratch:
        verdicts = [verdict for pair in programs if (verdict := judge(*pair, scratch))]
    print(f"Of {len(verdicts)} programs that a fix speeds up, the top finding is the best fix in "
          f"{sum(best for best, _ in verdicts)}, and its saving is in the range in "
          f"{sum(inside for _, inside in verdicts)}.")

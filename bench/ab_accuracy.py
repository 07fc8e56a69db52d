"""How often `ab` calls a command changed against itself, and how often it finds a 10% slowdown.

Usage: ab_accuracy.py [RUNS]; the default is `ab`'s own.
"""

from __future__ import annotations

import shlex
import sys
import tempfile

from side_by_side import BUILD, opscope_json


def verdicts(count: int, calls_after: int) -> list[str]:
    program = shlex.quote(str(BUILD / "bench/repeated_work"))
    runs = ["--runs", *sys.argv[1:]] if sys.argv[1:] else []
    found = []
    for _ in range(count):
        with tempfile.TemporaryDirectory() as folder:
            result = opscope_json("ab", *runs, "-o", folder, f"{program} 10",
                                  f"{program} {calls_after}")
        found.append(result["totals"]["verdict"])
    return found


if __name__ == "__main__":
    print(f"against itself: {40 - verdicts(40, 10).count('same')} of 40 changed", flush=True)
    print(f"with 10% more work: {verdicts(10, 11).count('slower')} of 10 slower")

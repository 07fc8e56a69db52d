"""What `ab --fail-if-slower 5%` says at its default, and after how many runs.

Usage: ab_gate.py [TRIES]
"""

from __future__ import annotations

import json
import shlex
import subprocess
import sys
import tempfile

from side_by_side import BUILD, OPSCOPE


def gate(calls_after: int) -> tuple[int, int]:
    """The exit status, and the runs a side."""
    program = shlex.quote(str(BUILD / "bench/repeated_work"))
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run([OPSCOPE, "ab", "--fail-if-slower", "5%", "--format", "json", "-o",
                               folder, f"{program} 10", f"{program} {calls_after}"],
                              capture_output=True)
    return done.returncode, json.loads(done.stdout)["totals"]["after_runs"]


if __name__ == "__main__":
    for name, calls in (("against itself", 10), ("with 30% more work", 13)):
        tries = int(sys.argv[1]) if sys.argv[1:] else 10
        statuses, runs = zip(*(gate(calls) for _ in range(tries)))
        print(f"{name}: statuses {statuses}, after {sorted(runs)} runs a side", flush=True)

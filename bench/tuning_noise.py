"""How often `tune` keeps a remedy for a program that is tuned already.

Usage: tuning_noise.py [TRIES]
"""

from __future__ import annotations

import sys
import tempfile
from pathlib import Path

from side_by_side import OPSCOPE
from tuning import tune

PROGRAM = [OPSCOPE, "run", "mobilenet_v2", "--preset", "tuned", "--steps", "15"]

if __name__ == "__main__":
    tries = int(sys.argv[1]) if sys.argv[1:] else 20
    with tempfile.TemporaryDirectory() as scratch:
        kept = [tune(PROGRAM, Path(scratch, "tuned.json"), [])[0] for _ in range(tries)]
    print(f"nothing kept in {kept.count([])} of {tries} tries; kept:",
          *(",".join(ids) for ids in kept if ids))

"""How often `tune` keeps a remedy for a program that is tuned already.

Usage: tuning_noise.py [TRIES]
"""

from __future__ import annotations

import os
import sys
import tempfile

from side_by_side import OPSCOPE
from tuning import tune

PROGRAM = [OPSCOPE, "run", "mobilenet_v2", "--preset", "tuned", "--steps", "15"]

if __name__ == "__main__":
    tries = int(sys.argv[1]) if sys.argv[1:] else 20
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        tunings = [tune([], PROGRAM)["rows"] for _ in range(tries)]
    kept = [[row["remedy"] for row in rows if row["status"] == "kept"] for rows in tunings]
    timed = sum(row["speedup"] is not None for rows in tunings for row in rows)
    print(f"nothing kept in {kept.count([])} of {tries} tries, which timed {timed} remedies;",
          "kept:", *(",".join(ids) for ids in kept if ids))

"""Chooses what clang-tidy reads, so that each source is analysed once.

Usage: tidy_units.py BUILD OUT. Takes the sources on standard input and prints the units, both ended
by NULs, and writes the units' compile commands into OUT. A unity build's unit holds many sources,
which then share one pass over the headers.
"""

from __future__ import annotations

import json
import re
import sys
from pathlib import Path

GCC_ONLY = re.compile(r" -fvect-cost-model=\S+")


def sources_in(unit: Path) -> set[Path]:
    if unit.parent.name != "Unity":
        return {unit.resolve()}
    return {Path(name).resolve() for name in re.findall(r'#include "(.*)"', unit.read_text())}


def main(build: Path, out: Path) -> None:
    waiting = {Path(name).resolve() for name in sys.stdin.read().split("\0") if name}
    chosen = []
    for entry in json.loads((build / "compile_commands.json").read_text()):
        sources = sources_in(Path(entry["file"]))
        if sources & waiting:
            chosen.append({**entry, "command": GCC_ONLY.sub("", entry["command"])})
            waiting -= sources
    if waiting:
        sys.exit(f"{build} does not build {min(waiting)}; run scripts/test first")
    (out / "compile_commands.json").write_text(json.dumps(chosen))
    print("".join(entry["file"] + "\0" for entry in chosen), end="")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))

"""Runs the commands in pages' `console` blocks, and puts today's output under them.

Usage: python3 scripts/refresh_docs.py PAGE...

They run in order, in one folder with docs/examples, on the release build and PyPI's wheels. A
command that several pages show runs once. A number after `console` keeps so many lines of each.
"""

from __future__ import annotations

import functools
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PROGRAMS = (ROOT / "build/release/bin", ROOT / "build/pypi/pytorch/bin",
            ROOT / "build/conda/duckdb/bin")
BLOCK = re.compile(r"^(```console ?(\d*))\n(.*?)^```$", re.M | re.S)


@functools.cache
def output_of(command: str, folder: str) -> str:
    print("$", command, file=sys.stderr)
    own = [str(ROOT / "build/pypi/paddle/bin")] if "python paddle_" in command else []
    path = os.pathsep.join([*own, *map(str, PROGRAMS), os.environ["PATH"]])
    return subprocess.check_output(command, shell=True, cwd=folder, text=True,
                                   env={**os.environ, "PATH": path, "COLUMNS": "100",
                                        "PYTHONPATH": str(ROOT / "profiler/python")})


def refreshed(folder: str, block: re.Match[str]) -> str:
    fence, most, body = block.groups()
    lines = [fence]
    for command in re.findall(r"^\$ (.*)", body, re.M):
        output = output_of(command, folder).splitlines()
        kept = output[:int(most)] if most else output
        lines += [f"$ {command}", *kept, *["..."] * (kept != output)]
    return "\n".join([*lines, "```"])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copytree(ROOT / "docs/examples", scratch, dirs_exist_ok=True)
        for page in map(Path, sys.argv[1:]):
            page.write_text(BLOCK.sub(functools.partial(refreshed, scratch), page.read_text()))

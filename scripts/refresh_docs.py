"""Runs the commands in pages' `console` blocks, and puts today's output under them.

Usage: python3 scripts/refresh_docs.py [PAGE...]      (default: the README and the manual)

They run in order, in one folder with docs/examples, on the release build and PyPI's wheels. A
command that several pages show runs once. A number after `console` keeps so many lines of each.
With `console stderr`, the messages are kept too, and a command may fail.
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
OTHER_PYTHONS = {"paddle_": "paddle", "keras_": "tensorflow"}
# Later pages use the tuning that the walk through PyTorch makes.
PAGES = [ROOT / "README.md",
         *sorted(ROOT.glob("docs/*.md"), key=lambda page: (page.stem != "pytorch", page))]
BLOCK = re.compile(r"^(```console ?(\d*|stderr))\n(.*?)^```$", re.M | re.S)


@functools.cache
def output_of(command: str, folder: str, with_messages: bool) -> str:
    print("$", command, file=sys.stderr)
    own = [str(ROOT / f"build/pypi/{name}/bin") for start, name in OTHER_PYTHONS.items()
           if f"python {start}" in command]
    path = os.pathsep.join([*own, *map(str, PROGRAMS), os.environ["PATH"]])
    return subprocess.run(command, shell=True, cwd=folder, text=True, check=not with_messages,
                          stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT if with_messages else None,
                          env={**os.environ, "PATH": path, "COLUMNS": "100",
                               "PYTHONPATH": str(ROOT / "profiler/python")}).stdout


def refreshed(folder: str, block: re.Match[str]) -> str:
    fence, most, body = block.groups()
    lines = [fence]
    for command in re.findall(r"^\$ (.*)", body, re.M):
        output = output_of(command, folder, most == "stderr").splitlines()
        kept = output[:int(most)] if most.isdigit() else output
        lines += [f"$ {command}", *kept, *["..."] * (kept != output)]
    return "\n".join([*lines, "```"])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copytree(ROOT / "docs/examples", scratch, dirs_exist_ok=True)
        for page in list(map(Path, sys.argv[1:])) or PAGES:
            page.write_text(BLOCK.sub(functools.partial(refreshed, scratch), page.read_text()))

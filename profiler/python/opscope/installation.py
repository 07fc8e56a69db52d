"""Where opscope is installed. A prefix has bin/opscope, lib/opscope and share/opscope."""

from __future__ import annotations

import os
from pathlib import Path

_RECORDER = "/lib/opscope/libopscope_capture.so"


def _with_program(prefix: Path) -> Path | None:
    return prefix if (prefix / "bin/opscope").is_file() else None


def own_prefix() -> Path | None:
    """The installation that this copy of the package came with."""
    package = Path(__file__).resolve().parent
    if package.parts[-4:-1] == ("share", "opscope", "python"):
        return _with_program(package.parents[3])
    return _with_program(package)  # as in the wheel


def recorder_prefix() -> Path | None:
    """The installation that records this process, which may be of another environment."""
    if "OPSCOPE_SPOOL" not in os.environ:
        return None
    with open("/proc/self/maps", "rb") as mappings:
        for line in mappings:
            file = os.fsdecode(line.rstrip(b"\n").split(maxsplit=5)[-1])
            if file.endswith(_RECORDER):
                return _with_program(Path(file).parents[2])
    return None

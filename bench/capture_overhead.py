"""Time added to one tiny primitive by `opscope record`, and by ONEDNN_VERBOSE=1 to a file."""

from __future__ import annotations

import os
import re
import subprocess
import tempfile
from pathlib import Path

from side_by_side import BUILD, OPSCOPE, medians


def nanoseconds(command: list[str], log: Path, **variables: str) -> float:
    with log.open("w") as output:
        done = subprocess.run(command, check=True, stdout=output, stderr=subprocess.PIPE,
                              env={**os.environ, "OMP_NUM_THREADS": "1", **variables})
    return float(done.stderr)


def compare(program: Path, scratch: Path) -> None:
    log = scratch / "log"
    recording = [str(OPSCOPE), "record", "-q", "-o", str(scratch / "trace")]
    # Ahead of the recorder, oneDNN is out of its reach just as a static one is.
    linked = subprocess.check_output(["ldd", program], text=True)
    library = re.findall(r"=> (\S+libdnnl\S+)", linked)
    as_static = ["sh", "-c", 'LD_PRELOAD="$0:$LD_PRELOAD" exec "$1"', *library, str(program)]
    times = medians({
        "plain": lambda: nanoseconds([str(program)], log),
        "verbose": lambda: nanoseconds([str(program)], log, ONEDNN_VERBOSE="1"),
        "shared": lambda: nanoseconds([*recording, str(program)], log),
        "static": lambda: nanoseconds([*recording, *as_static], log),
    }, rounds=61)
    added = {side: time - times["plain"] for side, time in times.items()}
    print(f"{program.name}: verbose adds {added['verbose']:.0f} ns; record",
          *(f"{side} {added[side]:.0f} ns ({added[side] / added['verbose']:.2f} of it)"
            for side in ("shared", "static")))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for path in sorted((BUILD / "bench").glob("tiny_primitive_*")):
            compare(path, Path(folder))

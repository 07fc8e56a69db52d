"""Time added to one tiny primitive by `opscope record`, and by ONEDNN_VERBOSE=1 to a file."""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from side_by_side import BUILD, ENVIRONMENTS, OPSCOPE, medians


def nanoseconds(command: list[str], log: Path, **variables: str) -> float:
    with log.open("w") as output:
        done = subprocess.run(command, check=True, stdout=output, stderr=subprocess.PIPE,
                              env={**os.environ, "OMP_NUM_THREADS": "1", **variables})
    return float(done.stderr)


def compare(name: str, command: list[str], scratch: Path) -> None:
    log = scratch / "log"
    recording = [str(OPSCOPE), "record", "-q", "-o", str(scratch / "trace")]
    times = medians({
        "plain": lambda: nanoseconds(command, log),
        "verbose": lambda: nanoseconds(command, log, ONEDNN_VERBOSE="1"),
        "record": lambda: nanoseconds([*recording, *command], log),
    }, rounds=21)
    verbose, record = (times[side] - times["plain"] for side in ("verbose", "record"))
    print(f"{name}: verbose adds {verbose:.0f} ns, and record {record:.0f} ns "
          f"({record / verbose:.2f} of it)")


def static_command(library: Path) -> list[str]:
    symbols = subprocess.check_output(["nm", library], text=True)
    offsets = {name: int(address, 16) for address, name in
               re.findall(r"^(\w+) [tT] (dnnl_\w+|aoti_torch_abi_version)$", symbols, re.M)}
    return [sys.executable, "-B", str(Path(__file__).with_name("static_primitive.py")),
            str(library), json.dumps(offsets)]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for path in sorted((BUILD / "bench").glob("tiny_primitive_*")):
            compare(f"shared, {path.name}", [str(path)], Path(folder))
        for path in sorted(ENVIRONMENTS.glob("pytorch*/lib/*/*/torch/lib/libtorch_cpu.so")):
            compare(f"static, {path.parents[5].name}", static_command(path), Path(folder))

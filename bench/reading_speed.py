"""Whole processes on large inputs: `report` against mawk, and every command at two sizes."""

from __future__ import annotations

import os
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

from side_by_side import BUILD, OPSCOPE, medians, runners

MAWK = ('$5 == "exec" || $3 == "exec" { s[$5 == "exec" ? $7 : $5] += $NF } '
        'END { for (k in s) print k, s[k] }')
COMMANDS = ("report", "layouts", "cache", "advise", "diff", "export --to chrome",
            "export --to events-csv", "whatif --benchdnn")
peak_mb = 0.0


def seconds(*command: object) -> float:
    global peak_mb
    start = time.perf_counter()
    process = subprocess.Popen([str(word) for word in command], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    peak_mb = usage.ru_maxrss * 1024 / 1e6
    return time.perf_counter() - start


def write_log(path: Path, size: int) -> None:
    """Steps of eager ResNet-50, as the newest runner logs them."""
    lines = subprocess.check_output(
        [runners()[-1], "model=resnet50", "preset=eager", "shape=1x3x64x64", "steps=20"],
        env={**os.environ, "ONEDNN_VERBOSE": "2", "ONEDNN_VERBOSE_TIMESTAMP": "1"}).splitlines(True)
    timed = [line for line in lines if b",info," not in line]
    steps = b"".join(timed[len(timed) // 20:])
    stamp = next(field for field in timed[0].split(b",") if field[:1].isdigit())
    with path.open("wb") as log:
        for turn in range(size // len(steps) + 1):
            # Each turn is some minutes later than the last.
            log.write(steps.replace(b"," + stamp[:7], b",%d" % (1000000 + turn)))


def scaling(small: Path, large: Path) -> None:
    for command in COMMANDS:
        def run(path: Path) -> float:
            return seconds(OPSCOPE, *command.split(), *[path] * (2 if command == "diff" else 1))
        times = medians({"small": partial(run, small), "large": partial(run, large)}, 3)
        print(f"  {command}: {times['large']:.2f} s, {times['large'] / times['small']:.1f} times "
              f"that of a tenth the size; {peak_mb:.0f} MB", flush=True)


def main(small: Path, large: Path) -> None:
    write_log(small, 10**8)
    times = medians({"mawk": partial(seconds, "mawk", "-F,", MAWK, small),
                     "report": partial(seconds, OPSCOPE, "report", small)}, 15)
    print(f"100 MB log: mawk {times['mawk']:.3f} s, report {times['report']:.3f} s "
          f"({times['mawk'] / times['report']:.1f} times faster), {peak_mb:.0f} MB\n1 GB log:")
    write_log(large, 10**9)
    scaling(small, large)
    print("a trace of 10 million events:")
    for events, path in ((10**6, small), (10**7, large)):
        seconds(BUILD / "bench/write_large_trace", events, path)
    scaling(small, large)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder) / "small", Path(folder) / "large")

"""Whole processes on large inputs: `report` against mawk, and every command at two sizes."""

from __future__ import annotations

import os
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

from runner_request import runner_alone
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
        runner_alone(runners()[-1], "model=resnet50", "preset=eager", "shape=1x3x64x64",
                     "steps=20"),
        env={**os.environ, "ONEDNN_VERBOSE": "2", "ONEDNN_VERBOSE_TIMESTAMP": "1"}).splitlines(True)
    timed = [line for line in lines if b",info," not in line]
    steps = b"".join(timed[len(timed) // 20:])
    stamp = next(field for field in timed[0].split(b",") if field[:1].isdigit())
    with path.open("wb") as log:
        for turn in range(size // len(steps) + 1):
            # Each turn is some minutes later than the last.
            log.write(steps.replace(b"," + stamp[:7], b",%d" % (1000000 + turn)))


def write_shapes(path: Path, count: int) -> None:
    """So many convolutions, each with sizes of its own and three reorders."""
    def reorder(source: str, result: str, sizes: str) -> str:
        return (f"reorder,jit:uni,undef,src:f32::blocked:{source}::f0 "
                f"dst:f32::blocked:{result}::f0,,,{sizes}")

    with path.open("w") as log:
        for c in range(8, 8 + 8 * count, 8):
            layer = [reorder("abcd", "aBcd8b", f"1x{c}x4x4"),
                     reorder("abcd", "ABcd8b8a", f"{c}x{c}x1x1"),
                     "convolution,jit:avx2,forward_inference,src:f32::blocked:aBcd8b::f0 "
                     "wei:f32::blocked:ABcd8b8a::f0 dst:f32::blocked:aBcd8b::f0,,"
                     f"alg:convolution_direct,mb1_ic{c}oc{c}_ih4oh4kh1sh1dh0ph0_iw4ow4kw1sw1dw0pw0",
                     reorder("aBcd8b", "abcd", f"1x{c}x4x4")]
            for i, primitive in enumerate(layer):
                for step, word in enumerate(("create:cache_miss", "exec")):
                    print(f"onednn_verbose,v1,{17e11 + c + 2 * i + step:.6f},primitive,{word},cpu,"
                          f"{primitive},0.5", file=log)


def scaling(small: Path, large: Path, commands: tuple[str, ...] = COMMANDS) -> None:
    for command in commands:
        def run(path: Path) -> float:
            return seconds(OPSCOPE, *command.split(), *[path] * (2 if "diff" in command else 1))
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
    print("a log of 20,000 shapes:")
    write_shapes(small, 2000)
    write_shapes(large, 20000)
    scaling(small, large, (*COMMANDS, "report --by shape", "diff --by shape", "diff --by layer",
                           "cache --misses", "layouts --flow"))
    print("a trace of 10 million events:")
    for events, path in ((10**6, small), (10**7, large)):
        seconds(BUILD / "bench/write_large_trace", events, path)
    scaling(small, large)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder) / "small", Path(folder) / "large")

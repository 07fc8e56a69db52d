"""What `record` adds to a request in Paddle, ONNX Runtime, OpenVINO and Keras.

A plain process and a recorded one take the same requests in turn. Each process has a speed of its
own, so several pairs are run.
"""

from __future__ import annotations

import os
import runpy
import statistics
import subprocess
import sys
import time
from typing import Any, Callable

from side_by_side import ENVIRONMENTS, EXAMPLES, RECORD

PROGRAMS = {"Paddle": ("paddle", "paddle_predict", ""),
            "ONNX Runtime": ("pytorch", "onnx_embed", ""),
            "OpenVINO": ("pytorch", "onnx_embed", "openvino"),
            "Keras": ("tensorflow", "keras_predict", "")}
PAIRS, REQUESTS, WARMUP = 3, 50, 5
SETTLE_SECONDS = 0.03  # for the other process's threads to stop spinning


def serve_on_demand(answer: Callable[[Any], Any], make_request: Callable[[], Any], _: int) -> None:
    for _line in sys.stdin:
        request, began = make_request(), time.perf_counter()
        answer(request)
        print(time.perf_counter() - began, flush=True)


def request_seconds(process: subprocess.Popen[str]) -> float:
    assert process.stdin and process.stdout
    time.sleep(SETTLE_SECONDS)
    print(file=process.stdin, flush=True)
    return float(process.stdout.readline())


def ratio_of_pair(environment: str, example: str, runtime: str) -> float:
    command = [str(ENVIRONMENTS / environment / "bin/python"), "-B", __file__, example]
    recording = [*RECORD, "-o", os.devnull, "--", *command]
    sides = [subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                              stderr=subprocess.DEVNULL, text=True,
                              env={**os.environ, "RUNTIME": runtime})
             for words in (command, recording)]
    ratios = []
    for turn in range(REQUESTS):
        seconds = {side: request_seconds(sides[side]) for side in ((0, 1), (1, 0))[turn % 2]}
        ratios.append(seconds[1] / seconds[0])
    for side in sides:
        side.communicate()
    return statistics.median(ratios[WARMUP:])


if __name__ == "__main__" and sys.argv[1:]:
    sys.path.insert(0, str(EXAMPLES))
    setattr(__import__("workload"), "serve", serve_on_demand)
    runpy.run_path(f"{EXAMPLES}/{sys.argv[1]}.py")
elif __name__ == "__main__":
    for name, program in PROGRAMS.items():
        added = sorted(ratio_of_pair(*program) - 1 for _ in range(PAIRS))
        print(f"{name}: {statistics.median(added):+.1%} ({added[0]:+.1%} to {added[-1]:+.1%})")

"""Inputs for the examples, and a timed loop over them.

Each example takes the number of requests as its argument, and prints the mean time of one.
SEED chooses other inputs, and ANSWERS names a file for the answers, as JSON.
"""

from __future__ import annotations

import json
import os
import random
import statistics
import sys
import time
from typing import Any, Callable

import numpy

SEED = int(os.environ.get("SEED", 0))
chance = random.Random(SEED)

_WHO = ("The night train", "My neighbour's old radio", "This small hotel", "The new library",
        "Our second attempt", "The soup", "A parcel from abroad", "The last chapter")
_WHAT = ("was a real pleasure", "broke down again", "arrived two hours late",
         "turned out better than anyone had hoped", "cost far too much", "made everyone smile")
_WHEN = ("", " on Monday", " during the storm", " before the guests had finished their coffee",
         ", although nobody could say why", " while the rest of the town was still asleep")


def sentence() -> str:
    return f"{chance.choice(_WHO)} {chance.choice(_WHAT)}{chance.choice(_WHEN)}."


def paragraph() -> str:
    return " ".join(sentence() for _ in range(chance.randint(1, 3)))


def picture() -> Any:
    """Three views of the Mandelbrot set, one for each colour."""
    from PIL import Image

    def view() -> Any:
        x, y, size = chance.uniform(-1.5, 0), chance.uniform(-1, 0), chance.uniform(0.3, 1.5)
        return Image.effect_mandelbrot((320, 320), (x, y, x + size, y + size), 40)

    return Image.merge("RGB", [view(), view(), view()])


def serve(answer: Callable[[Any], Any], make_request: Callable[[], Any], usual_count: int) -> None:
    requests = [make_request() for _ in range(int(sys.argv[1]) if sys.argv[1:] else usual_count)]
    answers, seconds = [], []
    for request in requests:
        began = time.perf_counter()
        answers.append(answer(request))
        seconds.append(time.perf_counter() - began)
    if path := os.environ.get("ANSWERS"):
        with open(path, "w") as file:
            json.dump(answers, file, default=numpy.ndarray.tolist)
    warm = seconds[len(seconds) // 4:]
    print(f"{1000 * statistics.fmean(warm):.2f} ms a request")

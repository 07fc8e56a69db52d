"""The remedies that work inside a program's Python.

OPSCOPE_REMEDIES lists those that are wanted, each as ID or ID=AMOUNT.
"""

from __future__ import annotations

import contextlib
import os

wanted = dict(word.partition("=")[::2]
              for word in os.environ["OPSCOPE_REMEDIES"].split(",") if word)
_left: set[tuple[str, str]] = set()


def leave_for_tune(folder: str, name: str, text: str = "") -> None:
    trial = os.environ.get("OPSCOPE_TRIAL")
    _left.add((folder, name))
    if trial:
        with contextlib.suppress(OSError):
            os.makedirs(f"{trial}/{folder}", exist_ok=True)
            with open(f"{trial}/{folder}/{name}", "w", encoding="utf-8") as file:
                file.write(text)


def acted(remedy: str) -> None:
    if ("acted", remedy) not in _left:
        leave_for_tune("acted", remedy)


def stepped_aside(remedy: str, reason: str) -> None:
    if ("reasons", remedy) not in _left:
        leave_for_tune("reasons", remedy, reason)


def first_line(error: Exception) -> str:
    return f"{type(error).__name__}: {str(error).strip()}".splitlines()[0][:200]

"""The recorder sees TensorFlow's ops, but not which release it is."""

from __future__ import annotations

from typing import Any

from .recorder import is_recording, note_framework


def install(tensorflow: Any) -> None:
    if is_recording:
        note_framework("TensorFlow", tensorflow)

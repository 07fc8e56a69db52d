"""What one of `opscope tune`'s runs does inside the program's Python.

It makes the run repeatable, logs each outermost call of a model, and in a race switches between
sets of remedies. profiler/tuning/trials/call_log.hpp describes the log.
"""

from __future__ import annotations

from typing import Any

from opscope_startup import imports

from .left_out import leave_out_sleep


def install(library: Any) -> None:
    if library.__name__ in ("random", "numpy.random"):
        library.seed(0)
        return
    from . import frameworks

    frameworks.HOOKS[library.__name__](library)


def start() -> None:
    leave_out_sleep()
    for name in ("random", "numpy.random", "torch", "tensorflow", "keras", "tf_keras",
                 "paddle", "onnxruntime", "openvino",
                 "transformers.generation.utils", "transformers.pipelines.base",
                 "sentence_transformers"):
        imports.after(name, install)

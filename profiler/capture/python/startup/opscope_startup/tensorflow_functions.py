"""Records the tracing of each tf.function, and tells which graphs belong to one model.

Names cannot tell: every Keras model predicts through a function of the same name, and a function
has a graph for each shape of input.
"""

from __future__ import annotations

import contextlib
import functools
from typing import Any

from .recorder import is_recording, process
from .wrapping import hide_frame


def follow_tracing(compilation: Any) -> None:
    original = compilation._create_concrete_function

    @functools.wraps(original)
    def create(*args: Any, **kwargs: Any) -> Any:
        process.opscope_capture_part_begin(b"tf.function tracing")
        try:
            graph = original(*args, **kwargs)
        except BaseException as error:
            hide_frame(error)
            raise
        finally:
            process.opscope_capture_part_end()
        with contextlib.suppress(AttributeError, IndexError):
            first = next(iter(args[-1].function_cache.values()), graph)
            process.opscope_capture_graph_owner(graph.name, first.name)
        return graph

    compilation._create_concrete_function = create


def follow_loading(deserialization: Any) -> None:
    original = deserialization.load_function_def_library

    @functools.wraps(original)
    def load(*args: Any, **kwargs: Any) -> Any:
        try:
            graphs = original(*args, **kwargs)
        except BaseException as error:
            hide_frame(error)
            raise
        with contextlib.suppress(AttributeError):
            for graph in graphs.values():
                process.opscope_capture_graph_owner(graph.name, graph.name)
        return graphs

    deserialization.load_function_def_library = load


def install(module: Any) -> None:
    if is_recording and hasattr(module, "_create_concrete_function"):
        follow_tracing(module)
    if is_recording and hasattr(module, "load_function_def_library"):
        follow_loading(module)

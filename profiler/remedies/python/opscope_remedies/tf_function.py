"""Runs each outermost eager call of a Keras model as a graph."""

from __future__ import annotations

import functools
import sys
import threading
import weakref
from typing import Any

from opscope_startup.wrapping import leaves

from . import ledger
from .ledger import Remedy, first_line

MOST_TRACES = 4


class Thread(threading.local):
    is_inside = False


def objection(tensorflow: Any, model: Any, args: Any, kwargs: dict[str, Any]) -> str | None:
    import numpy
    from tensorflow.python.eager import record

    if kwargs.get("training") or record.could_possibly_record():
        return "the model is training"
    if getattr(model, "run_eagerly", False):
        return "the model asks to run eagerly"
    tensors = (tensorflow.Tensor, numpy.ndarray, bool, type(None))
    if not all(isinstance(value, tensors) for value in leaves((args, kwargs))):
        return "the model takes more than tensors"
    return None if model.built else "the model is not built yet"


def install(remedy: Remedy, keras: Any) -> None:
    if not hasattr(keras, "Model"):
        return
    original = keras.Model.__call__
    thread = Thread()
    graphs: dict[int, tuple[Any, Any]] = {}  # None in place of a graph that was given up

    def graph_of(tensorflow: Any, model: Any) -> Any:
        key = id(model)
        if key not in graphs:
            owner = weakref.ref(model, lambda _: graphs.pop(key, None))
            graphs[key] = owner, tensorflow.function(
                lambda *args, **kwargs: original(owner(), *args, **kwargs),
                autograph=False, reduce_retracing=True)
        return graphs[key][1]

    def give_up(model: Any, reason: str) -> None:
        graphs[id(model)] = graphs[id(model)][0], None
        remedy.stepped_aside(reason)

    def run(tensorflow: Any, model: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        reason = objection(tensorflow, model, args, kwargs)
        if reason:
            remedy.stepped_aside(reason)
        elif (graph := graph_of(tensorflow, model)) is not None:
            traces = graph.experimental_get_tracing_count()
            try:
                result = graph(*args, **kwargs)
            except Exception as error:
                give_up(model, "it cannot run as a graph: " + first_line(error))
            else:
                remedy.acted()
                ledger.thread.setups += graph.experimental_get_tracing_count() != traces
                if traces > MOST_TRACES:
                    give_up(model, "its inputs keep changing in kind")
                return result
        return original(model, *args, **kwargs)

    @functools.wraps(original)
    def call(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        tensorflow = sys.modules.get("tensorflow")
        if (thread.is_inside or tensorflow is None or not tensorflow.executing_eagerly()
                or keras.backend.backend() != "tensorflow" or not remedy.is_on):
            return original(self, *args, **kwargs)
        thread.is_inside = True
        try:
            return run(tensorflow, self, args, kwargs)
        finally:
            thread.is_inside = False

    keras.Model.__call__ = call

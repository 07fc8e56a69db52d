"""Gives a Keras model one batch directly, where `predict` would build a pipeline for just that."""

from __future__ import annotations

import functools
import inspect
from typing import Any

import numpy

from opscope_startup.wrapping import hide_frame

from .ledger import Remedy

USUAL_BATCH = 32


def objection(model: Any, arguments: dict[str, Any], keras: Any) -> str:
    x = arguments["x"]
    if type(x) is not numpy.ndarray or x.dtype != keras.config.floatx() or not x.ndim:
        return "the input is not one NumPy array of the model's floats"
    if not 0 < len(x) <= (arguments["batch_size"] or USUAL_BATCH):
        return "the input is not one batch"
    if arguments["verbose"] != 0 or arguments["callbacks"] or arguments["steps"] is not None:
        return "predict has a progress bar, callbacks or steps"
    if type(model).predict_on_batch is not keras.Model.predict_on_batch or not model.built:
        return "the model has a predict_on_batch of its own, or is not built yet"
    import tensorflow

    is_distributed = tensorflow.distribute.has_strategy() or \
        model.distribute_strategy is not tensorflow.distribute.get_strategy()
    if is_distributed or getattr(model, "steps_per_execution", 1) != 1:
        return "the model is distributed, or runs several steps at once"
    return ""


def install(remedy: Remedy, keras: Any) -> None:
    if not hasattr(keras, "config") or keras.config.backend() != "tensorflow":
        return remedy.stepped_aside("this is not Keras 3 on TensorFlow")
    original = keras.Model.predict
    signature = inspect.signature(original)

    @functools.wraps(original)
    def predict(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        try:
            if not remedy.is_on:
                return original(self, *args, **kwargs)
            given = signature.bind(self, *args, **kwargs)
            given.apply_defaults()
            if reason := objection(self, given.arguments, keras):
                remedy.stepped_aside(reason)
                return original(self, *args, **kwargs)
            remedy.acted()
            return self.predict_on_batch(given.arguments["x"])
        except BaseException as error:
            hide_frame(error)
            raise

    keras.Model.predict = predict

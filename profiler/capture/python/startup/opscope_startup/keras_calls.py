"""Records each outermost eager call of a Keras model."""

from __future__ import annotations

import functools
import sys
from typing import Any

from .model_names import ModelNames
from .recorder import Framework, is_recording, process, thread
from .wrapping import hide_frame


def install(keras: Any) -> None:
    if not is_recording or not hasattr(keras, "Model"):
        return
    original, names = keras.Model.__call__, ModelNames(lambda model: str(model.name))

    @functools.wraps(original)
    def call(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        tensorflow = sys.modules.get("tensorflow")
        # A call that only builds a graph runs nothing. The recorder sees the graph's own runs.
        is_step = thread.outermost is None and (not tensorflow or tensorflow.executing_eagerly())
        if is_step:
            process.opscope_capture_call_begin(names.of(self), Framework.OTHER, 0, 0)
            thread.outermost = self
        try:
            return original(self, *args, **kwargs)
        except BaseException as error:
            hide_frame(error)
            raise
        finally:
            if is_step:
                thread.outermost = None
                process.opscope_capture_call_end()

    keras.Model.__call__ = call

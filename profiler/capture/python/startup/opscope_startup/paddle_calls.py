"""Records each outermost eager call of a Paddle layer, and with --layers every layer's path."""

from __future__ import annotations

import functools
from typing import Any

from .module_paths import ModulePaths
from .recorder import Framework, is_recording, note_framework, process, thread
from .wrapping import OnInstances, hide_frame, keep_from_translator


def install(paddle: Any) -> None:
    if not is_recording or not hasattr(paddle, "nn") or not hasattr(paddle, "in_dynamic_mode"):
        return
    note_framework("PaddlePaddle", paddle)
    with_layers = process.opscope_capture_wants_layers() != 0
    paths = ModulePaths("named_sublayers")
    original = paddle.nn.Layer.__call__

    @functools.wraps(original)
    def call(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        outermost = thread.outermost
        # A call that only builds a program runs nothing.
        is_eager = (with_layers or outermost is None) and paddle.in_dynamic_mode()
        is_model, is_layer = is_eager and outermost is None, is_eager and with_layers
        if is_model:
            process.opscope_capture_call_begin(paths.of(self, None), int(Framework.PADDLE), 0, 0)
            thread.outermost = self
        if is_layer:
            process.opscope_capture_module_begin(paths.of(self, outermost))
        try:
            return original(self, *args, **kwargs)
        except BaseException as error:
            hide_frame(error)
            raise
        finally:
            if is_layer:
                process.opscope_capture_module_end()
            if is_model:
                thread.outermost = None
                process.opscope_capture_call_end()

    # paddle.jit.to_static translates the class's __call__, and would break its graph at ours.
    paddle.nn.Layer.__call__ = OnInstances(call, original)
    keep_from_translator(paddle)

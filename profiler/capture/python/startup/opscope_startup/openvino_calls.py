"""Notes how OpenVINO compiled a model, and records the requests of a build that has no ITT."""

from __future__ import annotations

import contextlib
import functools
import weakref
from typing import Any

from .model_names import ModelNames
from .padding import count_padding
from .recorder import Framework, as_call, encoded, is_recording, note_framework, process
from .wrapping import hide_frame

SETTINGS = ("INFERENCE_NUM_THREADS", "NUM_STREAMS", "INFERENCE_PRECISION_HINT")


def note_settings(compiled: Any) -> None:
    """A device other than the CPU has none of these."""
    with contextlib.suppress(Exception):
        if "INFERENCE_NUM_THREADS" in compiled.get_property("SUPPORTED_PROPERTIES"):
            settings = {name: compiled.get_property(name) for name in SETTINGS}
        else:
            settings = compiled.get_property("DEVICE_PROPERTIES")["CPU"]
        precision = settings["INFERENCE_PRECISION_HINT"].get_type_name()
        process.opscope_capture_fact(b"precision", encoded(precision))
        process.opscope_capture_fact(b"threads", b"%d" % settings["INFERENCE_NUM_THREADS"])
        process.opscope_capture_fact(b"streams", b"%d" % settings["NUM_STREAMS"])


def install(openvino: Any) -> None:
    if not is_recording or not hasattr(openvino, "InferRequest"):
        return
    note_framework("OpenVINO", openvino)
    original, create = openvino.Core.compile_model, openvino.CompiledModel.create_infer_request
    models = ModelNames(lambda _: "infer")
    names: weakref.WeakKeyDictionary[Any, bytes] = weakref.WeakKeyDictionary()

    @functools.wraps(original)
    def compile_model(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        try:
            compiled = original(self, *args, **kwargs)
        except BaseException as error:
            hide_frame(error)
            raise
        note_settings(compiled)
        return compiled

    @functools.wraps(create)
    def create_infer_request(self: Any) -> Any:
        request = create(self)
        names[request] = models.of(self)
        return request

    openvino.Core.compile_model = compile_model
    openvino.CompiledModel.create_infer_request = create_infer_request
    openvino.InferRequest.infer = as_call(
        openvino.InferRequest.infer, Framework.OPENVINO,
        lambda request: None if process.opscope_capture_has_itt() else names.get(request, b"infer"),
        count_padding)

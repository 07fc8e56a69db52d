"""Where each library's requests begin. The outermost of these calls is the one that counts."""

from __future__ import annotations

import importlib
import sys
from typing import Any, Callable

from opscope_remedies.runtimes.paddle import RacingPredictor
from opscope_startup.wrapping import OnInstances, keep_from_translator

from .calls import log_calls, note_version, share_name


def builds_graph() -> bool:
    tensorflow = sys.modules.get("tensorflow")
    return tensorflow is not None and not tensorflow.executing_eagerly()


def hook_torch(torch: Any) -> None:
    note_version(torch)
    torch.default_generator.manual_seed(0)
    is_compiling = getattr(getattr(torch, "compiler", None), "is_compiling", lambda: False)
    log_calls(torch.nn.Module, "__call__", lambda: is_compiling() or torch.jit.is_tracing())


def hook_tensorflow(tensorflow: Any) -> None:
    note_version(tensorflow)
    tensorflow.random.set_seed(0)
    log_calls(type(tensorflow.function(lambda: None)), "__call__", builds_graph)


def hook_keras(keras: Any) -> None:
    for method in ("__call__", "predict") if hasattr(keras, "Model") else ():
        log_calls(keras.Model, method, builds_graph)


def read_handles(predictor: Any, side: str) -> list[Any]:
    names, handle = (getattr(predictor, f"get_{side}_{what}") for what in ("names", "handle"))
    try:
        return [handle(name).copy_to_cpu() for name in names()]
    except Exception:  # as for an input that the program has not filled
        return []


def hook_paddle(paddle: Any) -> None:
    note_version(paddle)
    paddle.seed(0)
    # paddle.jit.to_static translates the class's __call__, and would break its graph at ours.
    own = vars(paddle.nn.Layer)["__call__"]
    wrapped = own if isinstance(own, OnInstances) else OnInstances(own, own)
    log_calls(wrapped, "method", lambda: not paddle.in_dynamic_mode())
    paddle.nn.Layer.__call__ = wrapped
    keep_from_translator(paddle)
    # Its run takes tensors and gives tensors, or else works on its handles.
    for predictor in (importlib.import_module("paddle.inference").Predictor, RacingPredictor):
        log_calls(predictor, "run", bool,
                  lambda model, given: given if any(given) else read_handles(model, "input"),
                  lambda model, result: result if isinstance(result, list)
                  else read_handles(model, "output"))


def hook_onnxruntime(onnxruntime: Any) -> None:
    note_version(onnxruntime)
    onnxruntime.set_seed(0)
    log_calls(onnxruntime.InferenceSession, "run")


def hook_openvino(openvino: Any) -> None:
    note_version(openvino)
    for method in ("__call__", "infer_new_request"):
        log_calls(openvino.CompiledModel, method)
    # A server may make a request for each call, so they count as one model.
    share_name(openvino.InferRequest)
    log_calls(openvino.InferRequest, "infer")


def hook_method(owner: str, method: str) -> Callable[[Any], None]:
    def hook(module: Any) -> None:
        if hasattr(getattr(module, owner, None), method):
            log_calls(getattr(module, owner), method)

    return hook


HOOKS: dict[str, Callable[[Any], None]] = {
    "torch": hook_torch,
    "tensorflow": hook_tensorflow,
    "keras": hook_keras,
    "tf_keras": hook_keras,
    "paddle": hook_paddle,
    "onnxruntime": hook_onnxruntime,
    "openvino": hook_openvino,
    "transformers.generation.utils": hook_method("GenerationMixin", "generate"),
    "transformers.pipelines.base": hook_method("Pipeline", "__call__"),
    "sentence_transformers": hook_method("SentenceTransformer", "encode")}

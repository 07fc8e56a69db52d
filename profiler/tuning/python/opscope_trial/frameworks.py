"""Where each library's requests begin. The outermost of these calls is the one that counts."""

from __future__ import annotations

import sys
from typing import Any, Callable

from .calls import log_calls, note_version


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


def hook_method(owner: str, method: str) -> Callable[[Any], None]:
    def hook(module: Any) -> None:
        if hasattr(getattr(module, owner, None), method):
            log_calls(getattr(module, owner), method, lambda: False)

    return hook


HOOKS: dict[str, Callable[[Any], None]] = {
    "torch": hook_torch,
    "tensorflow": hook_tensorflow,
    "keras": hook_keras,
    "tf_keras": hook_keras,
    "transformers.generation.utils": hook_method("GenerationMixin", "generate"),
    "transformers.pipelines.base": hook_method("Pipeline", "__call__"),
    "sentence_transformers": hook_method("SentenceTransformer", "encode")}

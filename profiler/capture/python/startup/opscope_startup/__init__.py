"""What a recording does inside a program's Python. Nothing is loaded until a framework is."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False  # importing typing would slow every interpreter's start
if TYPE_CHECKING:
    from typing import Any, Callable


class ImportWatcher:
    """Acts once the program has imported a module, and never imports it."""

    def __init__(self) -> None:
        self._actions: dict[str, list[Callable[[Any], None]]] = {}
        self._searching: set[str] = set()

    def after(self, name: str, action: Callable[[Any], None]) -> None:
        if name in sys.modules:
            action(sys.modules[name])
        else:
            self._actions.setdefault(name, []).append(action)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in self._actions or name in self._searching:
            return None
        import importlib.util

        self._searching.add(name)
        try:
            spec: Any = importlib.util.find_spec(name)
        finally:
            self._searching.discard(name)
        if spec is not None and hasattr(spec.loader, "exec_module"):
            execute = spec.loader.exec_module

            def execute_and_act(module: Any) -> None:
                execute(module)
                for action in self._actions.pop(module.__name__, []):
                    action(module)

            spec.loader.exec_module = execute_and_act
        return spec


imports = ImportWatcher()
sys.meta_path.insert(0, imports)


def hook(framework: str, file: str, *words: str) -> None:
    """Once the framework is there, hand it to `install` in that file of this package."""
    def install(module: Any) -> None:
        __import__(__name__ + "." + file, fromlist=["install"]).install(module, *words)

    imports.after(framework, install)


# A module, a class, its method, and the name that traces/frameworks/ knows its calls by.
REQUEST_PARTS = (
    ("transformers.tokenization_utils_base", "PreTrainedTokenizerBase", "__call__",
     "transformers.tokenizer"),
    ("transformers.image_processing_utils", "BaseImageProcessor", "__call__",
     "transformers.image_processor"),
    ("transformers.feature_extraction_utils", "FeatureExtractionMixin", "__call__",
     "transformers.feature_extractor"),
    ("transformers.generation.utils", "GenerationMixin", "generate", "transformers.generate"),
    ("torchvision.transforms.transforms", "Compose", "__call__", "torchvision.transforms"),
    # Its nodes come from a file, so without this nothing would start the ticks.
    ("onnxruntime.capi.onnxruntime_inference_collection", "Session", "run_async",
     "onnxruntime.run_async"))
# Likewise, with no class for a module's own function.
MODEL_SETUPS = (
    ("onnxruntime", "InferenceSession", "__init__", "onnxruntime.InferenceSession"),
    ("openvino", "Core", "read_model", "openvino.read_model"),
    ("openvino", "Core", "compile_model", "openvino.compile_model"),
    ("paddle.inference", "", "create_predictor", "paddle.create_predictor"),
    ("tensorflow.python.saved_model.load", "", "load_partial", "tf.saved_model.load"),
    ("keras.src.saving.saving_api", "", "load_model", "keras.load_model"),
    ("transformers.modeling_utils", "PreTrainedModel", "from_pretrained",
     "transformers.from_pretrained"),
    # These wait for the hub, which would otherwise read as idle time.
    ("transformers.models.auto.auto_factory", "_BaseAutoModelClass", "from_pretrained",
     "transformers.from_pretrained"),
    ("transformers.models.auto.tokenization_auto", "AutoTokenizer", "from_pretrained",
     "transformers.from_pretrained"),
    ("transformers.pipelines", "", "pipeline", "transformers.pipeline"))


def start() -> None:
    hook("torch", "torch_calls")
    hook("torch._inductor.async_compile", "inductor_kernels")
    hook("keras", "keras_calls")
    hook("tf_keras", "keras_calls")
    hook("tensorflow", "tensorflow_version")
    hook("tensorflow.python.eager.polymorphic_function.tracing_compilation", "tensorflow_functions")
    hook("tensorflow.python.saved_model.function_deserialization", "tensorflow_functions")
    hook("paddle", "paddle_calls")
    hook("onnxruntime", "onnxruntime_profiles")
    hook("openvino", "openvino_calls")
    for module, owner, method, part in REQUEST_PARTS:
        hook(module, "request_parts", owner, method, part)
    for module, owner, method, part in MODEL_SETUPS:
        hook(module, "model_setups", owner, method, part)
    folder = os.environ.get("OPSCOPE_SPOOL")
    if folder and os.path.exists(folder + "/stacks"):
        from . import python_frames

        python_frames.install()

"""Records each outermost call of a PyTorch module, and with --layers every module's path."""

from __future__ import annotations

import functools
from typing import Any

from .module_paths import ModulePaths
from .padding import count_batch, count_in, count_padding, rows_of_integers
from .recorder import Framework, is_recording, note_python, process, thread
from .wrapping import hide_frame, keep_from_compiler

MOST_MODELS = 64


def install(torch: Any) -> None:
    """Wrap Module.__call__. Forward hooks would change how PyTorch compiles, and make it warn."""
    if not is_recording or not hasattr(torch, "nn"):
        return
    note_python()
    with_layers = process.opscope_capture_wants_layers() != 0
    begin_call, end_call = process.opscope_capture_call_begin, process.opscope_capture_call_end
    begin, end = process.opscope_capture_module_begin, process.opscope_capture_module_end
    is_compiling = getattr(getattr(torch, "compiler", None), "is_compiling", lambda: False)
    paths, framework = ModulePaths("named_modules"), int(Framework.PYTORCH)
    original = torch.nn.Module.__call__

    def token_counts(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """Sequences, and tokens in each. They tell a prompt from the tokens that follow it."""
        ids = args[0] if args else kwargs.get("input_ids")
        is_ids = type(ids) is torch.Tensor and ids.dtype in (torch.int64, torch.int32)
        return ids.shape if is_ids and ids.ndim == 2 and not is_tracing() else (0, 0)

    is_tracing = torch._C._get_tracing_state
    type_names = {torch.float32: b"f32", torch.float16: b"f16", torch.bfloat16: b"bf16",
                  torch.float64: b"f64"}
    seen: set[int] = set()

    def note_model(model: Any) -> None:
        """What explains slow products in a recording that has no primitives and no shapes."""
        if id(model) in seen or len(seen) > MOST_MODELS:
            return
        seen.add(id(model))
        process.opscope_capture_fact(b"framework_threads", b"%d" % torch.get_num_threads())
        weights = (weight for weight in torch.nn.Module.parameters(model)
                   if type(weight) is torch.nn.Parameter and weight.ndim > 1)
        if name := type_names.get(getattr(next(weights, None), "dtype", None)):
            process.opscope_capture_fact(b"weights_type", name)

    @functools.wraps(original)
    def call(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        if is_compiling():
            return original(self, *args, **kwargs)
        outermost = thread.outermost
        if outermost is None:
            note_model(self)
            begin_call(paths.of(self, None), framework, *token_counts(args, kwargs))
            if not is_tracing():
                count_padding(args, kwargs)
            thread.outermost = self
        if with_layers:
            begin(paths.of(self, outermost))
        try:
            return original(self, *args, **kwargs)
        except BaseException as error:
            hide_frame(error)
            raise
        finally:
            if with_layers:
                end()
            if outermost is None:
                thread.outermost = None
                end_call()

    torch.nn.Module.__call__ = call
    helpers = [member for member in vars(ModulePaths).values() if hasattr(member, "__code__")]
    keep_from_compiler(call, token_counts, hide_frame, *helpers)
    keep_from_compiler(note_model, count_padding, count_batch, count_in, rows_of_integers,
                       with_callees=True)

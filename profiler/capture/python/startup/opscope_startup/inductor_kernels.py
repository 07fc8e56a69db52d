"""Records the kernels that torch.compile generates, which are no ops to PyTorch.

Inductor's own switch for that changes the generated code, and so compiles everything anew.
"""

from __future__ import annotations

from typing import Any, Callable

from .recorder import encoded, is_recording, process


def as_op(name: bytes, kernel: Callable[..., Any]) -> Callable[..., Any]:
    begin, end = process.opscope_capture_op_begin, process.opscope_capture_end

    def run(*args: Any) -> Any:
        begin(name, None)
        try:
            return kernel(*args)
        finally:
            end()

    return run


def install(async_compile: Any) -> None:
    """Each generated file hands its globals to `wait`, once it has defined its kernels."""
    original: Any = getattr(getattr(async_compile, "AsyncCompile", None), "wait", None)
    if not is_recording or original is None:
        return

    def wait(self: Any, scope: dict[str, Any]) -> None:
        original(self, scope)
        for name, kernel in list(scope.items()):
            if name.startswith("cpp_fused") and callable(kernel):
                scope[name] = as_op(encoded(name), kernel)

    async_compile.AsyncCompile.wait = wait

"""Makes one of `opscope tune`'s runs repeatable, and saves what some of its calls take and give.

A call's tensors go to samples/MODEL/CALL/inputs and outputs, as numbered .npy files.
"""

from __future__ import annotations

import functools
import os
import sys
import threading
from typing import Any, Callable

from .wrapping import hide_frame, keep_from_compiler, leaves

MOST_MODELS, MOST_TENSORS, MOST_VALUES = 32, 32, 1 << 20
SAMPLED_CALLS = frozenset([0, *(4 ** power for power in range(16))])


class Thread(threading.local):
    is_inside = False


thread = Thread()
calls: dict[Any, list[int]] = {}  # for each kind of model: its number, and its calls so far


def as_array(value: Any) -> Any:
    """None for what is no tensor of real numbers."""
    import numpy

    torch, tensorflow = sys.modules.get("torch"), sys.modules.get("tensorflow")
    if torch and isinstance(value, torch.Tensor):
        value = value.detach()
        value = value.dequantize() if value.is_quantized else value
        value = value if value.layout == torch.strided else value.to_dense()
        value = (value.float() if value.is_floating_point() else value).numpy()
    elif tensorflow and isinstance(value, tensorflow.Tensor):
        value = numpy.asarray(value, "f4" if value.dtype.is_floating else None)
    is_numeric = isinstance(value, numpy.ndarray) and value.dtype.kind in "fiub"
    return value if is_numeric else None


def save(folder: str, values: Any) -> None:
    import numpy

    arrays = [array for array in map(as_array, leaves(values)) if array is not None]
    os.makedirs(folder)
    for number, array in enumerate(arrays[:MOST_TENSORS]):
        if array.size > MOST_VALUES:
            # An odd stride does not keep to a few columns.
            array = array.reshape(-1)[::array.size // MOST_VALUES + 1 | 1]
        kept = numpy.array(array, "<f4" if array.dtype.kind == "f" else "<i8", order="C")
        numpy.save(f"{folder}/{number:02}.npy", kept)


def try_to_save(folder: str, values: Any) -> None:
    try:
        save(folder + ".part", values)
        os.rename(folder + ".part", folder)
    except Exception:
        pass  # the call then counts as unchecked


def next_sample(kind: Any) -> str | None:
    """The folder for this call, if it is one of those that are saved."""
    if kind not in calls and len(calls) == MOST_MODELS:
        return None
    number, count = counts = calls.setdefault(kind, [len(calls), 0])
    counts[1] += 1
    if count not in SAMPLED_CALLS:
        return None
    rank = os.environ.get("RANK", "0")
    return f"{os.environ['OPSCOPE_TRIAL']}/samples/{rank}-{number}/{count:012}"


def sample_calls(owner: Any, kind_of: Callable[[Any], Any], is_traced: Callable[[], Any]) -> None:
    original = owner.__call__

    @functools.wraps(original)
    def call(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        if is_traced() or thread.is_inside:
            return original(self, *args, **kwargs)
        folder = next_sample(kind_of(self))
        if folder:
            try_to_save(folder + "/inputs", (args, kwargs))
        thread.is_inside = True
        try:
            result = original(self, *args, **kwargs)
        except BaseException as error:
            hide_frame(error)
            raise
        finally:
            thread.is_inside = False
        if folder:
            try_to_save(folder + "/outputs", result)
        return result

    owner.__call__ = call
    keep_from_compiler(call, next_sample, try_to_save, save, as_array, leaves)


def builds_graph() -> bool:
    tensorflow = sys.modules.get("tensorflow")
    return tensorflow is not None and not tensorflow.executing_eagerly()


def install(library: Any) -> None:
    if library.__name__ == "torch":
        library.default_generator.manual_seed(0)
        is_compiling = getattr(getattr(library, "compiler", None), "is_compiling", lambda: False)
        sample_calls(library.nn.Module, type, lambda: is_compiling() or library.jit.is_tracing())
    elif library.__name__ == "tensorflow":
        library.random.set_seed(0)
        sample_calls(type(library.function(lambda: None)),
                     lambda function: getattr(function, "__name__", None), builds_graph)
    elif hasattr(library, "Model"):
        sample_calls(library.Model, type, builds_graph)
    elif hasattr(library, "seed"):
        library.seed(0)

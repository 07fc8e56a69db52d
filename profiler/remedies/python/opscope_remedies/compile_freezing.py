"""Calls each outermost module through torch.compile, with its weights frozen."""

from __future__ import annotations

import weakref
from typing import Any

import torch

from . import ledger
from .guards import models
from .ledger import Remedy, first_line


class Compiled:
    def __init__(self, model: Any) -> None:
        owner = weakref.ref(model)
        self.has_failed = False
        self.versions = models.versions_of(models.parts_of(model))
        self.call = torch.compile(
            lambda *args, **kwargs: getattr(owner(), "forward")(*args, **kwargs))


def objection(model: Any) -> str | None:
    if torch.is_grad_enabled():
        return "gradients are being recorded"
    if any(map(models.has_hooks, models.parts_of(model))):
        return "the model has hooks"
    if isinstance(model, torch.jit.ScriptModule) or hasattr(model, "_orig_mod") \
            or model._compiled_call_impl is not None:
        return "the model is compiled already"
    return "it has no weights to freeze" if next(model.parameters(), None) is None else None


def install(remedy: Remedy, _: Any) -> None:
    compiled = models.ByModule(Compiled)

    def run(model: Any, args: Any, kwargs: Any, eager_call: Any) -> Any:
        if not remedy.is_on:
            return eager_call()
        reason = models.objection_to_inference(model, args, kwargs) or objection(model)
        if not reason and compiled.of(model).versions != models.versions_of(models.parts_of(model)):
            reason = "the weights have changed"
        if reason:
            remedy.stepped_aside(reason)
        if reason or compiled.of(model).has_failed:
            return eager_call()
        from torch._dynamo.exc import TorchDynamoException
        from torch._dynamo.utils import counters
        from torch._inductor import config

        frames, models.thread.is_compiled = counters["frames"]["total"], True
        try:
            # For this call alone, or the program's own compiled models would be frozen too.
            with config.patch(freezing=True):
                result = compiled.of(model).call(*args, **kwargs)
        except TorchDynamoException as error:
            compiled.of(model).has_failed = True
            remedy.stepped_aside("compiling failed: " + first_line(error))
        else:
            remedy.acted()
            return result
        finally:
            models.thread.is_compiled = False
            ledger.thread.setups += counters["frames"]["total"] != frames
        return eager_call()

    models.around_calls(models.Order.COMPILING, run)

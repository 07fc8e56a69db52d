"""Records no gradients in a model that is in eval() mode."""

from __future__ import annotations

from typing import Any

from .guards import models
from .ledger import Remedy


def install(remedy: Remedy, torch: Any) -> None:
    def without_gradients(model: Any, args: Any, kwargs: Any, call: Any) -> Any:
        if not remedy.is_on:
            return call()
        reason = models.objection_to_inference(model, args, kwargs) if torch.is_grad_enabled() \
            else "gradients are off already"
        if reason:
            remedy.stepped_aside(reason)
            return call()
        remedy.acted()
        # Not torch.inference_mode, whose results the caller could not change in place.
        with torch.no_grad():
            return call()

    models.around_calls(models.Order.GRADIENTS, without_gradients)

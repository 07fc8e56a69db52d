"""Adds to the config with which the program compiles a model for the CPU."""

from __future__ import annotations

import functools
from typing import Any

from opscope_startup.wrapping import hide_frame

from ..ledger import Remedy
from . import Settings


@functools.lru_cache(maxsize=None)
def settings_of(openvino: Any) -> Settings:
    settings, original = Settings(openvino), openvino.Core.compile_model

    def changed(core: Any, device: Any, config: Any) -> tuple[Any, Any]:
        # With no other device, that is where AUTO would run it too.
        if device != "CPU" and (device not in (None, "AUTO") or core.available_devices != ["CPU"]):
            settings.step_aside("the model is not compiled for the CPU alone")
            return device, config
        own: dict[str, Any] = {}
        settings.run_lines(config=own)
        # A key may be a property, which gives its name when it is called.
        given = {key if isinstance(key, str) else key(): value
                 for key, value in (config or {}).items()}
        if device == "CPU":
            return device, {**given, **own}
        if "DEVICE_PROPERTIES" in given:
            settings.step_aside("the program has its own settings for each device")
            return device, config
        return "AUTO", {**given, "DEVICE_PROPERTIES": {"CPU": own}}

    @functools.wraps(original)
    def compile_model(self: Any, model: Any, device_name: Any = None, config: Any = None,
                      **others: Any) -> Any:
        try:
            return original(self, model, *changed(self, device_name, config), **others)
        except BaseException as error:
            hide_frame(error)
            raise

    openvino.Core.compile_model = compile_model
    return settings


def install(remedy: Remedy, openvino: Any) -> None:
    settings_of(openvino).remedies.append(remedy)

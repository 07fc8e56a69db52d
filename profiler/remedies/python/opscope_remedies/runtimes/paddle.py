"""Changes a copy of the Config with which the program makes a predictor."""

from __future__ import annotations

import functools
import importlib
from typing import Any

from opscope_startup.wrapping import hide_frame

from .. import ledger
from ..ledger import Remedy
from . import Settings, Twins


class CurrentOutput:
    """The output of whichever twin ran last."""

    def __init__(self, predictor: RacingPredictor, name: str) -> None:
        self._predictor, self._name = predictor, name

    def __getattr__(self, member: str) -> Any:
        return getattr(self._predictor.latest.get_output_handle(self._name), member)


class RacingPredictor:
    """The program fills the plain predictor's inputs before the race says whose turn it is."""

    def __init__(self, plain: Any, twins: Twins[Any]) -> None:
        self._plain, self._twins, self.latest = plain, twins, plain
        self.__name__ = type(plain).__qualname__  # by which a trial knows it in every run

    def __getattr__(self, member: str) -> Any:
        return getattr(self._plain, member)

    def get_output_handle(self, name: str) -> Any:
        return CurrentOutput(self, name)

    def run(self, *inputs: Any, **named: Any) -> Any:
        self.latest = self._twins.current()
        if self.latest is not self._plain and not inputs and not named:
            with ledger.as_overhead():
                for name in self._plain.get_input_names():
                    own = self._plain.get_input_handle(name)
                    other = self.latest.get_input_handle(name)
                    other.copy_from_cpu(own.copy_to_cpu())
                    other.set_lod(own.lod())
        return self.latest.run(*inputs, **named)


def runs_elsewhere(config: Any) -> bool:
    switches = ("use_gpu", "use_xpu", "onnxruntime_enabled", "openvino_engine_enabled")
    return any(getattr(config, switch, bool)() for switch in switches)


@functools.lru_cache(maxsize=None)
def settings_of(paddle: Any, is_raced: bool) -> Settings:
    inference: Any = importlib.import_module("paddle.inference")
    settings, original = Settings(paddle), inference.create_predictor

    def create_changed(config: Any) -> Any:
        config = inference.Config(config)
        settings.run_lines(config=config)
        return original(config)

    @functools.wraps(original)
    def create_predictor(config: Any) -> Any:
        try:
            if runs_elsewhere(config):
                settings.step_aside("the predictor does not run on Paddle's CPU kernels")
                return original(config)
            if not is_raced:
                return create_changed(config)
            # Making a predictor uses its config up.
            kept, plain = inference.Config(config), original(config)
            return RacingPredictor(plain, Twins(settings, plain, lambda: create_changed(kept)))
        except BaseException as error:
            hide_frame(error)
            raise

    inference.create_predictor = create_predictor
    return settings


def install(remedy: Remedy, paddle: Any) -> None:
    settings_of(paddle, remedy.is_raced).remedies.append(remedy)

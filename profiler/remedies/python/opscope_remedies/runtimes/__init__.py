"""Remedies as a framework's own settings, made where the program compiles its model.

Each file is named after a framework's module, and has `install(remedy, framework)`.
"""

from __future__ import annotations

from typing import Any, Callable, Generic, TypeVar

from .. import ledger
from ..ledger import Remedy

Model = TypeVar("Model")


class Settings:
    """The remedies that one framework takes."""

    def __init__(self, framework: Any) -> None:
        self._framework = framework
        self.remedies: list[Remedy] = []

    def that_are_on(self) -> list[Remedy]:
        return [remedy for remedy in self.remedies if remedy.is_on]

    def step_aside(self, reason: str) -> None:
        for remedy in self.remedies:
            remedy.stepped_aside(reason)

    def run_lines(self, **names: Any) -> None:
        """Runs the very line that opscope prints as each remedy's fix."""
        module = self._framework.__name__
        for remedy in self.that_are_on():
            if not remedy.lines[module]:
                continue
            try:
                exec(remedy.lines[module].format(amount=remedy.amount),
                     {module: self._framework, **names})
            except Exception as error:
                remedy.give_up(f"this {module} does not take it: {ledger.first_line(error)}")
            else:
                note_built_in(remedy)


def note_built_in(remedy: Remedy) -> None:
    remedy.is_built_in = True
    remedy.acted()


class Twins(Generic[Model]):
    """For `tune`'s races: a model, compiled once for each set of remedies that gets a turn."""

    def __init__(self, settings: Settings, plain: Model, build: Callable[[], Model]) -> None:
        self._settings, self._build = settings, build
        self._models: dict[tuple[tuple[str, int], ...], Model] = {(): plain}

    def current(self) -> Model:
        way = tuple((remedy.id, remedy.amount) for remedy in self._settings.that_are_on())
        if way not in self._models:
            ledger.thread.setups += 1
            with ledger.as_overhead():
                self._models[way] = self._build()
        return self._models[way]

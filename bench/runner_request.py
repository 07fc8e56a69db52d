"""For the tests and benchmarks that want oneDNN's own log of a model."""

from __future__ import annotations

import json


def runner_alone(runner: object, *words: str) -> list[str]:
    """The command that starts a runner with no recorder. Each word is model=X or OPTION=VALUE."""
    options = [word.split("=", 1) for word in words]
    request = {"version": 1, "task": 0, "model": dict(options)["model"],
               "options": [option for option in options if option[0] != "model"],
               "first_traced_step": 0, "end_traced_step": 0,
               "script": {"scenarios": [], "items": [], "weights_follow_layout": False}}
    return ["sh", "-c", 'exec "$0" --messages /dev/stdin /dev/null <<"END"\n'
            + json.dumps(request) + "\nEND", str(runner)]

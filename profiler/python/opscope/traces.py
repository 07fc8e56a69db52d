"""The command line's results as DataFrames."""

from __future__ import annotations

import html
import json
import os
import tempfile
import warnings
from typing import TYPE_CHECKING, Any, Mapping, Sequence, Union

from .command import Error, TraceWarning, run

if TYPE_CHECKING:
    from pandas import DataFrame

File = Union[str, "os.PathLike[str]"]

# Every other column of the events is text, even where it looks like a number.
_EVENT_TYPES = {"start_ms": "float64", "duration_ms": "float64", "thread": "Int64", "step": "Int64",
                "rank": "Int64", "steady": "bool", "outermost": "bool", "collective": "boolean"}
_EXPORT_FORMATS = {".html": "html", ".htm": "html", ".csv": "events-csv", ".json": "chrome"}


def _pandas() -> Any:
    try:
        import pandas
    except ModuleNotFoundError as error:
        if error.name != "pandas":
            raise
        raise Error("results are DataFrames, which need pandas: pip install pandas") from None
    return pandas


def _result(command: str, operands: Sequence[str], options: Mapping[str, object]) -> DataFrame:
    pandas = _pandas()
    result = json.loads(run(command, operands, {**options, "format": "json"}))
    rows = result.pop("rows")
    # Without a row, JSON names no columns.
    columns = None if rows else run(command, operands, {**options, "format": "csv"}).split()[0]
    frame = pandas.DataFrame(rows, columns=columns and columns.split(","))
    frame.attrs.update(result)
    for warning in result["warnings"]:
        warnings.warn(warning, TraceWarning, stacklevel=3)
    return frame


def _format_of(path: File) -> str:
    stem, ending = os.path.splitext(os.fspath(path).lower())
    if ending in (".gz", ".zst"):
        ending = os.path.splitext(stem)[1]
    if ending not in _EXPORT_FORMATS:
        raise ValueError(f"{os.fspath(path)} does not end in .html, .csv or .json; name one of "
                         "them, or give to='html', 'events-csv' or 'chrome'")
    return _EXPORT_FORMATS[ending]


class Trace:
    """A trace, a verbose log or another profiler's output; several are the ranks of one job.

    Each method is the command of its name, and takes that command's options as keywords:
    `report(by=["op", "layer"], top=10)`. The frame's `attrs` has the rest of the command's JSON,
    such as `attrs["totals"]`.
    """

    def __init__(self, *paths: File, step_op: str | None = None, warmup: int | None = None) -> None:
        self._paths = [os.path.abspath(path) for path in paths]
        self._step_options = {"step_op": step_op, "warmup": warmup}
        self._summary = run("report", self._paths, {**self._step_options, "top": 10})

    @property
    def paths(self) -> list[str]:
        return self._paths

    def report(self, **options: object) -> DataFrame:
        """Calls, totals and ratios."""
        return _result("report", self.paths, {**self._step_options, **options})

    def layouts(self, **options: object) -> DataFrame:
        """The layout conversions, with their causes."""
        return _result("layouts", self.paths, {**self._step_options, **options})

    def cache(self, **options: object) -> DataFrame:
        """The primitive cache's misses at each capacity, or with `misses=True` each miss."""
        return _result("cache", self.paths, {**self._step_options, **options})

    def advise(self, **options: object) -> DataFrame:
        """The findings, with their savings and fixes."""
        return _result("advise", self.paths, {**self._step_options, **options})

    def events(self, **options: object) -> DataFrame:
        """Every event, as `export --to events-csv` writes it."""
        pandas = _pandas()
        with tempfile.NamedTemporaryFile(suffix=".csv") as file:
            self.export(file.name, to="events-csv", raw=True, **options)
            columns = pandas.read_csv(file.name, nrows=0).columns
            return pandas.read_csv(file.name, keep_default_na=False, na_values=[""],
                                   dtype={key: _EVENT_TYPES.get(key, "object") for key in columns})

    def export(self, path: File, to: str | None = None, **options: object) -> None:
        """Write the page to share, or the events. Without `to`, the file's ending chooses."""
        run("export", self.paths, {**self._step_options, **options, "to": to or _format_of(path),
                                   "output": os.path.abspath(path)})

    def __repr__(self) -> str:
        return self._summary

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(repr(self))}</pre>"


Side = Union[Trace, File, Sequence[Union[Trace, File]]]


def load(*paths: File, step_op: str | None = None, warmup: int | None = None) -> Trace:
    """Open a trace, or raise `Error` if it cannot be read."""
    return Trace(*paths, step_op=step_op, warmup=warmup)


def diff(before: Side, after: Side, **options: object) -> DataFrame:
    """Compare two runs, or two lists of runs. A verdict needs three runs a side."""
    operands: list[str] = []
    for side in (before, after):
        operands += ["--vs"] if operands else []
        for one in side if isinstance(side, Sequence) and not isinstance(side, str) else [side]:
            if not isinstance(one, Trace):
                operands.append(os.path.abspath(one))
                continue
            if len(one.paths) > 1:
                raise ValueError("a trace that was loaded from several files cannot be compared")
            operands += one.paths
            for name, value in one._step_options.items():
                if value is not None:
                    options.setdefault(name, value)
    return _result("diff", operands, options)

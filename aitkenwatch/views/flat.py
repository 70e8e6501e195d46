"""The JSON's runs as flat rows, for a data frame or a spreadsheet."""

import csv
import io
from collections.abc import Mapping, Sequence
from typing import Any

from aitkenwatch.views.words import plain

Cell = str | float | bool | None
Row = dict[str, Cell]

_FIELDS = """
    name path state metric unit step total_steps current
    final.value final.low final.high final.step
    best.value best.step best.checkpoint
    final_best.value final_best.low final_best.high
    limit.value limit.low limit.high
    score.name score.mode score.current score.best.value score.best.step score.best.checkpoint
    score.final.value score.final.low score.final.high
    score.final_best.value score.final_best.low score.final_best.high
    steps_remaining stages_remaining seconds_remaining verdict stop risk trend sweep chance
    target.value target.chance target.step
    baseline.name baseline.step baseline.difference baseline.chance baseline.problem
    baseline.score.difference baseline.score.chance
    deadline.time deadline.step deadline.value deadline.low deadline.high
    deadline.target_chance deadline.fits deadline.seconds_over deadline.problem
    plan_change.own_plan plan_change.assumes
    stopped.time stopped.step stopped.verdict stopped.reason stopped.checkpoint
    stopped.steps_saved stopped.seconds_saved
    reason
"""
_RENAMED = {"deadline.value": "deadline_value"}
"""Elsewhere `.value` is dropped, but a column named `deadline` would be taken for a time."""
_PATHS = {_RENAMED.get(it, it.removesuffix(".value").replace(".", "_")): it.split(".") for it in _FIELDS.split()}
"""By column, the way to its value in a run's JSON. Every report has them all, so that a script can rely on them."""
_FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")
"""Spreadsheets in East Asian locales also take the wide forms."""


def _found_at(path: list[str], document: Any) -> Cell:
    for name in path:
        document = None if document is None else document[name]
    value: Cell = document
    return value


def _cell(value: Cell) -> Cell:
    return plain(str(value)) if isinstance(value, str) else value


def rows_of(runs: Sequence[Mapping[str, Any]]) -> list[Row]:
    """All have the same keys, with a `param_NAME` for each param of any run."""
    params = dict.fromkeys(name for run in runs for name in run["params"] or ())
    rows = []
    for run in runs:
        row = {column: _found_at(path, run) for column, path in _PATHS.items()}
        row["problems"] = "; ".join(run["problems"]) or None
        row |= {f"param_{plain(name)}": (run["params"] or {}).get(name) for name in params}
        rows.append({column: _cell(value) for column, value in row.items()})
    return rows


def _inert(value: Cell) -> Cell:
    """An apostrophe keeps text from being run as a formula. A number is never one, and stays a number."""
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(_FORMULA_STARTS) else value


def as_csv(rows: Sequence[Row]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(rows[0] if rows else [*_PATHS, "problems"])
    writer.writerows(map(_inert, row.values()) for row in rows)
    return text.getvalue()

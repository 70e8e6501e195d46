"""From columns of named numbers, whatever text they came from, to series on a step axis."""

from collections.abc import Sequence, Set
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from aitkenwatch.logs import frameworks
from aitkenwatch.logs.formats.cells import iso_seconds_in, number_in, seconds_in
from aitkenwatch.logs.model.fits import FitLabel
from aitkenwatch.logs.model.limits import MAX_STEP
from aitkenwatch.logs.model.log import Log, printable
from aitkenwatch.logs.model.names import Axis, axis_of, counts, is_curve, labels_a_fit, words
from aitkenwatch.logs.model.points import Floats, Indices, Mask, Points, Unit

_LATEST_SECOND = 1e11
"""Derived: a time past this, the year 5138, counts milliseconds or something finer."""
_FINER_UNITS_FROM = _LATEST_SECOND * np.array([1, 1e3, 1e6])
"""Where milliseconds, microseconds and nanoseconds begin."""
_DATE_NAMES = (("date",), ("datetime",), ("date", "time"))
_DAY_NUMBERS = (36_526, 73_051)
_UNIX_DAY_NUMBER = 25_569
"""Derived: a spreadsheet counts days from 30 December 1899. These are the years 2000, 2100 and 1970."""
_DAY_SECONDS = 86_400
_PLANNED_STEPS = (("total", "steps"), ("max", "steps"))
_PLANNED_EPOCHS = (("total", "epochs"), ("max", "epochs"))
CHOSEN_STEP = Axis("step", rank=-1)
FALLBACK_STEP = Axis("step", rank=99)
"""These rank before and after every name that a step may have."""
_LABEL_PREFIX = "\0"
"""No name in a file starts with it."""
_COUNTED_UNITS: tuple[Unit, ...] = ("step", "epoch")


class Column(NamedTuple):
    """The numbers under one name, and the rows of the batch that they are in."""

    rows: Indices
    values: Floats

    def in_row_order(self) -> "Column":
        order = self.rows.argsort(kind="stable")
        return Column(self.rows[order], self.values[order])


Columns = dict[str, Column]


def label_column(name: str) -> str:
    """The name for a column that tells fits apart and is no series."""
    return _LABEL_PREFIX + name


def column_of(name: str, rows: Indices, cells: Sequence[Any], types: Set[type] = frozenset((str,))) -> Column:
    """The cells that hold numbers, or times if that is what the name says. `types` are those of the cells."""
    if types.isdisjoint((str, float, int)):
        return Column(rows[:0], np.empty(0))
    if types == {str} and not all(cells):
        filled = np.fromiter(map(bool, cells), bool, len(cells))
        return column_of(name, rows[filled], list(filter(None, cells)))
    if types <= {str, float, int}:
        with suppress(ValueError, OverflowError):
            return Column(rows, np.fromiter(map(float, cells) if str in types else cells, np.float64, len(cells)))
    is_clock = counts(name) == "wall"
    if is_clock and (seconds := iso_seconds_in(cells)):
        return Column(rows, np.array(seconds))
    convert = seconds_in if is_clock else number_in
    # Text columns repeat themselves, and failing to convert a cell is slow.
    texts = set(cells) if types == {str} else {cell for cell in cells if isinstance(cell, str)}
    converted = {text: convert(text) for text in texts}
    if types == {str} and set(converted.values()) == {None}:
        return Column(rows[:0], np.empty(0))
    numbers = [converted[cell] if isinstance(cell, str) else convert(cell) for cell in cells]
    present = np.array([number is not None for number in numbers], dtype=bool)
    return Column(rows[present], np.array([number for number in numbers if number is not None], dtype=np.float64))


def plan_in(values: Floats) -> float | None:
    return float(values[-1]) if 0 < values[-1] < MAX_STEP else None


def _axis(name: str, columns: Columns, step_name: str | None) -> Axis | None:
    """What a column counts. `step_name` is the column that the user chose as the axis."""
    axis = axis_of(name)
    # The papers' logs count stages, beside a column named `error`.
    if name.lower() == "stage" and "error" in map(str.lower, columns):
        axis = FALLBACK_STEP
    if step_name is None:
        return axis
    chosen = step_name.casefold()
    if name.casefold() == chosen:
        return axis if counts(name) == "epoch" else CHOSEN_STEP
    is_overruled = axis is not None and axis.what == "step" and chosen in map(str.casefold, columns)
    return None if is_overruled else axis


def _may_count_steps(name: str) -> bool:
    """Whether a plan in steps could be in this column's unit, as it is not in tokens or seconds."""
    return counts(name) == "step" or any(counts(word) == "step" for word in words(name))


def _axis_values(columns: Columns, axes: dict[str, Axis], row_count: int) -> dict[str, Floats]:
    """Each row's step, epoch and time, from the best column that it has for each; NaN where it has none."""
    by_sort: dict[str, Floats] = {}
    worst_first = sorted(axes, key=lambda name: -axes[name].rank)
    for name in worst_first:
        sort = axes[name].what
        rows, values = columns[name]
        usable = np.abs(values) < MAX_STEP
        if not usable.all():
            rows, values = rows[usable], values[usable]
        if sort == "wall" and values.max(initial=0) > _LATEST_SECOND:
            values = values / 1000.0 ** _FINER_UNITS_FROM.searchsorted(values)
        if sort == "wall" and words(name) in _DATE_NAMES:
            is_a_day = (_DAY_NUMBERS[0] <= values) & (values < _DAY_NUMBERS[1])
            values = np.where(is_a_day, (values - _UNIX_DAY_NUMBER) * _DAY_SECONDS, values)
        if sort not in by_sort:
            by_sort[sort] = np.full(row_count, np.nan)
        by_sort[sort][rows] = values
    return by_sort


def _fill_in_calls(axes: dict[str, Floats], calls: Column, row_count: int) -> Mask:
    """Give the rows that have no step or epoch a count of calls as their step, and say which those are."""
    step = axes.setdefault("step", np.full(row_count, np.nan))
    is_unplaced = np.isnan(step) & np.isnan(axes.get("epoch", np.nan))
    usable = is_unplaced[calls.rows] & (np.abs(calls.values) < MAX_STEP)
    step[calls.rows[usable]] = calls.values[usable]
    is_filled = np.zeros(row_count, dtype=bool)
    is_filled[calls.rows[usable]] = True
    return is_filled


def _add_series(log: Log, name: str, column: Column, axes: dict[str, Floats], first_row: int) -> None:
    """Give each value its row's step, else its row's epoch, else its place in its own series."""
    rows = column.rows
    # The step is filled in below.
    unplaced = Points(
        step=column.values,
        value=column.values,
        wall=axes["wall"][rows] if "wall" in axes else None,
        row=np.add(rows, first_row, dtype=np.float64),
        epoch=axes["epoch"][rows] if "epoch" in axes else None,
    )
    for unit in _COUNTED_UNITS:
        if unit not in axes:
            continue
        step = axes[unit][rows]
        known = ~np.isnan(step)
        if known.all():
            log.add(name, unit, unplaced._replace(step=step))
            return
        if known.any():
            log.add(name, unit, unplaced._replace(step=step).take(known))
            unplaced = unplaced.take(~known)
            rows = rows[~known]
    earlier = log.series.get((printable(name), "row"))
    first = earlier.count + 1.0 if earlier else 1.0
    log.add(name, "row", unplaced._replace(step=np.arange(first, first + len(rows))))


def _take_fit_labels(log: Log, columns: Columns, first_row: int, row_count: int) -> None:
    """Only rows with a loss or a score count, so that a fit has begun only when there is something to show of it."""
    names = [name for name in columns if labels_a_fit(name)]
    if not names:
        return
    has_a_curve = np.zeros(row_count, dtype=bool)
    for name in filter(is_curve, columns):
        has_a_curve[columns[name].rows] = True
    labels = dict(log.fit_labels)
    for name in names:
        rows, values = columns.pop(name) if name.startswith(_LABEL_PREFIX) else columns[name]
        usable = has_a_curve[rows] & ~np.isnan(values)
        labels[name] = labels.get(name, FitLabel()).after(
            np.add(rows[usable], first_row, dtype=np.float64), values[usable]
        )
    log.fit_labels = labels


def add_columns(log: Log, columns: Columns, *, first_row: int, row_count: int, step_name: str | None) -> None:
    """Add a batch of rows, the first of which is at `first_row` in its file."""
    columns = {name: column for name, column in columns.items() if not name.startswith(frameworks.SETTING_PREFIXES)}
    call_counters = [columns.pop(name) for name in frameworks.CALL_COUNTERS & columns.keys() if name != step_name]
    _take_fit_labels(log, columns, first_row, row_count)
    axes = {}
    for name in columns:
        if axis := _axis(name, columns, step_name):
            axes[name] = axis
    axis_values = _axis_values(columns, axes, row_count)
    is_foreign = any(axis is CHOSEN_STEP and not _may_count_steps(name) for name, axis in axes.items())
    by_calls = _fill_in_calls(axis_values, call_counters[0], row_count) if call_counters else None
    for name, column in columns.items():
        if name in axes or not name:
            continue
        if words(name) in _PLANNED_STEPS:
            log.facts = replace(log.facts, steps=plan_in(column.values))
        elif words(name) in _PLANNED_EPOCHS:
            log.facts = replace(log.facts, epochs=plan_in(column.values))
        else:
            _add_series(log, name, column, axis_values, first_row)
            if is_foreign or (by_calls is not None and by_calls[column.rows].any()):
                log.foreign_steps.add(printable(name))

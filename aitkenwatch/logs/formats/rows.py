"""From rows of named numbers, whatever text they came from, to tracks on a step axis."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np

from aitkenwatch.logs.names import Axis, axis_of, role_of, words
from aitkenwatch.logs.track import Floats, Indices, Log, Points, Unit

_MISSING = frozenset(("", "na", "n/a", "none", "null", "-", "--"))
_WRAPPED = re.compile(r"(?:tensor|np\.float\d+|tf\.Tensor)?[(\[]\s*([^,()\[\]\s]+)(?:\s*[)\]]$|,\s*[a-z])")
_EPOCH = datetime(1970, 1, 1)
_DURATION = re.compile(r"(\d+):(\d\d):(\d\d(?:\.\d*)?)")
_SPLIT_COLUMNS = ("split", "phase", "mode", "stage", "set", "subset")
_NAME_COLUMNS = ("tag", "metric", "name", "key", "metric name")
_PLAN_COLUMNS = {"total steps": "steps", "max steps": "steps", "total epochs": "epochs", "max epochs": "epochs"}


class Column(NamedTuple):
    rows: Indices
    values: Floats


Columns = dict[str, Column]


def number_in(cell: object) -> float | None:
    """The number in a cell, which may be NaN; None for an empty cell or text."""
    if isinstance(cell, str):
        try:
            return float(cell)
        except ValueError:
            text = cell.strip().replace("\N{MINUS SIGN}", "-")
        if wrapped := _WRAPPED.match(text):
            text = wrapped[1]
        try:
            return None if text.lower() in _MISSING else float(text.removesuffix("%"))
        except ValueError:
            return None
    if isinstance(cell, float) or (isinstance(cell, int) and not isinstance(cell, bool) and abs(cell) < 1e300):
        return float(cell)
    return None


def seconds_in(cell: object) -> float | None:
    """A number, an `H:MM:SS` duration or an ISO date, in seconds."""
    if not isinstance(cell, str) or ":" not in cell:
        return number_in(cell)
    if duration := _DURATION.fullmatch(cell.strip()):
        return 3600 * float(duration[1]) + 60 * float(duration[2]) + float(duration[3])
    try:
        moment = datetime.fromisoformat(cell.strip())
    except ValueError:
        return None
    return moment.timestamp() if moment.tzinfo else (moment - _EPOCH).total_seconds()


def column_of(name: str, rows: Indices, cells: Sequence[Any]) -> Column:
    if set(map(type, cells)) <= {str, float, int}:
        try:
            return Column(rows, np.fromiter(map(float, cells), np.float64, len(cells)))
        except (ValueError, OverflowError):
            pass
    axis = axis_of(name)
    convert = seconds_in if axis and axis.what == "wall" else number_in
    # Text columns repeat themselves, and failing to convert a cell is slow.
    known = {cell: convert(cell) for cell in {cell for cell in cells if isinstance(cell, str)}}
    numbers = [known[cell] if isinstance(cell, str) else convert(cell) for cell in cells]
    present = np.array([number is not None for number in numbers], dtype=bool)
    return Column(rows[present], np.array([number for number in numbers if number is not None], dtype=np.float64))


class Rows:
    """Gathers cells by name, in any order, for `add_rows`."""

    def __init__(self) -> None:
        self._parts: defaultdict[str, list[Column]] = defaultdict(list)

    def put(self, name: str, column: Column) -> None:
        if len(column.rows):
            self._parts[name].append(column)

    def put_cells(self, rows: Indices, cells: Mapping[str, Sequence[Any]], prefix: str = "") -> None:
        """Add cells of any type. A column of `train` and `val`, or of metric names, renames the cells beside it."""
        plain = {" ".join(words(name)): name for name in cells}
        value = plain.get("value")
        for key in (*_SPLIT_COLUMNS, *(_NAME_COLUMNS if value else ())):
            if key not in plain or not any(isinstance(c, str) and number_in(c) is None for c in cells[plain[key]]):
                continue
            groups = defaultdict(list)
            for index, label in enumerate(cells[plain[key]]):
                groups[str(label).strip()].append(index)
            for label, members in groups.items():
                rest = {name: [column[i] for i in members] for name, column in cells.items() if name != plain[key]}
                if key in _NAME_COLUMNS and value:
                    rest[label] = rest.pop(value)
                named = key in _SPLIT_COLUMNS and role_of(label)
                self.put_cells(rows[members], rest, f"{label}/" if named else prefix)
            return
        for name, column in cells.items():
            if dict in set(map(type, column)):
                nested = [index for index, cell in enumerate(column) if isinstance(cell, dict)]
                self.put_records(rows[nested], [column[index] for index in nested], f"{prefix}{name}/")
            self.put(name if axis_of(name) else prefix + name, column_of(name, rows, column))

    def put_records(self, rows: Indices, records: Iterable[Mapping[str, Any]], prefix: str = "") -> None:
        alike: defaultdict[tuple[str, ...], tuple[list[int], list[Any]]] = defaultdict(lambda: ([], []))
        for index, record in enumerate(records):
            members, values = alike[tuple(record)]
            members.append(index)
            values.extend(record.values())
        for keys, (members, values) in alike.items():
            self.put_cells(rows[members], {key: values[at :: len(keys)] for at, key in enumerate(keys)}, prefix)

    def columns(self) -> Columns:
        merged = {}
        for name, parts in self._parts.items():
            if len(parts) > 1:
                rows, values = (np.concatenate(side) for side in zip(*parts, strict=True))
                order = rows.argsort(kind="stable")
                parts = [Column(rows[order], values[order])]
            merged[name] = parts[0]
        return dict(sorted(merged.items(), key=lambda item: item[1].rows[0]))


def _axis(name: str, columns: Columns, step_name: str | None) -> Axis | None:
    if step_name is not None and name.casefold() == step_name.casefold():
        axis = axis_of(name)
        return axis if axis and axis.what == "epoch" else Axis("step", -1)
    # The papers' logs count stages; elsewhere a stage is a phase of training.
    axis = Axis("step", 99) if name.lower() == "stage" and "error" in map(str.lower, columns) else axis_of(name)
    overruled = step_name and axis and axis.what == "step" and step_name.casefold() in map(str.casefold, columns)
    return None if overruled else axis


def add_rows(log: Log, columns: Columns, first_row: int, count: int, step_name: str | None) -> None:
    """Give each value its row's step, else its row's epoch, else its place in its own series."""
    axes = {name: axis for name in columns if (axis := _axis(name, columns, step_name))}
    dense: dict[str, Floats] = {}
    for name in sorted(axes, key=lambda name: -axes[name].rank):
        rows, values = columns[name]
        if not (usable := np.isfinite(values)).all():
            rows, values = rows[usable], values[usable]
        if axes[name].what not in dense:
            dense[axes[name].what] = np.full(count, np.nan)
        dense[axes[name].what][rows] = values
    for name, (rows, values) in columns.items():
        if name in axes:
            continue
        if plan := _PLAN_COLUMNS.get(" ".join(words(name))):
            setattr(log.facts, plan, float(values[-1]) if 0 < values[-1] < math.inf else None)
            continue
        wall, epoch = (dense[what][rows] if what in dense else None for what in ("wall", "epoch"))
        left: Points | None = Points(values, values, wall, np.add(rows, first_row, dtype=np.float64), epoch)
        units: tuple[Unit, ...] = ("step", "epoch")
        for unit in units:
            if left is not None and unit in dense:
                step = dense[unit][rows]
                known = ~np.isnan(step)
                if known.all():
                    log.add(name, unit, left._replace(step=step))
                    left = None
                elif known.any():
                    log.add(name, unit, left._replace(step=step).take(known))
                    left, rows = left.take(~known), rows[~known]
        if left is not None:
            before = log.tracks[name, "row"].count if (name, "row") in log.tracks else 0
            log.add(name, "row", left._replace(step=np.arange(before + 1.0, before + len(rows) + 1)))


def add_records(log: Log, records: Sequence[Mapping[str, Any]], first_row: int, step_name: str | None) -> None:
    rows = Rows()
    rows.put_records(np.arange(len(records)), records)
    add_rows(log, rows.columns(), first_row, len(records), step_name)

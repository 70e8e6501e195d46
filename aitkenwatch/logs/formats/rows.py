"""From rows of named numbers, whatever text they came from, to tracks on a step axis."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from aitkenwatch.logs.formats.cells import is_missing, number_in, seconds_in
from aitkenwatch.logs.model.names import Axis, Kind, axis_of, meaning_of, role_of, words
from aitkenwatch.logs.model.options import MAX_SERIES, MAX_STEP, LogError
from aitkenwatch.logs.model.track import Floats, Indices, Log, Points, Unit, printable

_DEEPEST = 8
"""Objects nested deeper than this hold no metrics."""
_LATEST_SECOND = 1e11
"""A time past this, the year 5138, counts milliseconds or something finer."""
_SPLIT_COLUMNS = ("split", "phase", "mode", "stage", "set", "subset")
_NAME_COLUMNS = ("tag", "metric", "name", "key", "metric name")
_PLAN_COLUMNS = {"total steps": "steps", "max steps": "steps", "total epochs": "epochs", "max epochs": "epochs"}


class Column(NamedTuple):
    rows: Indices
    values: Floats


Columns = dict[str, Column]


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


def plan_in(values: Floats) -> float | None:
    return float(values[-1]) if 0 < values[-1] < MAX_STEP else None


def _label_column(cells: Mapping[str, Sequence[Any]]) -> tuple[str, str | None] | None:
    """In a long-format table: the column that says what each row is and, if it names metrics, their values' column."""
    plain = {" ".join(words(name)): name for name in cells}
    for key in (*_SPLIT_COLUMNS, *(_NAME_COLUMNS if "value" in plain else ())):
        if key in plain and any(isinstance(cell, str) and number_in(cell) is None for cell in cells[plain[key]]):
            return plain[key], plain["value"] if key in _NAME_COLUMNS else None
    return None


class Rows:
    """Gathers cells by name, in any order, for `add_rows`."""

    def __init__(self) -> None:
        self._parts: defaultdict[str, list[Column]] = defaultdict(list)
        self._unreadable: list[tuple[int, str, str]] = []

    def put(self, name: str, column: Column) -> None:
        if len(column.rows):
            self._parts[name].append(column)
            if len(self._parts) > MAX_SERIES:
                raise LogError(f"has more than {MAX_SERIES:,} series, which is the limit")

    def put_cells(self, rows: Indices, cells: Mapping[str, Sequence[Any]], prefix: str = "", depth: int = 0) -> None:
        """Add cells of any type. A column of `train` and `val`, or of metric names, renames the cells beside it."""
        if depth > _DEEPEST:
            return
        if labelled := _label_column(cells):
            key, value = labelled
            groups = defaultdict(list)
            for index, label in enumerate(cells[key]):
                groups[str(label).strip()].append(index)
            for label, members in groups.items():
                rest = {name: [column[i] for i in members] for name, column in cells.items() if name != key}
                if value:
                    rest[label or value] = rest.pop(value)
                split = "_".join(words(label)) + "/" if not value and role_of(label) else prefix
                self.put_cells(rows[members], rest, split, depth + 1)
            return
        for name, column in cells.items():
            if dict in set(map(type, column)):
                nested = [index for index, cell in enumerate(column) if isinstance(cell, dict)]
                self.put_records(rows[nested], [column[index] for index in nested], f"{prefix}{name}/", depth + 1)
            full_name, numbers = name if axis_of(name) else prefix + name, column_of(name, rows, column)
            self.put(full_name, numbers)
            if len(numbers.rows) < len(rows):
                self._note_unreadable(full_name, rows, column, numbers)

    def _note_unreadable(self, name: str, rows: Indices, cells: Sequence[Any], numbers: Column) -> None:
        axis = axis_of(name)
        is_clock = axis is not None and axis.what == "wall"
        if is_clock or meaning_of(name).kind is Kind.LOSS:
            for index in np.flatnonzero(~np.isin(rows, numbers.rows)).tolist():
                cell = cells[index]
                if cell and isinstance(cell, str) and not is_missing(cell) and (":" in cell or not is_clock):
                    self._unreadable.append((int(rows[index]), name, cell.strip()[:40]))
                    return

    def put_records(
        self, rows: Indices, records: Iterable[Mapping[str, Any]], prefix: str = "", depth: int = 0
    ) -> None:
        alike: defaultdict[tuple[str, ...], tuple[list[int], list[Any]]] = defaultdict(lambda: ([], []))
        for index, record in enumerate(records):
            members, values = alike[tuple(record)]
            members.append(index)
            values.extend(record.values())
        for keys, (members, values) in alike.items():
            self.put_cells(rows[members], {key: values[at :: len(keys)] for at, key in enumerate(keys)}, prefix, depth)

    def columns(self) -> Columns:
        merged = {}
        for name, parts in self._parts.items():
            if len(parts) > 1:
                rows, values = (np.concatenate(side) for side in zip(*parts, strict=True))
                order = rows.argsort(kind="stable")
                parts = [Column(rows[order], values[order])]
            merged[name] = parts[0]
        return dict(sorted(merged.items(), key=lambda item: item[1].rows[0]))

    def add_to(self, log: Log, first_row: int, count: int, step_name: str | None) -> None:
        add_rows(log, self.columns(), first_row, count, step_name)
        for _, name, cell in sorted(self._unreadable):
            log.unreadable.setdefault(name, cell)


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
        if not (usable := np.abs(values) < MAX_STEP).all():
            rows, values = rows[usable], values[usable]
        if axes[name].what == "wall" and values.max(initial=0) > _LATEST_SECOND:
            values = values / 1000.0 ** np.searchsorted(_LATEST_SECOND * np.array([1, 1e3, 1e6]), values)
        if axes[name].what not in dense:
            dense[axes[name].what] = np.full(count, np.nan)
        dense[axes[name].what][rows] = values
    for name, (rows, values) in columns.items():
        if name in axes or not name:
            continue
        if plan := _PLAN_COLUMNS.get(" ".join(words(name))):
            setattr(log.facts, plan, plan_in(values))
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
            before = track.count if (track := log.tracks.get((printable(name), "row"))) else 0
            log.add(name, "row", left._replace(step=np.arange(before + 1.0, before + len(rows) + 1)))


def add_records(log: Log, records: Sequence[Mapping[str, Any]], first_row: int, step_name: str | None) -> None:
    rows = Rows()
    rows.put_records(np.arange(len(records)), records)
    rows.add_to(log, first_row, len(records), step_name)

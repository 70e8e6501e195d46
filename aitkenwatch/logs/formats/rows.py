"""From rows of cells of any type, wide or long, flat or nested, to columns of numbers."""

import zlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np

from aitkenwatch.logs import frameworks
from aitkenwatch.logs.formats.cells import is_missing, number_in
from aitkenwatch.logs.formats.columns import Column, Columns, add_columns, column_of, label_column
from aitkenwatch.logs.formats.grouping import picked, places_of
from aitkenwatch.logs.model.limits import MAX_SERIES
from aitkenwatch.logs.model.log import Log
from aitkenwatch.logs.model.names import Kind, axis_of, counts, is_curve, labels_a_fit, meaning_of, role_of, words
from aitkenwatch.logs.model.points import Indices
from aitkenwatch.logs.model.problems import LogError, Problem, ProblemKind

Cells = Mapping[str, Sequence[Any]]
"""By name, one cell for each of some rows. Cells that are known to be numbers may be an array."""

_DEEPEST = 8
"""Tuned: objects nested deeper than this hold no metrics."""
_QUOTED_CHARACTERS = 40
"""Enough of a bad cell to find it by."""
_SPLIT_COLUMNS = ("split", "phase", "mode", "stage", "set", "subset")
_NAME_COLUMNS = ("tag", "metric", "name", "key", "metric name")


class _LongFormat(NamedTuple):
    labels: str
    """The column that says what each row is."""
    values: str | None
    """If the labels name metrics, the column of their values."""


class _BadCell(NamedTuple):
    row: int
    name: str
    text: str


def _has_words(cells: Sequence[Any]) -> bool:
    return any(isinstance(cell, str) and number_in(cell) is None for cell in cells)


def _long_format(cells: Cells) -> _LongFormat | None:
    by_words = {" ".join(words(name)): name for name in cells}
    for key in _SPLIT_COLUMNS:
        if key in by_words and _has_words(cells[by_words[key]]):
            return _LongFormat(labels=by_words[key], values=None)
    if "value" in by_words:
        for key in _NAME_COLUMNS:
            if key in by_words and _has_words(cells[by_words[key]]):
                return _LongFormat(labels=by_words[key], values=by_words["value"])
    return None


def _coded_labels(rows: Indices, cells: Sequence[Any]) -> Column:
    """A number for each cell that names a fit in words. A phase such as `train` is a role, and names none."""
    texts = {cell for cell in cells if isinstance(cell, str)}
    codes = {
        text: float(zlib.crc32(text.strip().encode(errors="replace")))
        for text in texts
        if number_in(text) is None and not is_missing(text) and role_of(text) is None
    }
    named = [index for index, cell in enumerate(cells) if isinstance(cell, str) and cell in codes]
    return Column(rows[named], np.array([codes[cells[index]] for index in named]))


def _first_bad_cell(name: str, rows: Indices, cells: Sequence[Any], numbers: Column) -> _BadCell | None:
    """In a column of losses or times, the first text that was meant as one and could not be read."""
    is_clock = counts(name) == "wall"
    if not is_clock and meaning_of(name).kind is not Kind.LOSS:
        return None
    for index in np.flatnonzero(~np.isin(rows, numbers.rows)).tolist():
        cell = cells[index]
        if not cell or not isinstance(cell, str) or is_missing(cell):
            continue
        if ":" in cell or not is_clock:
            return _BadCell(row=int(rows[index]), name=name, text=cell.strip()[:_QUOTED_CHARACTERS])
    return None


def _labels_in(name: str, cells: Sequence[Any]) -> list[str]:
    """Two different words of a column, which show that it varies."""
    texts = () if axis_of(name) or is_curve(name) else {cell for cell in cells if isinstance(cell, str)}
    return list(islice((text for text in texts if not is_missing(text) and number_in(text) is None), 2))


class Rows:
    """Gathers a batch's cells by name, in any order."""

    def __init__(self) -> None:
        self._parts: defaultdict[str, list[Column]] = defaultdict(list)
        self._bad_cells: list[_BadCell] = []
        self._labels: defaultdict[str, set[str]] = defaultdict(set)

    def put(self, name: str, column: Column) -> None:
        if len(column.rows):
            self._parts[name].append(column)
            if len(self._parts) > MAX_SERIES:
                raise LogError(Problem.of(ProblemKind.TOO_MANY_SERIES, limit=MAX_SERIES))

    def put_cells(self, rows: Indices, cells: Cells, prefix: str = "", depth: int = 0) -> None:
        if depth > _DEEPEST or prefix.startswith(frameworks.SETTING_PREFIXES):
            return
        for name in filter(labels_a_fit, () if depth else cells):
            self.put(label_column(name), _coded_labels(rows, cells[name]))
        if long_format := _long_format(cells):
            self._put_by_label(rows, cells, long_format, prefix, depth)
            return
        for name, column in cells.items():
            full_name = name if axis_of(name) else prefix + name
            if isinstance(column, np.ndarray):
                self.put(full_name, Column(rows, column))
                continue
            types = set(map(type, column))
            if types == {dict}:
                self.put_records(rows, column, prefix=f"{prefix}{name}/", depth=depth + 1)
                continue
            if dict in types:
                nested = np.flatnonzero([isinstance(cell, dict) for cell in column])
                self.put_records(rows[nested], picked(column, nested), prefix=f"{prefix}{name}/", depth=depth + 1)
            numbers = column_of(name, rows, column, types)
            self.put(full_name, numbers)
            if len(numbers.rows) < len(rows) and str in types:
                self._labels[full_name].update(_labels_in(full_name, column))
                bad_cell = _first_bad_cell(full_name, rows, column, numbers)
                if bad_cell:
                    self._bad_cells.append(bad_cell)

    def _put_by_label(self, rows: Indices, cells: Cells, long_format: _LongFormat, prefix: str, depth: int) -> None:
        """A column of `train` and `val`, or of metric names, renames the cells beside it."""
        by_label = places_of(map(str.strip, map(str, cells[long_format.labels])))
        others = {name: column for name, column in cells.items() if name != long_format.labels}
        for label, indices in by_label.items():
            labelled = {name: picked(column, indices) for name, column in others.items()}
            its_prefix = prefix
            if long_format.values:
                labelled[label or long_format.values] = labelled.pop(long_format.values)
            elif role_of(label):
                its_prefix = "_".join(words(label)) + "/"
            self.put_cells(rows[indices], labelled, prefix=its_prefix, depth=depth + 1)

    def put_records(self, rows: Indices, records: Sequence[dict[str, Any]], prefix: str = "", depth: int = 0) -> None:
        """Records with the same keys have their values laid end to end, so that a column is one slice."""
        for keys, indices in places_of(map(tuple, records)).items():
            alike = picked(records, indices)
            values = list(chain.from_iterable(map(dict.values, alike)))
            cells = {key: values[place :: len(keys)] for place, key in enumerate(keys)}
            self.put_cells(rows[indices], cells, prefix=prefix, depth=depth)

    def columns(self) -> Columns:
        """In the order in which they first appear."""
        merged = {}
        for name, parts in self._parts.items():
            if len(parts) == 1:
                merged[name] = parts[0]
            else:
                rows = np.concatenate([part.rows for part in parts])
                values = np.concatenate([part.values for part in parts])
                merged[name] = Column(rows, values).in_row_order()
        return {name: merged[name] for name in sorted(merged, key=lambda name: merged[name].rows[0])}

    def add_to(self, log: Log, *, first_row: int, row_count: int, step_name: str | None) -> None:
        add_columns(log, self.columns(), first_row=first_row, row_count=row_count, step_name=step_name)
        for name, labels in self._labels.items():
            if len(log.labels.setdefault(name, set())) < 2:
                log.labels[name] |= labels
        for cell in sorted(self._bad_cells):
            log.bad_cells.setdefault(cell.name, cell.text)


def add_records(log: Log, records: Sequence[dict[str, Any]], *, first_row: int, step_name: str | None) -> None:
    rows = Rows()
    rows.put_records(np.arange(len(records)), records)
    rows.add_to(log, first_row=first_row, row_count=len(records), step_name=step_name)

"""A user's own series or table, as a training problem."""

import math
import unicodedata
from collections import Counter
from pathlib import Path

import numpy as np

from aitkenwatch.aitken.family import Floats
from aitkenwatch.logs import LogError, NumberedRow, rows_in
from aitkenwatch.trainer.problems import Problem, scaled, series_problem

FROM_DATA = ("dow-jones", "series", "table")
DOW_JONES_CLOSES = 1003
_DOW_JONES_LAGS = 3
_DOW_JONES_HIDDEN = 6
_SERIES_LAGS = 5
_SERIES_HIDDEN = 7
"""These follow the paper's two experiments on series."""
_TABLE_HIDDEN = 8
"""Tuned: enough hidden units for a small table."""
_SIGMOID_RANGE = (0.1, 0.9)
"""What a sigmoid can reach without saturating."""
MAX_BYTES = 256 << 20
"""The whole table is held in memory."""
MAX_CLASSES = 100
"""A column with more different values holds names or free text."""
_SAMPLE_ROWS = 50
"""Tuned: enough to tell which columns hold numbers."""


class DataError(Exception):
    pass


def _number(row: NumberedRow, column: int) -> float | None:
    value = row.number(column)
    return value if value is not None and math.isfinite(value) else None


def _all_rows(path: Path) -> list[NumberedRow]:
    if not path.is_file() or path.stat().st_size > MAX_BYTES:
        raise DataError(f"{path} is not a file of at most {MAX_BYTES >> 20} MiB")
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    if "\0" in text:
        raise DataError(f"{path} holds zero bytes, so it is not UTF-8 text")
    try:
        rows = rows_in(text)
    except LogError as error:
        raise DataError(f"{path}, {error}") from None
    if not rows:
        raise DataError(f"{path} is empty")
    return rows


def _header_and_rows(path: Path, wanted: str) -> tuple[list[str], list[NumberedRow]]:
    """The header, if there is one, and the rows of data. Titles above them are passed over."""
    rows = _all_rows(path)
    width = len(rows[len(rows) // 2].cells)
    for start, row in enumerate(rows):
        has_a_number = any(_number(row, column) is not None for column in range(len(row.cells)))
        if has_a_number and len(row.cells) >= width:
            # A row of units may lie between the names and the numbers.
            nearest_first = [[name.strip() for name in above.cells] for above in reversed(rows[:start])]
            header = max(nearest_first, key=lambda names: wanted in map(str.casefold, names), default=[])
            return header, rows[start:]
    raise DataError(f"{path} has no row of numbers")


def _numbers(path: Path, rows: list[NumberedRow], column: int) -> Floats:
    values = []
    for row in rows:
        value = _number(row, column)
        if value is None:
            cell = row.text(column)
            raise DataError(f"{path}, line {row.line}: column {column + 1} holds {cell!r}, which is not a number")
        values.append(value)
    return np.array(values)


def _class_label(cell: str) -> str:
    """Letter case, spacing and a closing full stop do not tell classes apart."""
    words = unicodedata.normalize("NFKC", cell).casefold().split()
    return " ".join(words).removesuffix(".")


def _classes(path: Path, rows: list[NumberedRow], column: int) -> Floats:
    """One column a class."""
    labels = [_class_label(row.text(column)) for row in rows]
    counts = Counter(labels)
    if not 2 <= len(counts) <= MAX_CLASSES:
        raise DataError(
            f"{path}: column {column + 1} has {len(counts):,} different values, and classes take 2 to {MAX_CLASSES}; "
            "name the column to predict with --column"
        )
    for row, label in zip(rows, labels, strict=True):
        if not label or counts[label] == 1:
            fault = f"{label!r}, a class that no other row has" if label else "no class"
            raise DataError(f"{path}, line {row.line}: column {column + 1} holds {fault}")
    return np.asarray(np.array(labels)[:, None] == sorted(counts), dtype=np.float64)


def _is_numeric(sample: list[NumberedRow], column: int) -> bool:
    """A column is judged by most of its cells, so that a bad one is reported and does not hide the column."""
    return sum(_number(row, column) is not None for row in sample) >= len(sample) / 2


def _series_problem(path: Path, series: Floats, *, lags: int, hidden: int) -> Problem:
    # Two examples take two values beyond the lags.
    if len(series) < lags + 2:
        raise DataError(f"{path} has {len(series)} values, too few for {lags} lags")
    return series_problem(series, lags, hidden)


def _table_problem(path: Path, rows: list[NumberedRow], *, numeric: list[int], target: int) -> Problem:
    features = [_numbers(path, rows, column) for column in numeric if column != target]
    if not features:
        raise DataError(f"{path} has no column of numbers beside the target; for a single series, use `train series`")
    inputs = np.column_stack(features)
    if target not in numeric:
        return Problem(inputs=scaled(inputs, -1, 1), targets=_classes(path, rows, target), hidden=_TABLE_HIDDEN)
    return Problem(
        inputs=scaled(inputs, *_SIGMOID_RANGE),
        targets=scaled(_numbers(path, rows, target)[:, None], *_SIGMOID_RANGE),
        hidden=_TABLE_HIDDEN,
        regression=True,
    )


def problem_from(kind: str, path: Path, column: str | None, lags: int | None) -> Problem:
    """The target is the named column; by default `close`, or the last (for a series, the last of numbers)."""
    wanted = (column or "close").casefold()
    header, rows = _header_and_rows(path, wanted)
    sample = rows[:_SAMPLE_ROWS]
    filled = [place for place in range(len(sample[0].cells)) if any(row.text(place) for row in sample)]
    numeric = [place for place in filled if _is_numeric(sample, place)]
    if not numeric:
        raise DataError(f"{path} has no column of numbers")

    names = [name.casefold() for name in header]
    if column is not None and column.casefold() not in names:
        raise DataError(f"{path} has no column named {column}; it has {', '.join(header) or 'no header'}")
    last = filled[-1] if kind == "table" else numeric[-1]
    target = names.index(wanted) if wanted in names else last

    if kind == "table":
        return _table_problem(path, rows, numeric=numeric, target=target)
    if kind == "dow-jones":
        closes = _numbers(path, rows[:DOW_JONES_CLOSES], target)
        return _series_problem(path, closes, lags=lags or _DOW_JONES_LAGS, hidden=_DOW_JONES_HIDDEN)
    return _series_problem(path, _numbers(path, rows, target), lags=lags or _SERIES_LAGS, hidden=_SERIES_HIDDEN)

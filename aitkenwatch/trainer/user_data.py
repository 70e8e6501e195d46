"""A user's own series or table, as a training problem."""

import math
from pathlib import Path

import numpy as np

from aitkenwatch.aitken.family import Floats
from aitkenwatch.logs.formats.rows import number_in
from aitkenwatch.logs.formats.table import SEPARATORS, split_cells, unlocalised
from aitkenwatch.trainer.problems import Problem, scaled, series_problem

FROM_DATA = ("dow-jones", "series", "table")
DOW_JONES_CLOSES = 1003
MAX_BYTES = 256 << 20


class DataError(Exception):
    pass


def _number(cell: str) -> float | None:
    value = number_in(unlocalised(cell))
    return value if value is not None and math.isfinite(value) else None


def _read(path: Path) -> tuple[list[str], list[tuple[int, list[str]]]]:
    """The header, if there is one, and the numbered rows. Titles above them and empty rows are passed over."""
    if not path.is_file() or path.stat().st_size > MAX_BYTES:
        raise DataError(f"{path} is not a file of at most {MAX_BYTES >> 20} MiB")
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    if "\0" in text:
        raise DataError(f"{path} is not UTF-8 text")
    lines = [(number, line) for number, line in enumerate(text.splitlines(), 1) if line.strip(SEPARATORS + ' "')]
    if not lines:
        raise DataError(f"{path} is empty")
    separator = next((candidate for candidate in SEPARATORS if candidate in lines[len(lines) // 2][1]), None)
    rows = [(number, split_cells(line, separator)) for number, line in lines if not line.startswith("#")]
    width = len(split_cells(lines[len(lines) // 2][1], separator))
    for start, (_, cells) in enumerate(rows):
        if len(cells) >= width and any(_number(cell) is not None for cell in cells):
            return [name.strip() for name in rows[start - 1][1]] if start else [], rows[start:]
    raise DataError(f"{path} has no row of numbers")


def _column(path: Path, rows: list[tuple[int, list[str]]], place: int) -> Floats:
    values = []
    for line, cells in rows:
        cell = cells[place] if place < len(cells) else ""
        if (value := _number(cell)) is None:
            raise DataError(f"{path}, line {line}: column {place + 1} holds {cell.strip()!r}, which is not a number")
        values.append(value)
    return np.array(values)


def problem_from(kind: str, path: Path, column: str | None, lags: int | None) -> Problem:
    """The target is the named column; by default `close`, or the last (for a series, the last of numbers)."""
    header, rows = _read(path)
    names, first = [name.casefold() for name in header], rows[0][1]
    numeric = [place for place, cell in enumerate(first) if _number(cell) is not None]
    if column is not None and column.casefold() not in names:
        raise DataError(f"{path} has no column named {column}; it has {', '.join(header) or 'no header'}")
    last = max(place for place, cell in enumerate(first) if cell.strip()) if kind == "table" else numeric[-1]
    wanted = (column or "close").casefold()
    target = names.index(wanted) if wanted in names else last
    if kind != "table":
        series = _column(path, rows[:DOW_JONES_CLOSES] if kind == "dow-jones" else rows, target)
        lags = lags or (3 if kind == "dow-jones" else 5)
        if len(series) < lags + 2:
            raise DataError(f"{path} has {len(series)} values, too few for {lags} lags")
        return series_problem(series, lags, 6 if kind == "dow-jones" else 7)
    if not (features := [_column(path, rows, place) for place in numeric if place != target]):
        raise DataError(f"{path} has no column of numbers beside the target; for a single series, use `train series`")
    inputs = np.column_stack(features)
    if target in numeric:
        return Problem(scaled(inputs, 0.1, 0.9), scaled(_column(path, rows, target)[:, None], 0.1, 0.9), 8, True)
    labels = np.array(["".join(cells[target : target + 1]).strip() for _, cells in rows])
    return Problem(scaled(inputs, -1, 1), (labels[:, None] == np.unique(labels)).astype(np.float64), 8)

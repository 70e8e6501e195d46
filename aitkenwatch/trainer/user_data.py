"""A user's own series or table, as a training problem."""

import math
import re
import unicodedata
from collections import Counter
from pathlib import Path

import numpy as np

from aitkenwatch.aitken.family import Floats
from aitkenwatch.logs.formats.cells import number_in, unlocalised
from aitkenwatch.logs.formats.table import SEPARATORS, is_open, split_cells
from aitkenwatch.trainer.problems import Problem, scaled, series_problem

FROM_DATA = ("dow-jones", "series", "table")
DOW_JONES_CLOSES = 1003
MAX_BYTES = 256 << 20
MAX_CLASSES = 100
_SUMMARY = re.compile(r"(?i)(grand )?totals?|sum|average|mean")
_REMARK = re.compile(r"```|#(?!N/A|[A-Z/0]+[!?])")
"""A spreadsheet's `#DIV/0!` opens a row, not a comment."""
Row = tuple[int, list[str]]
"""A line's number and its cells."""


class DataError(Exception):
    pass


def _number(cells: list[str], place: int) -> float | None:
    value = number_in(unlocalised(cells[place], cells)) if place < len(cells) else None
    return value if value is not None and math.isfinite(value) else None


def _lines(path: Path) -> list[tuple[int, str]]:
    """The numbered lines that hold something. A row with a line break in a quoted cell is one line."""
    if not path.is_file() or path.stat().st_size > MAX_BYTES:
        raise DataError(f"{path} is not a file of at most {MAX_BYTES >> 20} MiB")
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    if "\0" in text:
        raise DataError(f"{path} holds zero bytes, so it is not UTF-8 text")
    lines = []
    numbered = enumerate(text.split("\n"), 1)
    for number, line in numbered:
        while is_open(line):
            parts = [line]
            for _, more in numbered:
                parts.append(more)
                if more.count('"') % 2:
                    break
            else:
                raise DataError(f"{path}, line {number}: a quote is never closed")
            line = " ".join(parts)
        if line.strip(SEPARATORS + ' "') and not _REMARK.match(line):
            lines.append((number, line))
    return lines


def _read(path: Path, wanted: str) -> tuple[list[str], list[Row]]:
    """The header, if there is one, and the rows. Titles above them, empty rows and a total are passed over."""
    if not (lines := _lines(path)):
        raise DataError(f"{path} is empty")
    middle = lines[len(lines) // 2][1]
    separator = next((it for it in SEPARATORS if len(split_cells(middle, it)) > 1), None)
    rows = [(number, split_cells(line, separator)) for number, line in lines]
    if _SUMMARY.fullmatch("".join(rows[-1][1][:1]).strip(": ")):
        rows.pop()
    width = len(split_cells(middle, separator))
    for start, (_, cells) in enumerate(rows):
        if len(cells) >= width and any(_number(cells, place) is not None for place in range(len(cells))):
            # A row of units may lie between the names and the numbers.
            above = [[name.strip() for name in names] for _, names in reversed(rows[:start])]
            return max(above, key=lambda names: wanted in map(str.casefold, names), default=[]), rows[start:]
    raise DataError(f"{path} has no row of numbers")


def _column(path: Path, rows: list[Row], place: int) -> Floats:
    values = []
    for line, cells in rows:
        if (value := _number(cells, place)) is None:
            cell = "".join(cells[place : place + 1]).strip()
            raise DataError(f"{path}, line {line}: column {place + 1} holds {cell!r}, which is not a number")
        values.append(value)
    return np.array(values)


def _classes(path: Path, rows: list[Row], place: int) -> Floats:
    """One column a class. Letter case, spacing and a closing full stop do not tell classes apart."""
    cells = [unicodedata.normalize("NFKC", "".join(cells[place : place + 1])) for _, cells in rows]
    labels = [" ".join(cell.casefold().split()).removesuffix(".") for cell in cells]
    counts = Counter(labels)
    if not 2 <= len(counts) <= MAX_CLASSES:
        raise DataError(
            f"{path}: column {place + 1} has {len(counts):,} different values, and classes take 2 to {MAX_CLASSES}; "
            "name the column to predict with --column"
        )
    for (line, _), label in zip(rows, labels, strict=True):
        if not label or counts[label] == 1:
            fault = f"{label!r}, a class that no other row has" if label else "no class"
            raise DataError(f"{path}, line {line}: column {place + 1} holds {fault}")
    return np.asarray(np.array(labels)[:, None] == sorted(counts), dtype=np.float64)


def problem_from(kind: str, path: Path, column: str | None, lags: int | None) -> Problem:
    """The target is the named column; by default `close`, or the last (for a series, the last of numbers)."""
    wanted = (column or "close").casefold()
    header, rows = _read(path, wanted)
    names, sample = [name.casefold() for name in header], [cells for _, cells in rows[:50]]
    filled = [at for at in range(len(sample[0])) if any("".join(cells[at : at + 1]).strip() for cells in sample)]
    # A column is judged by most of its cells, so that a bad one is reported and does not hide the column.
    numeric = [at for at in filled if 2 * sum(_number(cells, at) is not None for cells in sample) >= len(sample)]
    if not numeric:
        raise DataError(f"{path} has no column of numbers")
    if column is not None and column.casefold() not in names:
        raise DataError(f"{path} has no column named {column}; it has {', '.join(header) or 'no header'}")
    target = names.index(wanted) if wanted in names else filled[-1] if kind == "table" else numeric[-1]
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
    return Problem(scaled(inputs, -1, 1), _classes(path, rows, target), 8)

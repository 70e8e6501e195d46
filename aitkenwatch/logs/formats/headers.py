"""What the columns of a training log's table are called, with a header or without one."""

from typing import NamedTuple

from aitkenwatch.logs.formats.cells import PROGRESS, number_in
from aitkenwatch.logs.formats.delimited import SEPARATORS, split_cells
from aitkenwatch.logs.model.limits import MAX_SERIES
from aitkenwatch.logs.model.names import axis_of, is_curve

_LONGEST_HEADER = 4 << 20
_MOST_SEPARATORS = 4 * MAX_SERIES
"""A line past these is not even split. They are loose, so that a header with too many names is refused as one."""
_MOST_WORDS = 4
"""Tuned: a cell with more words is a sentence and no name."""


class Header(NamedTuple):
    names: list[str]
    separator: str | None


def _header_separator(line: str) -> str | None:
    separator = max(SEPARATORS, key=lambda candidate: len(split_cells(line, candidate)))
    # Without an axis among them, words with spaces between are the name of a single column.
    if separator not in line and any(map(axis_of, line.split())):
        return None
    return separator


def _is_worth_judging(name: str, metric: str | None) -> bool:
    if name.endswith("__MIN"):
        # W&B exports `<run> - <metric>__MIN`, and a run may be called anything.
        name = name.removesuffix("__MIN").rpartition(" - ")[2]
    if len(name.split()) > _MOST_WORDS or ": " in name:
        return False
    return is_curve(name) or (bool(metric) and name.casefold() == str(metric).casefold())


def header_in(line: str, metric: str | None) -> Header | None:
    """The names and the separator, if a line is the header of a training log."""
    line = line.lstrip("# ")
    if len(line) > _LONGEST_HEADER or max(map(line.count, SEPARATORS + " ")) > _MOST_SEPARATORS:
        return None
    separator = _header_separator(line)
    names = [name.strip() for name in split_cells(line, separator)]
    if any(number_in(name) is not None for name in names):
        return None
    is_long_format = "value" in map(str.lower, names) and any(map(axis_of, names))
    if is_long_format or any(_is_worth_judging(name, metric) for name in names):
        return Header(names, separator)
    return None


def column_names(header: list[str], file_stem: str) -> list[str]:
    """A header's names, made unique."""
    has_one_series = sum(not axis_of(name) for name in header) == 1
    names = []
    seen = set()
    for place, name in enumerate(header, start=1):
        # TensorBoard exports a series as `Wall time,Step,Value`, and names it in the file's name.
        if has_one_series and name.lower() == "value":
            name = file_stem.rpartition("-tag-")[2]
        names.append(f"{name} (column {place})" if name and name in seen else name)
        seen.add(name)
    return names


def numbered_names(first_row: list[str]) -> list[str]:
    """Names for a table with no header. Its first column is the axis if it holds a count."""
    names = [f"column {place}" for place in range(1, min(len(first_row), MAX_SERIES) + 1)]
    first_cell = first_row[0].strip()
    if len(first_row) > 1 and first_cell.isdigit():
        names[0] = "step"
    elif len(first_row) > 1 and PROGRESS.fullmatch(first_cell):
        names[0] = "epoch"
    return names

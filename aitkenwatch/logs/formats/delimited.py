"""How delimited text falls into rows and cells, whether it is a training log or any other table."""

import csv
import re
from typing import NamedTuple

from aitkenwatch.logs.formats.cells import number_in, unlocalised
from aitkenwatch.logs.model.limits import MAX_LINE_BYTES
from aitkenwatch.logs.model.problems import LogError, Problem, ProblemKind

SEPARATORS = "\t;,|"
"""A comma comes after those that are used where it marks decimals. None stands for runs of spaces."""
_RULING = SEPARATORS + ' "-=:+'
_SUMMARY = re.compile(
    r"""(?ix)
    (?: grand[ ] | (?P<before>[a-z ]*) )
    (?: totals? | \b (?: sum | summary | means? | averages? | avg ) ) \b
    (?: [ :]*+ | (?P<after>[a-z :]*) )
    """
)
_REMARK = re.compile(r"```|#(?!N/A|[A-Z/0]+[!?])")
"""A spreadsheet's `#DIV/0!` opens a row, not a comment."""
_OPEN_QUOTE = re.compile(r'(?:^|[\t;,|]) *+"(?:[^"]++|"")*+$')

csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))


def split_cells(line: str, separator: str | None) -> list[str]:
    if separator is None:
        return line.split()
    if '"' not in line:
        return line.split(separator)
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True))


def separator_of(row: str) -> str | None:
    """The separator in a row of data. One that is only inside quotes counts last."""
    present = [separator for separator in SEPARATORS if separator in row]
    splitting = [separator for separator in present if len(split_cells(row, separator)) > 1]
    return next(iter(splitting or present), None)


def is_ruling(line: str) -> bool:
    """Whether a line is an empty row, or a rule under a header."""
    return not line.strip(_RULING)


def is_summary(first_cell: str, *, among_names: bool = False) -> bool:
    """Whether a row that opens with this cell is a total or an average of those above it.

    In a column of names the word must stand alone, since `mean teacher` names a model.
    """
    found = _SUMMARY.fullmatch(first_cell.strip())
    return found is not None and not (among_names and (found["before"] or found["after"]))


class RowJoiner:
    """Joins the lines of a row that has line breaks inside a quoted cell."""

    def __init__(self) -> None:
        self.open_lines: list[str] = []
        self.open_characters = 0

    def add(self, line: str) -> str:
        """The row that ends with this line; empty while a quoted cell is open."""
        has_odd_quotes = line.count('"') % 2 == 1
        if self.open_lines and has_odd_quotes:
            row = " ".join([*self.open_lines, line])
            self.abandon()
            return row
        if self.open_lines or (has_odd_quotes and _OPEN_QUOTE.search(line)):
            self.open_lines.append(line)
            self.open_characters += len(line) + 1
            return ""
        return line

    def abandon(self) -> None:
        self.open_lines = []
        self.open_characters = 0


class NumberedRow(NamedTuple):
    line: int
    """Counted from 1."""
    cells: list[str]

    def text(self, column: int) -> str:
        return self.cells[column].strip() if column < len(self.cells) else ""

    def number(self, column: int) -> float | None:
        return number_in(unlocalised(self.text(column), self.cells))


def rows_in(text: str) -> list[NumberedRow]:
    """The rows of a whole table with any titles and headers, but without remarks, empty rows or a closing total."""
    lines = []
    joiner = RowJoiner()
    first_line = 0
    for number, line in enumerate(text.split("\n"), start=1):
        if not joiner.open_lines:
            first_line = number
        row = joiner.add(line)
        # A lone dash is a missing value, which the caller must hear of.
        is_empty = is_ruling(row) and row.strip() != "-"
        if not is_empty and not _REMARK.match(row):
            lines.append((first_line, row))
    if joiner.open_lines:
        raise LogError(Problem.of(ProblemKind.UNCLOSED_QUOTE, line=first_line))
    if not lines:
        return []
    # Titles and totals are at the ends, so the middle line is data.
    _, middle = lines[len(lines) // 2]
    separator = separator_of(middle)
    rows = [NumberedRow(number, split_cells(row, separator)) for number, row in lines]
    return rows[:-1] if is_summary(rows[-1].text(0)) else rows

"""Reads many lines quickly: those that are equal but for their digits are interpreted once, then read by a template."""

import re
import string
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from aitkenwatch.logs.formats.columns import column_of
from aitkenwatch.logs.formats.console.counters import Field
from aitkenwatch.logs.formats.console.line import fields_in
from aitkenwatch.logs.formats.console.sieve import LONGEST_LINE, is_telling, may_hold_values
from aitkenwatch.logs.formats.console.tokens import tokens_in
from aitkenwatch.logs.formats.rows import Rows

_LONGEST_WITH_DIGITS = 2 * LONGEST_LINE
_FEWEST_FOR_A_TEMPLATE = 6
"""Tuned: for fewer alike lines than this, compiling a template costs more than it saves."""
_MOST_TEMPLATES = 20
"""Tuned: each is tried on all the alike lines that are left, which could otherwise take quadratic time."""
_DIGITS_AS_ZEROS = bytes.maketrans(string.digits.encode(), b"0" * len(string.digits))
_DIGITS = re.compile(r"(?<=\d[,:])(\d++)|\d++")


def _any_digits(text: str) -> str:
    """After a digit and a comma or a colon, it is their number that shows digits to be thousands or minutes."""
    return _DIGITS.sub(lambda found: f"[0-9]{{{len(found[1])}}}" if found[1] else "[0-9]++", re.escape(text))


def _template_of(line: str, fields: list[Field]) -> re.Pattern[str]:
    """A pattern for the lines that differ from this one only in their numbers, with a group for each field."""
    parts = {(field.start, field.end): f"({_any_digits(line[field.start : field.end])})" for field in fields}
    names = " ".join(field.name for field in fields)
    for token in tokens_in(line):
        # The digits of `top-1` matter, and those of `node7` do not.
        if token.lastgroup in ("word", "note") and (token[0] in names or is_telling(token[0])):
            parts[token.span()] = re.escape(token[0])
    pattern = ""
    previous = 0
    for (start, end), part in sorted(parts.items()):
        pattern += _any_digits(line[previous:start]) + part
        previous = end
    return re.compile(f"^{pattern}{_any_digits(line[previous:])}$", re.MULTILINE)


def _plain_numbers(cells: Sequence[str]) -> Sequence[str]:
    """One replacement over a whole column is quicker than one for each cell."""
    text = "\n".join(cells)
    plain = text.replace(",", "").replace("k", "e3").replace("K", "e3").replace("M", "e6")
    return cells if plain == text else plain.split("\n")


class AlikeLines:
    """Gathers the numbers in some of a block's lines."""

    def __init__(self, lines: list[str]) -> None:
        self._lines = lines
        # Both are keyed by the names of a line's fields.
        self._rows: defaultdict[tuple[str, ...], list[int]] = defaultdict(list)
        self._cells: defaultdict[tuple[str, ...], list[Sequence[str]]] = defaultdict(list)

    def read(self, rows: list[int]) -> None:
        """Read lines of one shape. The list is used up."""
        templates = 0
        without_fields = set()
        while rows:
            row = rows.pop()
            line = self._lines[row]
            outline = line.encode().translate(_DIGITS_AS_ZEROS)
            if outline in without_fields or len(line) > _LONGEST_WITH_DIGITS:
                continue
            if not may_hold_values(line):
                continue
            fields = fields_in(line)
            if not fields:
                without_fields.add(outline)
                continue
            names = tuple(field.name for field in fields)
            self._rows[names].append(row)
            self._cells[names].append([line[field.start : field.end] for field in fields])
            if len(rows) >= _FEWEST_FOR_A_TEMPLATE and templates < _MOST_TEMPLATES:
                templates += 1
                rows = self._read_by_template(_template_of(line, fields), names, rows)

    def _read_by_template(self, template: re.Pattern[str], names: tuple[str, ...], rows: list[int]) -> list[int]:
        """Returns the rows that do not match."""
        lines = [self._lines[row] for row in rows]
        # Usually all match, and one search of them all is quicker.
        found = template.findall("\n".join(lines)) if template.groups > 1 else []
        if len(found) == len(rows):
            self._rows[names] += rows
            self._cells[names] += found
            return []
        matches = list(map(template.fullmatch, lines))
        self._rows[names] += [row for row, match in zip(rows, matches, strict=True) if match]
        self._cells[names] += [match.groups() for match in matches if match]
        return [row for row, match in zip(rows, matches, strict=True) if not match]

    def as_rows(self) -> Rows:
        rows = Rows()
        for names, cells in self._cells.items():
            indices = np.array(self._rows[names])
            for place, name in enumerate(names):
                numbers = _plain_numbers([row[place] for row in cells])
                rows.put(name, column_of(name, indices, numbers).in_row_order())
        return rows

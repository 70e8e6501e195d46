"""Reads many lines quickly: one line of a shape is interpreted, and its fields show where the others have theirs."""

import re
from bisect import bisect_right
from collections import defaultdict
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from aitkenwatch.logs.formats.columns import Column, column_of
from aitkenwatch.logs.formats.console.counters import Field
from aitkenwatch.logs.formats.console.line import fields_in
from aitkenwatch.logs.formats.console.shapes import DIGITS_AS_ZEROS, Shapes, runs_in
from aitkenwatch.logs.formats.console.sieve import LONGEST_LINE, is_telling, may_hold_values
from aitkenwatch.logs.formats.console.tokens import tokens_in
from aitkenwatch.logs.formats.plain_numbers import is_digit, numbers_at
from aitkenwatch.logs.formats.rows import Rows
from aitkenwatch.logs.model.points import Indices, Mask

_LONGEST_WITH_DIGITS = 2 * LONGEST_LINE
_FEWEST_FOR_A_TEMPLATE = 4
"""Tuned: for fewer alike lines than this, a template costs more than it saves."""
_MOST_TEMPLATES = 20
"""Tuned: each is tried on all the alike lines that are left, which could otherwise take quadratic time."""
_FEWEST_TO_JOIN = 100
"""Tuned: fewer cells than this are converted more quickly one by one."""
_CACHED_LINES = 1024
"""Tuned: more than the lines with numbers in a config or a warning that is printed again and again."""
_AFTER_A_GROUP = re.compile(r"(?<=[0-9][,:])[0-9]")
"""After a digit and a comma or a colon, it is their number that shows digits to be thousands or minutes."""


class _Cells(NamedTuple):
    rows: Indices
    starts: Indices
    ends: Indices


@lru_cache(maxsize=_CACHED_LINES)
def _fields_of(line: str) -> list[Field] | None:
    """None for a line that is not even worth interpreting."""
    return fields_in(line) if len(line) <= _LONGEST_WITH_DIGITS and may_hold_values(line) else None


def _places_in_names(line: str, fields: list[Field]) -> set[int]:
    """The places in the words whose digits matter. Those of `top-1` do, and those of `node7` do not."""
    names = " ".join(field.name for field in fields)
    words = (token for token in tokens_in(line) if token.lastgroup in ("word", "note") and not token[0].isalpha())
    return {place for word in words if word[0] in names or is_telling(word[0]) for place in range(*word.span())}


def _plain_numbers(cells: str) -> str:
    return cells.replace(",", "").replace("k", "e3").replace("K", "e3").replace("M", "e6")


class AlikeLines:
    """Finds the numbers in some of a block's lines. They are laid end to end, and all places are in that text."""

    def __init__(self, lines: list[str], shapes: Shapes, rows: Indices) -> None:
        self._rows, firsts = shapes.grouped(rows)
        self._lines = [lines[row] for row in self._rows.tolist()]
        self._text = "\n".join([*self._lines, ""])
        # One byte to a character, so that a place is the same in both.
        self._bytes = np.frombuffer(self._text.encode("ascii", errors="replace"), np.uint8)
        self._line_starts = np.concatenate(([0], np.flatnonzero(self._bytes == ord("\n")) + 1))
        self._digit_runs = runs_in(is_digit(self._bytes))
        self._found: defaultdict[str, list[tuple[Indices, Indices, Indices]]] = defaultdict(list)
        """By name, what templates have found: the lines, and the starts and the ends of their cells."""
        self._found_singly: defaultdict[str, list[tuple[int, int, int]]] = defaultdict(list)
        for first, after in pairwise([*firsts, len(rows)]):
            if after - first < _FEWEST_FOR_A_TEMPLATE:
                self._read_singly(list(range(first, after)))
            else:
                self._read_singly(self._read_by_templates(first, after).tolist())

    def _read_singly(self, members: list[int]) -> None:
        without_fields = set()
        for member in reversed(members):
            line = self._lines[member]
            outline = line.encode().translate(DIGITS_AS_ZEROS)
            fields = None if outline in without_fields else _fields_of(line)
            if not fields:
                without_fields.add(outline)
                continue
            offset = int(self._line_starts[member])
            for name, start, end in fields:
                self._found_singly[name].append((member, offset + start, offset + end))

    def _read_by_templates(self, first: int, after: int) -> Indices:
        """Read the lines of one shape, which all have as many runs of digits. Returns those that are left."""
        members = np.arange(first, after)
        first_run, run_after = self._digit_runs[:, 0].searchsorted(self._line_starts[[first, after]])
        runs = self._digit_runs[first_run:run_after].reshape(len(members), -1)
        # A row for each line: its start, and then the start and the end of each of its runs of digits.
        edges = np.column_stack((self._line_starts[first:after], runs))
        for _ in range(_MOST_TEMPLATES):
            line = self._lines[members[-1]]
            fields = _fields_of(line)
            is_alike = self._alike(line, fields, edges)
            if is_alike.all():
                self._take(fields or [], members, edges)
                return members[:0]
            self._take(fields or [], members[is_alike], edges[is_alike])
            members, edges = members[~is_alike], edges[~is_alike]
            if len(members) < _FEWEST_FOR_A_TEMPLATE:
                break
        return members

    def _alike(self, line: str, fields: list[Field] | None, edges: Indices) -> Mask:
        """Which lines differ from this one, the last, only in their numbers."""
        is_alike = np.ones(len(edges), dtype=bool)
        if len(line) > _LONGEST_WITH_DIGITS:
            is_alike[:-1] = False
            return is_alike
        in_names = _places_in_names(line, fields or [])
        starts, ends = edges[:, 1::2], edges[:, 2::2]
        for run, (start, end) in enumerate((edges[-1, 1:] - edges[-1, 0]).reshape(-1, 2).tolist()):
            is_in_a_word = start in in_names
            if is_in_a_word or fields is None or _AFTER_A_GROUP.match(line, start):
                is_alike &= ends[:, run] - starts[:, run] == end - start
            if is_in_a_word:
                for place, digit in enumerate(line[start:end].encode()):
                    is_alike &= self._bytes.take(starts[:, run] + place, mode="clip") == digit
        return is_alike

    def _take(self, fields: list[Field], members: Indices, edges: Indices) -> None:
        """Between runs of digits all these lines are the same, so a place keeps its distance from the edge before."""
        own_edges = (edges[-1] - edges[-1, 0]).tolist()

        def in_each_line(place: int) -> Indices:
            edge = bisect_right(own_edges, place) - 1
            places: Indices = edges[:, edge] + (place - own_edges[edge])
            return places

        for name, start, end in fields:
            self._found[name].append((members, in_each_line(start), in_each_line(end)))

    def _cells_of(self, name: str) -> _Cells:
        singly = np.array(self._found_singly[name], dtype=np.intp).reshape(-1, 3).T
        members, starts, ends = map(np.concatenate, zip(singly, *self._found[name], strict=True))
        rows = self._rows[members]
        order = rows.argsort(kind="stable")
        return _Cells(rows[order], starts[order], ends[order])

    def _column(self, name: str, cells: _Cells) -> Column:
        rows, starts, ends = cells
        if len(rows) >= _FEWEST_TO_JOIN and (numbers := numbers_at(self._bytes, starts, ends)) is not None:
            return Column(rows, numbers)
        texts = "\n".join([self._text[start:end] for start, end in zip(starts.tolist(), ends.tolist(), strict=True)])
        return column_of(name, rows, _plain_numbers(texts).split("\n"))

    def as_rows(self) -> Rows:
        """Names come in the order in which they were first printed."""
        cells = {name: self._cells_of(name) for name in self._found.keys() | self._found_singly.keys()}
        rows = Rows()
        for name in sorted(cells, key=lambda name: (cells[name].rows[0], cells[name].starts[0])):
            rows.put(name, self._column(name, cells[name]))
        return rows

"""Delimited tables, as frameworks and people write them."""

import os
import re
from collections.abc import Sequence
from itertools import repeat
from operator import contains

import numpy as np

from aitkenwatch.logs.formats.cells import is_missing, may_be_localised, number_in, unlocalised
from aitkenwatch.logs.formats.columns import add_columns
from aitkenwatch.logs.formats.delimited import RowJoiner, is_ruling, is_summary, separator_of, split_cells
from aitkenwatch.logs.formats.grouping import picked, places_of
from aitkenwatch.logs.formats.headers import Header, column_names, header_in, numbered_names
from aitkenwatch.logs.formats.lines import LineParser, LineReader
from aitkenwatch.logs.formats.plain_numbers import numeric_columns, text_columns
from aitkenwatch.logs.formats.rows import Rows
from aitkenwatch.logs.model.limits import MAX_SERIES
from aitkenwatch.logs.model.log import Log
from aitkenwatch.logs.model.names import axis_of, counts, is_curve, words
from aitkenwatch.logs.model.options import ReadOptions
from aitkenwatch.logs.model.points import Indices
from aitkenwatch.logs.model.problems import LogError, Problem, ProblemKind

Row = list[str]

GIVE_UP_LINES = 50
"""Tuned: a table with no header that names a loss in this many lines is a data set."""
_LONGEST_OPEN_ROW = 1 << 16
"""Tuned: a quote that stays open for more characters than this was left open by a crash."""
_MOST_UNNAMED_COLUMNS = 7
"""Tuned: a row of more numbers than this, with no header and no step, is one series written across."""
_LOCALE_CELLS = 50
"""Tuned: this many cells show a row's locale, and looking at all would take quadratic time."""
_QUOTED_CHARACTERS = 80
"""Enough of a header to recognise it by."""
_PLAIN_NUMBER = re.compile(r" *+-?\d[\d.]*+ *")
_NAMED_COUNT = re.compile(r"(?i)(?:epoch|step|iter|iteration)[ _]?(\d+)(?:/\d+)?")


def _is_word(cell: str) -> bool:
    """Dates, `3/99` and `2.1G` are data too."""
    return cell.strip()[:1].isalpha() and number_in(cell) is None


def _unlocalised_columns(cells: Sequence[Sequence[str]], counters: list[int], width: int) -> list[Sequence[str]]:
    """The first `width` columns. `counters` are the places of the steps and the epochs."""
    columns = list(cells[:width])
    texts = ["\n".join(column) for column in columns]
    localised = set()
    for place, column in enumerate(columns):
        # Times are full of spaces and slashes between digits, and a colon in each cell shows that they are times.
        holds_times = all(map(contains, column, repeat(":")))
        if not holds_times and may_be_localised(texts[place]):
            localised.add(place)
    if any("," in texts[place] for place in localised):
        # Where a comma may mark decimals, a point may group thousands.
        localised.update(place for place, text in enumerate(texts) if "." in text)
    rows = list(zip(*cells[:_LOCALE_CELLS], strict=True)) if localised else []
    for place in localised:
        is_count = place in counters
        columns[place] = [unlocalised(cell, row, is_count) for cell, row in zip(cells[place], rows, strict=True)]
    return columns


class Table(LineParser):
    def __init__(self, path: str, options: ReadOptions) -> None:
        super().__init__(path, options)
        self._stem = os.path.splitext(os.path.basename(path))[0]
        self._names: list[str] = []
        self._separator: str | None = None
        self._joiner = RowJoiner()
        self._has_header = False
        self._has_rows = False
        self._has_steps = False
        self._lines_passed = 0
        """The lines above the table, which were neither a header nor a row."""
        self._likely_header = ""
        """Of those, the one to quote if no table is found."""

    def parse(self, block: bytes, log: Log) -> None:
        if not self._names:
            block = self._find_start(block, log)
        if block and not self.declined and not self._parse_regular_rows(block, log):
            self._parse_text(block, log)

    def parse_unfinished(self, line: bytes, log: Log) -> None:
        text = " ".join([*self._joiner.open_lines, line.decode(errors="replace").strip("\r")])
        if len(split_cells(text, self._separator)) >= len(self._names):
            super().parse_unfinished(line, log)

    def why_empty(self) -> Problem | None:
        if self._names or not self._lines_passed:
            return None
        if self._likely_header:
            return Problem.of(ProblemKind.NO_LOSS_IN_COLUMNS, header=self._likely_header.strip()[:_QUOTED_CHARACTERS])
        return Problem(ProblemKind.NO_HEADER)

    def _find_start(self, block: bytes, log: Log) -> bytes:
        """Read line by line until the columns are known, and return the rest."""
        used = 0
        for line in block.splitlines(keepends=True):
            used += len(line)
            if not line.isspace():
                self._parse_text(line, log)
            if self._names or self.declined:
                break
        return block[used:]

    def _parse_regular_rows(self, block: bytes, log: Log) -> bool:
        """Read a block by columns, unless it has a line that may be anything but a row."""
        if not self._separator or self._joiner.open_lines:
            return False
        if numbers := numeric_columns(block, len(self._names), self._separator):
            columns, row_count = numbers.by_name(self._names), numbers.row_count
            add_columns(log, columns, first_row=self.rows_read, row_count=row_count, step_name=self.options.step)
            self.rows_read += row_count
        elif (cells := text_columns(block, len(self._names), self._separator)) and self._are_all_rows(cells):
            self._add_cells([(np.arange(len(cells[0])), cells)], log)
        else:
            return False
        self._has_rows = self._has_steps = True
        return True

    def _are_all_rows(self, columns: list[list[str]]) -> bool:
        """A line with a plain count is no header or note, but it may be a comment or a total."""
        counted = [columns[place] for place in self._counters()]
        if not (any(map(all, counted)) and all("".join(cells).isdecimal() for cells in counted)):
            return False
        openings = () if columns[0] is counted[0] else set(columns[0])
        return not any(cell.startswith("#") or is_summary(cell) for cell in openings)

    def _counters(self) -> list[int]:
        """The places of the steps and the epochs."""
        return [place for place, name in enumerate(self._names) if counts(name) in ("step", "epoch")]

    def _parse_text(self, block: bytes, log: Log) -> None:
        rows: list[Row] = []
        for line in block.decode(errors="replace").replace("\r", "\n").split("\n"):
            if line and (self._joiner.open_lines or '"' in line):
                line = self._joined(line)
            if is_ruling(line):
                continue
            cells = split_cells(line, self._separator)
            if not cells:
                continue
            if header := self._new_header(line, cells):
                self._add_rows(rows, log)
                rows = []
                self._adopt(header, log)
            elif not self._names:
                rows += self._start_without_header(line)
            elif line.startswith("#"):
                continue
            elif len(cells) > len(self._names) and self._overflows(cells):
                self.reject(line.encode())
            else:
                rows.append(cells)
                if not self._has_rows and self._has_header:
                    self._has_rows = any(map(_PLAIN_NUMBER.match, cells))
        self._add_rows(rows, log)

    def _overflows(self, cells: Row) -> bool:
        """Whether a row has values that the header has no names for, as when two lines have run together."""
        return self._has_header and bool("".join(cells[len(self._names) :]).strip())

    def _is_whole_row(self, line: str) -> bool:
        cells = split_cells(line, self._separator)
        if len(cells) != len(self._names) or line.count('"') % 2:
            return False
        return bool(cells) and _PLAIN_NUMBER.fullmatch(cells[0]) is not None

    def _joined(self, line: str) -> str:
        """The row that ends with this line. A quote that a crash left open must not swallow the rows after it."""
        joiner = self._joiner
        if joiner.open_lines and (joiner.open_characters > _LONGEST_OPEN_ROW or self._is_whole_row(line)):
            joiner.abandon()
        return joiner.add(line)

    def _new_header(self, line: str, cells: Row) -> Header | None:
        if not self._has_header:
            return header_in(line, self.options.metric)
        if cells[0].isdigit() or any(map(_PLAIN_NUMBER.fullmatch, cells)):
            return None
        header = header_in(line, self.options.metric)
        if header is None or len(header.names) < min(2, len(self._names)):
            return None
        # Among rows, a remark that mentions the loss is no header.
        is_related = not set(self._names).isdisjoint(header.names) or any(map(axis_of, header.names))
        return header if is_related or not self._has_rows else None

    def _adopt(self, header: Header, log: Log) -> None:
        if len(header.names) > MAX_SERIES:
            raise LogError(Problem.of(ProblemKind.TOO_MANY_COLUMNS, limit=MAX_SERIES))
        if not self._has_header:
            log.series.clear()
        self._names = column_names(header.names, self._stem)
        self._separator = header.separator
        self._has_header = True

    def _start_without_header(self, line: str) -> list[Row]:
        """The rows in a first line of data, if the file's name or the user says which column is the loss."""
        separator = separator_of(line)
        cells = split_cells(line, separator)
        numbers = [cell for cell in cells if number_in(cell) is not None]
        is_data = len(numbers) > sum(map(_is_word, cells))
        chosen_by_number = words(self.options.metric or "")[:1] == ("column",)
        if not is_data or not (chosen_by_number or is_curve(self._stem)):
            self._pass_over(line, separator, is_text=len(numbers) < len(cells) / 2)
            return []
        self._separator = separator
        self._names = numbered_names(cells)
        if chosen_by_number:
            return [cells]
        has_step = self._names[0] == "step"
        is_written_across = len(numbers) > _MOST_UNNAMED_COLUMNS or (len(numbers) > 1 and "" in cells)
        if len(cells) == 1 or (len(cells) == 2 and has_step):
            self._names[-1] = self._stem
        elif is_written_across and not has_step:
            self._names = [self._stem]
            return [[cell] for cell in numbers]
        return [cells]

    def _pass_over(self, line: str, separator: str | None, is_text: bool) -> None:
        self._lines_passed += 1
        # A line of several cells is a likelier header than a title of one.
        is_likelier = len(split_cells(line, separator)) > 1 >= len(split_cells(self._likely_header, separator))
        if is_text and (is_likelier or not self._likely_header):
            self._likely_header = line
        if self._lines_passed > GIVE_UP_LINES:
            self.declined = self.why_empty()

    def _without_notes(self, rows: list[Row], step_place: int) -> list[Row]:
        """Once a table has had steps, a row with words in their place is a note or a total."""
        kept = []
        for row in rows:
            cell = row[step_place] if step_place < len(row) else ""
            if cell.isdigit() or not _is_word(cell):
                self._has_steps = True
            elif named := _NAMED_COUNT.fullmatch(cell.strip()):
                row[step_place] = named[1]
                self._has_steps = True
            elif self._has_steps and not is_missing(cell):
                continue
            kept.append(row)
        return kept

    def _add_rows(self, rows: list[Row], log: Log) -> None:
        if not rows:
            return
        counters = self._counters()
        if counts(self._names[0]) == "wall":
            rows = [row for row in rows if not is_summary(row[0])]
        elif counters and counters[0] > 0 and ("value",) not in map(words, self._names):
            # Beside a column of values, `total` names a metric.
            totals = {cell for cell in {row[0] for row in rows} if is_summary(cell, among_names=True)}
            rows = [row for row in rows if row[0] not in totals]
        if counters:
            rows = self._without_notes(rows, counters[0])
        # Rows are taken by length, so that a few long ones do not pad all the others.
        by_length = places_of(map(len, rows)).values()
        self._add_cells([(places, list(zip(*picked(rows, places), strict=True))) for places in by_length], log)

    def _add_cells(self, parts: list[tuple[Indices, Sequence[Sequence[str]]]], log: Log) -> None:
        """Each part is some of a batch's rows, and their cells by column."""
        batch = Rows()
        counters = self._counters()
        for places, cells in parts:
            columns = _unlocalised_columns(cells, counters, width=len(self._names))
            batch.put_cells(places, dict(zip(self._names, columns, strict=False)))
        row_count = sum(len(places) for places, _ in parts)
        batch.add_to(log, first_row=self.rows_read, row_count=row_count, step_name=self.options.step)
        self.rows_read += row_count


class TableFile(LineReader):
    parser_class = Table

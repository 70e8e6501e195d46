"""Delimited tables, as frameworks and people write them."""

import csv
import os
import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import islice

import numpy as np
import orjson

from aitkenwatch.logs.formats.cells import MAY_BE_LOCALISED, is_missing, number_in, unlocalised
from aitkenwatch.logs.formats.lines import LineParser
from aitkenwatch.logs.formats.rows import Column, Rows, add_rows
from aitkenwatch.logs.model.names import axis_of, is_curve, words
from aitkenwatch.logs.model.options import MAX_LINE_BYTES, MAX_SERIES, LogError, ReadOptions
from aitkenwatch.logs.model.track import Log

GIVE_UP_LINES = 50
"""A table with no header that names a loss in this many lines is a data set."""
SEPARATORS = "\t;,|"
_RULING = SEPARATORS + ' "-=:+'
"""A line of these alone is an empty row, or a rule under a header."""
_PLAIN_NUMBER = re.compile(r" *+-?\d[\d.]*+ *")
_PROGRESS = re.compile(r"\d++/\d+")
_NAMED_COUNT = re.compile(r"(?i)(?:epoch|step|iter|iteration)[ _]?(\d+)(?:/\d+)?")
_SUMMARY = re.compile(r"(?i)[a-z ]*(?:total|sum|mean|average|avg)[a-z :]*")
_OPEN_QUOTE = re.compile(r'(?:^|[\t;,|]) *+"(?:[^"]++|"")*+$')
_LONGEST_OPEN_ROW = 1 << 16
_LONGEST_HEADER = 4 << 20
csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))


def split_cells(line: str, separator: str | None) -> list[str]:
    if separator is None:
        return line.split()
    if '"' not in line:
        return line.split(separator)
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True))


def is_open(line: str) -> bool:
    """Whether a line ends inside a quoted cell, so that its row goes on in the next line."""
    return line.count('"') % 2 == 1 and _OPEN_QUOTE.search(line) is not None


def header_in(line: str, metric: str | None) -> tuple[list[str], str | None] | None:
    """The names and the separator, if a line is the header of a training log."""
    line = line.lstrip("# ")
    if len(line) > _LONGEST_HEADER or max(map(line.count, SEPARATORS + " ")) > 4 * MAX_SERIES:
        return None
    separator: str | None = max(SEPARATORS, key=lambda candidate: len(split_cells(line, candidate)))
    if separator and separator not in line:
        separator = None if any(map(axis_of, line.split())) else separator
    names = [name.strip() for name in split_cells(line, separator)]
    if any(number_in(name) is not None for name in names):
        return None
    short = [name for name in names if len(name.split()) <= 4 and ": " not in name]
    wanted = any(is_curve(name) or name.casefold() == (metric or "\n").casefold() for name in short)
    long_form = "value" in map(str.lower, names) and any(map(axis_of, names))
    return (names, separator) if wanted or long_form else None


def numeric_columns(block: bytes, width: int, separator: str) -> tuple[list[Column], int] | None:
    """The filled cells of each column and the row count, if every row is `width` plain numbers or empty cells.

    The block is rewritten as one JSON array, so that orjson converts all of its numbers in one call.
    """
    if (separator != "," and b"," in block) or any(mark in block for mark in b'"[{tfn'):
        return None
    text = np.frombuffer(bytearray(b"[" + block), np.uint8)
    ends = np.flatnonzero((text == ord(separator)) | (text == ord("\n")))
    marks = text[ends]
    if not len(ends) or len(ends) % width or ends[-1] != len(block):
        return None
    count = len(ends) // width
    if np.count_nonzero(marks == ord("\n")) != count or (marks[width - 1 :: width] != ord("\n")).any():
        return None
    before = text[ends - 1]
    returns = before[width - 1 :: width] == ord("\r")
    if b"\r" in block and np.count_nonzero(text == ord("\r")) != np.count_nonzero(returns):
        return None
    filled = (before >= ord("0")) & (before <= ord("9"))
    filled[width - 1 :: width] |= returns & (text[ends[width - 1 :: width] - 2] - ord("0") <= 9)
    cells = np.flatnonzero(filled)
    if not len(cells):
        return None
    text[ends] = np.where(filled, np.uint8(ord(",")), np.uint8(ord(" ")))
    text[ends[cells[-1]]] = ord("]")
    try:
        numbers = np.fromiter(orjson.loads(text.data), np.float64, len(cells))
    except ValueError:
        return None
    values = np.empty(len(ends))
    values[cells] = numbers
    by_column = np.ascontiguousarray(filled.reshape(count, width).T)
    return [Column(rows := np.flatnonzero(by_column[at]), values[at::width][rows]) for at in range(width)], count


class Table(LineParser):
    def __init__(self, path: str, options: ReadOptions) -> None:
        super().__init__(path, options)
        self._stem = os.path.splitext(os.path.basename(path))[0]
        self._names: list[str] = []
        self._separator: str | None = None
        self._named = False
        """Whether the names came from a header."""
        self._lines_passed = 0
        self._first_text = ""
        self._has_rows = self._has_counts = False
        self._open_row = ""

    def parse(self, block: bytes, log: Log) -> None:
        if not self._names:
            used = 0
            for line in block.splitlines(keepends=True):
                used += len(line)
                if not line.isspace():
                    self._parse_text(line, log)
                if self._names or self.declined:
                    break
            block = block[used:]
        if not block or self.declined:
            return
        found = None
        if self._separator and not self._open_row:
            found = numeric_columns(block, len(self._names), self._separator)
        if found is None:
            self._parse_text(block, log)
            return
        columns = {name: column for name, column in zip(self._names, found[0], strict=True) if len(column.rows)}
        add_rows(log, columns, self.rows_read, found[1], self.options.step)
        self.rows_read += found[1]
        self._has_rows = self._has_counts = True

    def parse_unfinished(self, line: bytes, log: Log) -> None:
        text = self._open_row + line.decode(errors="replace").strip("\r")
        if len(split_cells(text, self._separator)) >= len(self._names):
            super().parse_unfinished(line, log)

    def _joined(self, line: str) -> str:
        """The row that ends with this line; empty while a quoted cell is open."""
        if self._open_row:
            cells = split_cells(line, self._separator)
            is_row = len(cells) == len(self._names) and _PLAIN_NUMBER.fullmatch(cells[0]) and line.count('"') % 2 == 0
            # A quote that a crash left open must not swallow the rows after it.
            if not is_row and len(self._open_row) < _LONGEST_OPEN_ROW:
                if line.count('"') % 2 == 0:
                    self._open_row += f" {line}"
                    return ""
                line = f"{self._open_row} {line}"
            self._open_row = ""
        if is_open(line):
            self._open_row, line = line, ""
        return line

    def _new_header(self, line: str, cells: list[str]) -> tuple[list[str], str | None] | None:
        if self._named and (cells[0].isdigit() or any(map(_PLAIN_NUMBER.fullmatch, cells))):
            return None
        header = header_in(line, self.options.metric)
        if header is None or not self._named:
            return header
        # Among rows, a remark that mentions the loss is no header.
        related = not self._has_rows or not set(self._names).isdisjoint(header[0]) or any(map(axis_of, header[0]))
        return header if related and len(header[0]) >= min(2, len(self._names)) else None

    def _parse_text(self, block: bytes, log: Log) -> None:
        rows: list[list[str]] = []
        for line in block.decode(errors="replace").replace("\r", "\n").split("\n"):
            if line and (self._open_row or '"' in line):
                line = self._joined(line)
            if not line.strip(_RULING) or not (cells := split_cells(line, self._separator)):
                continue
            if header := self._new_header(line, cells):
                self._flush(rows, log)
                self._adopt(*header, log)
                rows = []
            elif not self._names:
                rows += self._start_without_header(line, log)
            elif line.startswith("#"):
                continue
            elif len(cells) > len(self._names) and self._named and "".join(cells[len(self._names) :]).strip():
                self.reject(line.encode())
            else:
                rows.append(cells)
                self._has_rows = self._has_rows or (self._named and any(map(_PLAIN_NUMBER.match, cells)))
        self._flush(rows, log)

    def _adopt(self, names: list[str], separator: str | None, log: Log) -> None:
        if len(names) > MAX_SERIES:
            raise LogError(f"has more than {MAX_SERIES:,} columns, which is the limit")
        if not self._named:
            log.tracks.clear()
        seen: set[str] = set()
        is_export = sum(not axis_of(name) for name in names) == 1
        self._names = []
        for place, name in enumerate(names, start=1):
            # TensorBoard exports a series as `Wall time,Step,Value`, and names it in the file's name.
            if name.lower() == "value" and is_export:
                name = self._stem.rpartition("-tag-")[2]
            self._names.append(f"{name} (column {place})" if name in seen and name else name)
            seen.add(name)
        self._separator, self._named = separator, True

    def _start_without_header(self, line: str, log: Log) -> list[list[str]]:
        separator = next((candidate for candidate in SEPARATORS if candidate in line), None)
        cells = split_cells(line, separator)
        numbers = [cell for cell in cells if number_in(cell) is not None]
        by_number = words(self.options.metric or "")[:1] == ("column",)
        # Dates, `3/99` and `2.1G` are data too.
        worded = sum(cell.strip()[:1].isalpha() and number_in(cell) is None for cell in cells)
        if len(numbers) > worded and (by_number or is_curve(self._stem)):
            self._separator = separator
            self._names = [f"column {place + 1}" for place in range(min(len(cells), MAX_SERIES))]
            first = cells[0].strip()
            if len(cells) > 1 and (_PROGRESS.fullmatch(first) or first.isdigit()):
                self._names[0] = "step" if first.isdigit() else "epoch"
            if not by_number and (len(cells) == 1 or (len(cells) == 2 and first.isdigit())):
                self._names[-1] = self._stem
            elif not by_number and len(numbers) > 1 and not first.isdigit() and (len(numbers) > 7 or "" in cells):
                self._names = [self._stem]
                return [[cell] for cell in numbers]
            return [cells]
        self._lines_passed += 1
        if not self._first_text or len(cells) > 1 >= len(split_cells(self._first_text, separator)):
            self._first_text = line if len(numbers) < len(cells) / 2 else self._first_text
        if self._lines_passed > GIVE_UP_LINES:
            self.declined = self.why_empty()
        return []

    def why_empty(self) -> str | None:
        if self._names or not self._lines_passed:
            return None
        if self._first_text:
            return f"has no loss among its columns ({self._first_text.strip()[:80]}); name one with --metric"
        return 'has no header; choose a column, as in --metric "column 2"'

    def _without_notes(self, rows: list[list[str]], at: int) -> list[list[str]]:
        """Once a table has had steps, a row with words in their place is a note or a total."""
        kept = []
        for row in rows:
            cell = row[at] if at < len(row) else ""
            if cell.isdigit():
                self._has_counts = True
            elif named := _NAMED_COUNT.fullmatch(cell.strip()):
                row[at], self._has_counts = named[1], True
            elif not cell.strip()[:1].isalpha() or number_in(cell) is not None:
                self._has_counts = True
            elif self._has_counts and not is_missing(cell):
                continue
            kept.append(row)
        return kept

    def _flush(self, rows: list[list[str]], log: Log) -> None:
        if not rows:
            return
        kinds = [axis.what if (axis := axis_of(name)) else None for name in self._names]
        counters = [at for at, kind in enumerate(kinds) if kind in ("step", "epoch")]
        if kinds[0] == "wall":
            rows = [row for row in rows if not _SUMMARY.fullmatch(row[0])]
        if counters:
            rows = self._without_notes(rows, counters[0])
        table = Rows()
        # Rows are taken by length, so that a few long ones do not pad all the others.
        by_length = defaultdict(list)
        for index, length in enumerate(map(len, rows)):
            by_length[length].append(index)
        for members in by_length.values():
            alike = rows if len(by_length) == 1 else [rows[index] for index in members]
            columns = _unlocalised_columns(alike, counters, len(self._names))
            table.put_cells(np.array(members), dict(zip(self._names, columns, strict=False)))
        table.add_to(log, self.rows_read, len(rows), self.options.step)
        self.rows_read += len(rows)


def _unlocalised_columns(rows: list[list[str]], counters: list[int], width: int) -> list[Sequence[str]]:
    columns: list[Sequence[str]] = list(islice(zip(*rows, strict=True), width))
    texts = ["\n".join(column) for column in columns]
    # Times are full of spaces and slashes between digits, and a colon in each cell shows that they are times.
    localised = [
        not all(":" in cell for cell in column) and MAY_BE_LOCALISED.search(text)
        for column, text in zip(columns, texts, strict=True)
    ]
    has_commas = any(found and "," in text for found, text in zip(localised, texts, strict=True))
    for at, column in enumerate(columns):
        if localised[at] or (has_commas and "." in texts[at]):
            columns[at] = [unlocalised(cell, row[:50], at in counters) for cell, row in zip(column, rows, strict=True)]
    return columns

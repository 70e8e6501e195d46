"""Delimited tables, as frameworks and people write them."""

import csv
import os
import re
from itertools import zip_longest

import numpy as np
import orjson

from aitkenwatch.logs.formats.lines import LineParser
from aitkenwatch.logs.formats.rows import Column, Columns, Rows, add_rows, number_in
from aitkenwatch.logs.names import axis_of, is_curve, words
from aitkenwatch.logs.options import MAX_LINE_BYTES, MAX_SERIES, LogError, ReadOptions
from aitkenwatch.logs.track import Log

GIVE_UP_LINES = 50
"""A table with no header that names a loss in this many lines is a data set."""
SEPARATORS = "\t;,|"
_PLAIN_NUMBER = re.compile(r" *-?\d[\d.]*")
_LOCALISED = re.compile(r"[,/ '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}](?<=\d.)\d")
_PROGRESS = re.compile(r"(\d+)/\d+")
_GROUPED = re.compile(r"-?[1-9]\d{0,2}(?:([, '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}])\d{3})(?:\1\d{3})*")
_DECIMAL_COMMA = re.compile(r"[-+]?\d*,\d+(?:[eE][-+]?\d+)?%?")
csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))


def split_cells(line: str, separator: str | None) -> list[str]:
    if separator is None:
        return line.split()
    if '"' not in line:
        return line.split(separator)
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True))


def unlocalised(cell: str, counts: bool = False) -> str:
    """Undo a locale's spelling. A step is a whole number, so `1,000` there groups thousands."""
    text = cell.strip()
    if counts and (progress := _PROGRESS.fullmatch(text)):
        return progress[1]
    if (grouped := _GROUPED.fullmatch(text)) and (counts or grouped[1] != ","):
        return text.replace(grouped[1], "")
    if "," in text and "." in text:
        return text.replace(",", "") if text.rfind(".") > text.rfind(",") else text.replace(".", "").replace(",", ".")
    return text.replace(",", ".") if _DECIMAL_COMMA.fullmatch(text) else cell


def header_in(line: str, metric: str | None) -> tuple[list[str], str | None] | None:
    """The names and the separator, if a line is the header of a training log."""
    line = line.lstrip("# ")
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
    filled = (before >= ord("0")) & (before <= ord("9"))
    filled[width - 1 :: width] |= (before[width - 1 :: width] == ord("\r")) & (
        text[ends[width - 1 :: width] - 2] - ord("0") <= 9
    )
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

    def parse(self, block: bytes, log: Log) -> None:
        while block and not self._names and not self.declined:
            head = block.splitlines(keepends=True)[: GIVE_UP_LINES + 1]
            used = 0
            for line in head:
                used += len(line)
                self._parse_text(line, log)
                if self._names or self.declined:
                    break
            block = block[used:]
        if not block or self.declined:
            return
        found = numeric_columns(block, len(self._names), self._separator) if self._separator else None
        if found is None:
            self._parse_text(block, log)
        else:
            self._add(log, {name: it for name, it in zip(self._names, found[0], strict=True) if len(it.rows)}, found[1])

    def parse_unfinished(self, line: bytes, log: Log) -> None:
        if len(split_cells(line.decode(errors="replace"), self._separator)) >= len(self._names):
            super().parse_unfinished(line, log)

    def _add(self, log: Log, columns: Columns, count: int) -> None:
        columns.pop("", None)
        add_rows(log, columns, self.rows_read, count, self.options.step)
        self.rows_read += count

    def _parse_text(self, block: bytes, log: Log) -> None:
        rows: list[list[str]] = []
        for line in block.decode(errors="replace").replace("\r", "\n").split("\n"):
            if not line.strip(' \t;,|"'):
                continue
            cells = split_cells(line, self._separator)
            numeric = cells and (cells[0].isdigit() or any(map(_PLAIN_NUMBER.fullmatch, cells)))
            header = None if numeric and self._named else header_in(line, self.options.metric)
            if header and len(header[0]) >= min(2, len(self._names) * self._named):
                self._flush(rows, log)
                self._adopt(*header, log)
                rows = []
            elif self._names:
                if not line.startswith("#"):
                    rows.append(cells)
            else:
                rows += self._start_without_header(line, log)
        self._flush(rows, log)

    def _adopt(self, names: list[str], separator: str | None, log: Log) -> None:
        if len(names) > MAX_SERIES:
            raise LogError(f"has more than {MAX_SERIES:,} columns, which is the limit")
        if not self._named:
            log.tracks.clear()
        seen: set[str] = set()
        self._names = []
        for place, name in enumerate(names, start=1):
            # TensorBoard exports a series as `Wall time,Step,Value`, and names it in the file's name.
            if name.lower() == "value" and all(axis_of(other) for other in names if other != name):
                name = self._stem.rpartition("-tag-")[2]
            self._names.append(f"{name} (column {place})" if name in seen and name else name)
            seen.add(name)
        self._separator, self._named = separator, True

    def _start_without_header(self, line: str, log: Log) -> list[list[str]]:
        separator = next((candidate for candidate in SEPARATORS if candidate in line), None)
        cells = split_cells(line, separator)
        numbers = [cell for cell in cells if number_in(cell) is not None]
        by_number = words(self.options.metric or "")[:1] == ("column",)
        if 2 * len(numbers) > sum(bool(cell.strip()) for cell in cells) and (by_number or is_curve(self._stem)):
            self._separator, self._names = separator, [f"column {place + 1}" for place in range(len(cells))]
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

    def _flush(self, rows: list[list[str]], log: Log) -> None:
        counters = [at for at, name in enumerate(self._names) if (axis := axis_of(name)) and axis.what != "wall"]
        width = len(self._names)
        for row in rows:
            if len(row) > width and "".join(row[width:]).strip() and self._named:
                self.bad_lines += 1
                row.clear()
        cells = list(zip_longest(*filter(None, rows), fillvalue=""))[:width]
        for at, column in enumerate(cells):
            if ":" not in column[-1] and _LOCALISED.search("\n".join(column)):
                cells[at] = tuple(unlocalised(cell, at in counters) for cell in column)
        if not cells:
            return
        # A row with words where its step should be is a note or a total.
        steps = cells[counters[0]] if counters and counters[0] < len(cells) else ()
        notes = {at for at, cell in enumerate(steps) if cell[:1].isalpha() and number_in(cell) is None}
        if notes and len(notes) < len(steps) + bool(self.rows_read):
            cells = [tuple(cell for at, cell in enumerate(column) if at not in notes) for column in cells]
        table = Rows()
        table.put_cells(np.arange(len(cells[0])), dict(zip(self._names, cells, strict=False)))
        self._add(log, table.columns(), len(cells[0]))

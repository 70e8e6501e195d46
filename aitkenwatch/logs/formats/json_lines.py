"""One JSON object a line, or a whole history saved as one JSON document."""

import json
import os
import re
from typing import Any

import orjson

from aitkenwatch.logs.formats.file_names import is_named_as_a_log
from aitkenwatch.logs.formats.json_records import JsonRecords
from aitkenwatch.logs.formats.lines import OPENING_BYTES, LineParser, LineReader, split_after
from aitkenwatch.logs.formats.rows import add_records
from aitkenwatch.logs.model.limits import MAX_JSON_BYTES
from aitkenwatch.logs.model.log import Log
from aitkenwatch.logs.model.names import is_curve
from aitkenwatch.logs.model.options import ReadOptions
from aitkenwatch.logs.model.problems import LogError, Problem, ProblemKind

GIVE_UP_ROWS = 1000
"""Tuned: a file with no loss in this many lines is a data set."""
_OPENS_A_DOCUMENT = re.compile(
    rb"""
    (?:\xef\xbb\xbf)? \s*+
    (?: \Z                                                          # nothing yet
      | \[ \s*+ (?: \{ | \Z )                                       # an array of rows
      | \{ [ ]*+ [\r\n]                                             # an indented object
      | \{ (?: [ ]*+ "[^"]*+ | .*? (?:loss(?:es)?|history) ) ":[ ]*+ \[   # an object of lists
    )
    """,
    re.VERBOSE | re.IGNORECASE,
)
_OBJECT_AND_MORE_LINES = re.compile(rb"\{.*\}[ \r]*+\n\s*+\S")
_KEY = re.compile(rb'"([^"\n]{1,200}+)"\s*+:')


def parse_json(text: bytes | str) -> Any:
    """Python writers put bare NaN in their JSON, which only the standard library accepts. None if it is no JSON."""
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError:
        try:
            return json.loads(text)
        except (ValueError, RecursionError):
            return None


def check_document_size(size: int) -> None:
    if size > MAX_JSON_BYTES:
        raise LogError(Problem.of(ProblemKind.FILE_TOO_LARGE, mebibytes=MAX_JSON_BYTES >> 20))


def read_document(descriptor: int, size: int) -> Any:
    check_document_size(size)
    return parse_json(os.pread(descriptor, size, 0).decode("utf-8-sig", errors="replace"))


class JsonLines(LineParser):
    def __init__(self, path: str, options: ReadOptions) -> None:
        super().__init__(path, options)
        self._lines_to_give_up = 0 if is_named_as_a_log(path.rpartition("/")[2]) else GIVE_UP_ROWS
        self._records = JsonRecords(options.step)

    def parse(self, block: bytes, log: Log) -> None:
        if self._lines_to_give_up:
            head, block = split_after(block, self._lines_to_give_up)
            self._add(head, log)
            self._lines_to_give_up -= len(head.splitlines())
            is_wanted = self.options.metric or any(is_curve(name) for name, _ in log.series)
            if not self._lines_to_give_up and not is_wanted:
                self.declined = Problem(ProblemKind.NO_LOSS_IN_KEYS)
                return
        if block:
            self._add(block, log)

    def why_empty(self) -> Problem | None:
        has_lines = self._lines_to_give_up < GIVE_UP_ROWS
        return Problem(ProblemKind.NOT_JSON_LINES) if has_lines and not self._records.count else None

    def _add(self, block: bytes, log: Log) -> None:
        if self._records.add_flat(block, log, is_lines=True):
            return
        lines = [line for line in block.splitlines() if line.lstrip().startswith(b"{")]
        try:
            records = list(map(orjson.loads, lines))
        except orjson.JSONDecodeError:
            records = self._sound_records(lines)
        self._records.add(records, log)

    def _sound_records(self, lines: list[bytes]) -> list[Any]:
        records = []
        for line in lines:
            record = parse_json(line.rstrip(b", "))
            if record is None:
                self.reject(line)
            else:
                records.append(record)
        return records


def _rows_of(document: Any) -> list[dict[str, Any]]:
    """From an array of rows, or from an object of lists that may be one level down."""
    if isinstance(document, list):
        return [row for row in document if isinstance(row, dict)]
    columns = dict(document)
    for name, inner in document.items():
        if isinstance(inner, dict):
            columns |= {f"{name}/{key}": cells for key, cells in inner.items()}
    lists = {name: cells for name, cells in columns.items() if isinstance(cells, list)}
    row_count = max(map(len, lists.values()), default=0)
    rows: list[dict[str, Any]] = [{} for _ in range(row_count)]
    for name, cells in lists.items():
        for row, cell in zip(rows, cells, strict=False):
            row.update(cell if isinstance(cell, dict) else {name: cell})
    return rows


class JsonFile(LineReader):
    """A document cannot grow without a change to its last bytes, so each new version is read as a rewrite."""

    parser_class = JsonLines

    def __init__(self, path: str, options: ReadOptions) -> None:
        super().__init__(path, options)
        self._may_be_document = not path.lower().endswith((".jsonl", ".ndjson"))
        self._is_document = False

    def read(self, descriptor: int, offset: int, end: int) -> int:
        if not offset and self._may_be_document:
            opening = os.pread(descriptor, OPENING_BYTES, 0)
            self._is_document = bool(_OPENS_A_DOCUMENT.match(opening)) and not _OBJECT_AND_MORE_LINES.match(opening)
            if self._is_document:
                self.log = self._settled
                return self._read_document(descriptor, end, opening)
        if self._is_document and os.pread(descriptor, OPENING_BYTES, offset).strip():
            # What looked like a document was the first of several lines.
            self._is_document = False
            self.log = self._settled = Log()
            return super().read(descriptor, 0, end)
        return super().read(descriptor, offset, end)

    def read_unfinished(self, descriptor: int, offset: int, end: int) -> None:
        if not self._is_document:
            super().read_unfinished(descriptor, offset, end)

    def why_empty(self) -> Problem | None:
        if self._is_document and not self.declined:
            return Problem(ProblemKind.NO_JSON_LIST)
        return super().why_empty()

    def _read_document(self, descriptor: int, end: int, opening: bytes) -> int:
        names = {key.decode(errors="replace") for key in _KEY.findall(opening)}
        is_wanted = self.options.metric or any(map(is_curve, names))
        if len(opening) < end and not is_wanted:
            self.declined = Problem(ProblemKind.NO_LOSS_IN_KEYS)
            return len(opening)
        document = read_document(descriptor, end)
        if document is None:
            return 0
        add_records(self.log, _rows_of(document), first_row=0, step_name=self.options.step)
        return end

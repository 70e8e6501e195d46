"""One JSON object a line, or a whole history saved as one JSON document."""

import json
import os
import re
from typing import Any

import orjson

from aitkenwatch.logs.formats.lines import LineParser, LineReader, split_after
from aitkenwatch.logs.formats.rows import add_records
from aitkenwatch.logs.model.names import is_curve
from aitkenwatch.logs.model.options import MAX_JSON_BYTES, LogError, ReadOptions
from aitkenwatch.logs.model.track import Log

GIVE_UP_ROWS = 1000
"""A file with no loss in this many lines is a data set."""
_DOCUMENT = re.compile(
    rb'(?i)(?:\xef\xbb\xbf)?\s*+(?:\Z|\[\s*+(?:\{|\Z)|\{(?: *+[\r\n]|(?: *+"[^"]*+|.*?(?:loss(?:es)?|history))": *+\[))'
)
"""Nothing yet, an array of rows, an indented object, or an object of lists like Keras's `history`."""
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


def read_document(descriptor: int, size: int) -> Any:
    if size > MAX_JSON_BYTES:
        raise LogError(f"is larger than {MAX_JSON_BYTES >> 20} MiB, which is the limit")
    return parse_json(os.pread(descriptor, size, 0).decode("utf-8-sig", errors="replace"))


class JsonLines(LineParser):
    _lines_to_decide = GIVE_UP_ROWS

    def parse(self, block: bytes, log: Log) -> None:
        if self._lines_to_decide:
            head, block = split_after(block, self._lines_to_decide)
            self._add(head, log)
            self._lines_to_decide -= len(head.splitlines())
            wanted = self.options.metric or any(is_curve(name) for name, _ in log.tracks)
            if not self._lines_to_decide and not wanted:
                self.declined = "has no loss among its keys; name one with --metric"
                return
        if block:
            self._add(block, log)

    def _add(self, block: bytes, log: Log) -> None:
        lines = [line for line in block.splitlines() if line.lstrip().startswith(b"{")]
        try:
            records = list(map(orjson.loads, lines))
        except orjson.JSONDecodeError:
            records = []
            for line in lines:
                if (record := parse_json(line.rstrip(b", "))) is None:
                    self.reject(line)
                else:
                    records.append(record)
        add_records(log, records, self.rows_read, self.options.step)
        self.rows_read += len(records)

    def why_empty(self) -> str | None:
        has_lines = self._lines_to_decide < GIVE_UP_ROWS
        return "is not valid JSON with one object a line" if has_lines and not self.rows_read else None


def _rows_of(document: Any) -> list[dict[str, Any]]:
    if isinstance(document, list):
        return [row for row in document if isinstance(row, dict)]
    rows: list[dict[str, Any]] = []
    columns = dict(document)
    for name, inner in document.items():
        if isinstance(inner, dict):
            columns |= {f"{name}/{key}": cells for key, cells in inner.items()}
    for name, cells in columns.items():
        if isinstance(cells, list):
            rows += [{} for _ in range(len(cells) - len(rows))]
            for row, cell in zip(rows, cells, strict=False):
                row.update(cell if isinstance(cell, dict) else {name: cell})
    return rows


class JsonFile(LineReader):
    """A document cannot grow without a change to its last bytes, so each new version is read as a rewrite."""

    parser_class = JsonLines

    def __init__(self, path: str, options: ReadOptions) -> None:
        super().__init__(path, options)
        self._is_document = False

    def read(self, descriptor: int, offset: int, end: int) -> int:
        if not offset and not self.path.lower().endswith((".jsonl", ".ndjson")):
            opening = os.pread(descriptor, 1 << 16, 0)
            self._is_document = bool(_DOCUMENT.match(opening)) and not re.match(rb"\{.*\}[ \r]*+\n\s*+\S", opening)
            if self._is_document:
                self.log = self._settled
                return self._read_document(descriptor, end, opening)
        if self._is_document and os.pread(descriptor, 1 << 16, offset).strip():
            # What looked like a document was the first of several lines.
            self._is_document, self.log = False, Log()
            self._settled = self.log
            return super().read(descriptor, 0, end)
        return super().read(descriptor, offset, end)

    def _read_document(self, descriptor: int, end: int, opening: bytes) -> int:
        names = {key.decode(errors="replace") for key in _KEY.findall(opening)}
        if len(opening) < end and not self.options.metric and not any(map(is_curve, names)):
            self.declined = "has no loss among its keys; name one with --metric"
            return len(opening)
        if (document := read_document(descriptor, end)) is None:
            return 0
        add_records(self.log, _rows_of(document), 0, self.options.step)
        return end

    def read_unfinished(self, descriptor: int, offset: int, end: int) -> bool:
        return not self._is_document and super().read_unfinished(descriptor, offset, end)

    def why_empty(self) -> str | None:
        if self._is_document and not self.declined:
            return "is not valid JSON, or holds no list of values"
        return super().why_empty()

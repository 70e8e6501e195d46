"""One JSON object a line."""

import json
from typing import Any

import orjson

from aitkenwatch.logs.formats.lines import LineParser
from aitkenwatch.logs.formats.rows import add_records
from aitkenwatch.logs.names import is_curve
from aitkenwatch.logs.track import Log

GIVE_UP_ROWS = 1000
"""A file with no loss in this many lines is a data set."""


def parse_json(text: bytes | str) -> Any:
    """Python writers put bare NaN in their JSON, which only the standard library accepts. None if it is no JSON."""
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError:
        try:
            return json.loads(text)
        except (ValueError, RecursionError):
            return None


def _is_shallow(value: Any, depth: int = 8) -> bool:
    return not isinstance(value, dict) or (depth > 0 and all(_is_shallow(v, depth - 1) for v in value.values()))


class JsonLines(LineParser):
    def parse(self, block: bytes, log: Log) -> None:
        lines = [line for line in block.splitlines() if line.lstrip().startswith(b"{")]
        try:
            records = list(map(orjson.loads, lines))
        except orjson.JSONDecodeError:
            records = [record for line in lines if (record := parse_json(line)) is not None]
            self.bad_lines += len(lines) - len(records)
        if block.count(b"{") > len(lines):
            records = list(filter(_is_shallow, records))
        add_records(log, records, self.rows_read, self.options.step)
        self.rows_read += len(records)
        wanted = self.options.metric or any(is_curve(name) for name, _ in log.tracks)
        if self.rows_read > GIVE_UP_ROWS and not wanted:
            self.declined = "has no loss among its keys; name one with --metric"

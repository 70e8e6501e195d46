"""The line-by-line files, and the choice of a parser for those whose name does not give it."""

import re

from aitkenwatch.logs.formats.console import Console
from aitkenwatch.logs.formats.json_lines import JsonLines, parse_json
from aitkenwatch.logs.formats.lines import LineParser, LineReader
from aitkenwatch.logs.formats.mlflow_files import MlflowMetric
from aitkenwatch.logs.formats.table import Table, header_in
from aitkenwatch.logs.names import axis_of, is_curve
from aitkenwatch.logs.options import ReadOptions
from aitkenwatch.logs.track import Log

DECIDING_LINES = 20
GIVE_UP_LINES = 20_000
"""A `.txt` or `.dat` file with no loss in this many lines is a data set. A `.log` or `.out` is never given up."""
_ONLY_NUMBERS = re.compile(r"[\s,;]*[-+.\d][\w.+/%-]*(?:[\s,;]+(?:[-+.\d][\w.+/%-]*|nan))*[\s,;]*")


class AnyText(LineParser):
    """Reads a file as console output unless one of its first lines shows it to be a table or JSON lines."""

    def __init__(self, path: str, options: ReadOptions) -> None:
        super().__init__(path, options)
        self._chosen: LineParser = Console(path, options)
        self._lines_left = 0 if options.pattern else DECIDING_LINES

    def _parser_for(self, line: str) -> type[LineParser] | None:
        record = parse_json(line) if line.startswith("{") else None
        if isinstance(record, dict) and any(map(is_curve, record)):
            return JsonLines
        header = header_in(line, self.options.metric) if len(line) < 10_000 else None
        if header and any(map(axis_of, header[0])) and not re.search(r"[:=]|\b(the|for|to|of|and|with|is)\b", line):
            return Table
        first = self._lines_left == DECIDING_LINES
        return (
            Table
            if first and not self.path.endswith((".log", ".out")) and _ONLY_NUMBERS.fullmatch(line[:400])
            else None
        )

    def parse(self, block: bytes, log: Log) -> None:
        while block and self._lines_left and not log.tracks:
            line = block.splitlines(keepends=True)[0]
            if text := line.decode(errors="replace").strip():
                if parser := self._parser_for(text):
                    self._chosen, self._lines_left = parser(self.path, self.options), 0
                    break
                self._lines_left -= 1
            self._chosen.parse(line, log)
            block = block[len(line) :]
        if block:
            self._chosen.parse(block, log)
        self.bad_lines, self.declined = self._chosen.bad_lines, self._chosen.declined
        if not log.tracks and self._chosen.rows_read > GIVE_UP_LINES and self.path.endswith((".txt", ".dat")):
            self.declined = self.why_empty()

    def parse_unfinished(self, line: bytes, log: Log) -> None:
        if self._lines_left:
            super().parse_unfinished(line, log)
        else:
            self._chosen.parse_unfinished(line, log)

    def why_empty(self) -> str | None:
        return self._chosen.why_empty()


class TableFile(LineReader):
    parser_class = Table


class JsonLinesFile(LineReader):
    parser_class = JsonLines


class MlflowMetricFile(LineReader):
    parser_class = MlflowMetric


class TextFile(LineReader):
    parser_class = AnyText

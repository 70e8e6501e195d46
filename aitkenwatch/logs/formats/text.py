"""The line-by-line files, and the choice of a parser for those whose name does not give it."""

import re

from aitkenwatch.logs.formats.console import Console
from aitkenwatch.logs.formats.json_lines import JsonLines, parse_json
from aitkenwatch.logs.formats.lines import LineParser, LineReader, split_after
from aitkenwatch.logs.formats.mlflow_files import MlflowMetric
from aitkenwatch.logs.formats.table import Table, header_in
from aitkenwatch.logs.model.names import axis_of, is_curve
from aitkenwatch.logs.model.options import ReadOptions
from aitkenwatch.logs.model.track import Log

DECIDING_LINES = 20
GIVE_UP_LINES = 20_000
"""A `.txt` or `.dat` file with no loss in this many lines is a data set. A `.log` or `.out` is never given up."""
_ONLY_NUMBERS = re.compile(r"[\s,;]*+[-+.\d][\w.+/%-]*+(?:[\s,;]++(?:[-+.\d][\w.+/%-]*+|nan))*+[\s,;]*")
_PROSE = re.compile(r"[:=]|\b(the|for|to|of|and|with|is|at|on|per|every)\b")


class AnyText(LineParser):
    """Reads a file as console output unless one of its first lines shows it to be a table or JSON lines."""

    def __init__(self, path: str, options: ReadOptions) -> None:
        super().__init__(path, options)
        self._chosen: LineParser = Console(path, options)
        self._lines_left = 0 if options.pattern else DECIDING_LINES
        self._lines_to_decide = GIVE_UP_LINES if path.lower().endswith((".txt", ".dat")) else 0

    def _parser_for(self, line: str) -> type[LineParser] | None:
        record = parse_json(line) if line.startswith("{") else None
        if isinstance(record, dict) and any(map(is_curve, record)):
            return JsonLines
        header = header_in(line, self.options.metric) if len(line) < 10_000 else None
        if header and any(map(axis_of, header[0])) and not _PROSE.search(line):
            return Table
        may_lack_header = self._lines_left == DECIDING_LINES and not self.path.lower().endswith((".log", ".out"))
        return Table if may_lack_header and _ONLY_NUMBERS.fullmatch(line[:400]) else None

    def _choose(self, block: bytes, log: Log) -> bytes:
        """Give lines to the console parser one by one while the choice is open, and return the rest."""
        used = 0
        for line in block.splitlines(keepends=True):
            if text := line.decode(errors="replace").strip():
                if parser := self._parser_for(text):
                    self._chosen, self._lines_left = parser(self.path, self.options), 0
                    log.tracks.clear()
                    break
                self._chosen.parse(line, log)
                self._lines_left = 0 if any(unit != "row" for _, unit in log.tracks) else self._lines_left - 1
            used += len(line)
            if not self._lines_left:
                break
        return block[used:]

    def parse(self, block: bytes, log: Log) -> None:
        if self._lines_to_decide:
            head, block = split_after(block, self._lines_to_decide)
            self._parse(head, log)
            self._lines_to_decide -= len(head.splitlines())
            if not self._lines_to_decide and not log.tracks:
                self.declined = self.why_empty()
        if block and not self.declined:
            self._parse(block, log)

    def _parse(self, block: bytes, log: Log) -> None:
        if self._lines_left:
            block = self._choose(block, log)
        if block:
            self._chosen.bad_line = None
            self._chosen.parse(block, log)
            self.bad_line, self.declined = self.bad_line or self._chosen.bad_line, self._chosen.declined

    def parse_unfinished(self, line: bytes, log: Log) -> None:
        if self._lines_left:
            super().parse_unfinished(line, log)
        else:
            self._chosen.parse_unfinished(line, log)

    def why_empty(self) -> str | None:
        return self._chosen.why_empty()


class TableFile(LineReader):
    parser_class = Table


class MlflowMetricFile(LineReader):
    parser_class = MlflowMetric


class TextFile(LineReader):
    parser_class = AnyText

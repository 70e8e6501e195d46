"""Text files whose name does not say what they hold, and the choice of a parser for them."""

import re

from aitkenwatch.logs.formats.console import Console
from aitkenwatch.logs.formats.file_names import is_named_as_a_log
from aitkenwatch.logs.formats.headers import header_in
from aitkenwatch.logs.formats.json_lines import JsonLines, parse_json
from aitkenwatch.logs.formats.lines import LineParser, LineReader, split_after
from aitkenwatch.logs.formats.table import Table
from aitkenwatch.logs.model.log import Log
from aitkenwatch.logs.model.names import axis_of, is_curve
from aitkenwatch.logs.model.options import ReadOptions
from aitkenwatch.logs.model.problems import Problem

DECIDING_LINES = 20
"""Tuned: a table's header, or the first JSON record, comes within this many lines."""
GIVE_UP_LINES = 20_000
"""Tuned: a `.txt` or `.dat` file with no loss in this many lines is a data set, unless it is named as a log."""
_LONGEST_HEADER = 10_000
"""Tuned: in a file that may be console output, a longer line is a dump and no header."""
_SAMPLED_CHARACTERS = 400
"""Tuned: this much of a line shows whether it is a row of numbers."""
_ONLY_NUMBERS = re.compile(r"[\s,;]*+[-+.\d][\w.+/%-]*+(?:[\s,;]++(?:[-+.\d][\w.+/%-]*+|nan))*+[\s,;]*")
_PROSE = re.compile(r"[:=]|\b(the|for|to|of|and|with|is|at|on|per|every)\b")


def _is_json_record(line: str) -> bool:
    record = parse_json(line) if line.startswith("{") else None
    return isinstance(record, dict) and any(map(is_curve, record))


def _is_header(line: str, metric: str | None) -> bool:
    header = header_in(line, metric) if len(line) < _LONGEST_HEADER else None
    return header is not None and any(map(axis_of, header.names)) and not _PROSE.search(line)


def _may_be_data(name: str) -> bool:
    return name.lower().endswith((".txt", ".dat")) and not is_named_as_a_log(name)


class AnyText(LineParser):
    """Reads a file as console output unless one of its first lines shows it to be a table or JSON lines."""

    def __init__(self, path: str, options: ReadOptions) -> None:
        super().__init__(path, options)
        self._chosen: LineParser = Console(path, options)
        self._lines_to_choose = 0 if options.pattern else DECIDING_LINES
        self._lines_to_give_up = GIVE_UP_LINES if _may_be_data(path.rpartition("/")[2]) else 0

    def parse(self, block: bytes, log: Log) -> None:
        if self._lines_to_give_up:
            head, block = split_after(block, self._lines_to_give_up)
            self._parse(head, log)
            self._lines_to_give_up -= len(head.splitlines())
            if not self._lines_to_give_up and not log.series:
                self.declined = self.why_empty()
        if block and not self.declined:
            self._parse(block, log)

    def parse_unfinished(self, line: bytes, log: Log) -> None:
        if self._lines_to_choose:
            super().parse_unfinished(line, log)
        else:
            self._chosen.parse_unfinished(line, log)

    def why_empty(self) -> Problem | None:
        return self._chosen.why_empty()

    def _parse(self, block: bytes, log: Log) -> None:
        if self._lines_to_choose:
            block = self._choose(block, log)
        if block:
            self._chosen.bad_line = None
            self._chosen.parse(block, log)
            self.bad_line = self.bad_line or self._chosen.bad_line
            self.declined = self._chosen.declined

    def _parser_for(self, line: str, is_first_line: bool) -> type[LineParser] | None:
        if _is_json_record(line):
            return JsonLines
        if _is_header(line, self.options.metric):
            return Table
        may_lack_header = is_first_line and not self.path.lower().endswith((".log", ".out"))
        if may_lack_header and _ONLY_NUMBERS.fullmatch(line[:_SAMPLED_CHARACTERS]):
            return Table
        return None

    def _first_claim(self, block: bytes) -> tuple[int, type[LineParser] | None]:
        """Where the first deciding line that is no console output starts, and its parser; else the block's end."""
        start = 0
        for line in block.splitlines(keepends=True):
            if not self._lines_to_choose:
                break
            if text := line.decode(errors="replace").strip():
                if parser_class := self._parser_for(text, is_first_line=self._lines_to_choose == DECIDING_LINES):
                    return start, parser_class
                self._lines_to_choose -= 1
            start += len(line)
        return len(block), None

    def _choose(self, block: bytes, log: Log) -> bytes:
        """Read as console output what is above any claim, and return the rest. Progress there overrules the claim."""
        start, parser_class = self._first_claim(block)
        if block[:start].strip():
            self._chosen.parse(block[:start], log)
        has_shown_progress = any(unit != "row" for _, unit in log.series)
        if parser_class and not has_shown_progress:
            self._chosen = parser_class(self.path, self.options)
            log.series.clear()
        if parser_class or has_shown_progress:
            self._lines_to_choose = 0
        return block[start:]


class TextFile(LineReader):
    parser_class = AnyText

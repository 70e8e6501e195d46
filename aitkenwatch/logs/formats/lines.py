"""What all line-by-line formats share: whole lines, the unterminated last one, and holes."""

import codecs
import copy
import os
from abc import ABC, abstractmethod

from aitkenwatch.logs.formats.exports import runs_in_export
from aitkenwatch.logs.formats.reader import BATCH_BYTES, Reader
from aitkenwatch.logs.model.limits import MAX_LINE_BYTES
from aitkenwatch.logs.model.log import Log
from aitkenwatch.logs.model.options import ReadOptions
from aitkenwatch.logs.model.points import RawSeries
from aitkenwatch.logs.model.problems import LogError, Problem, ProblemKind

OPENING_BYTES = 1 << 16
"""Tuned: a file's first read is this short, so that little is read of one that turns out to be data."""


def split_after(block: bytes, lines: int) -> tuple[bytes, bytes]:
    """Cut a block after this many lines, so that a decision falls at the same line however the bytes arrive."""
    size = sum(map(len, block.splitlines(keepends=True)[:lines]))
    return block[:size], block[size:]


class LineParser(ABC):
    """Its state must be cheap to deep-copy: an unterminated line is parsed by a copy."""

    def __init__(self, path: str, options: ReadOptions) -> None:
        self.path = path
        self.options = options
        self.rows_read = 0
        self.bad_line: bytes | None = None
        """The first line of the latest block that could not be read."""
        self.declined: Problem | None = None
        """Why the file is not a training log."""

    @abstractmethod
    def parse(self, block: bytes, log: Log) -> None:
        """Add whole lines, the last of which ends in a line break."""

    def reject(self, line: bytes) -> None:
        self.bad_line = self.bad_line or line

    def parse_unfinished(self, line: bytes, log: Log) -> None:
        self.parse(line + b"\n", log)

    def why_empty(self) -> Problem | None:
        """What a user could do about a file that has given no series."""
        return None


def whole_lines_in(data: bytes) -> int:
    """The length up to the last line break. A carriage return at the very end may be the first half of a CRLF."""
    return max(data.rfind(b"\n"), data.rfind(b"\r", 0, -1)) + 1


def _start_of(line: bytes, data: bytes) -> int:
    """Where a line starts, though its parser saw it with bad bytes replaced or joined to the lines after it."""
    wanted = line.decode(errors="replace")
    start = 0
    for raw in data.splitlines(keepends=True):
        text = raw.decode(errors="replace").replace("\ufeff", "").rstrip("\r\n")
        opens_a_quote = text.count('"') % 2 == 1
        if text == wanted or (opens_a_quote and wanted.startswith(f"{text} ")):
            return start
        start += len(raw)
    return 0


def _goes_back(series: RawSeries, index: int) -> bool:
    """Whether the point at this index, if there is one, has a lower step than the one before it in its epoch."""
    if series.count <= index:
        return False
    points = series.points()
    is_new_epoch = points.epoch is not None and points.epoch[index] > points.epoch[index - 1]
    return bool(points.step[index] < points.step[index - 1] and not is_new_epoch)


class LineReader(Reader):
    parser_class: type[LineParser]

    def __init__(self, path: str, options: ReadOptions) -> None:
        super().__init__(path, options)
        self._parser = self.parser_class(path, options)
        self._settled = self.log
        """The log without any unterminated last line."""
        self._logs = [self.log]
        self._split_at = self.log, 0
        """The log, and its number of series, when it was last split into runs."""

    @property
    def logs(self) -> list[Log]:
        if self._split_at != (self.log, len(self.log.series)):
            self._split_at = self.log, len(self.log.series)
            self._logs = runs_in_export(self.log) or [self.log]
        return self._logs

    def read(self, descriptor: int, offset: int, end: int) -> int:
        self.log = self._settled
        for size in (BATCH_BYTES if offset else OPENING_BYTES, MAX_LINE_BYTES):
            data = os.pread(descriptor, min(size, end - offset), offset)
            length = whole_lines_in(data)
            if length:
                self.take(data[:length], offset)
                return offset + length
            if len(data) < size:
                return offset
        return self._skip_zeros(data, offset)

    def _skip_zeros(self, data: bytes, offset: int) -> int:
        """A line past the limit is refused, unless it opens with a hole."""
        zeros = len(data) - len(data.lstrip(b"\0"))
        if not zeros:
            raise LogError(Problem.of(ProblemKind.LINE_TOO_LONG, mebibytes=MAX_LINE_BYTES >> 20))
        self.damage.append(offset)
        # One zero is left, to mark the line that follows as having lost its start.
        return offset + max(zeros - 1, 1)

    def take(self, data: bytes, offset: int) -> None:
        """Add whole lines, which start at this offset."""
        block = data
        damage = []
        # Looking for the mark's first byte is much quicker than looking for all three.
        if codecs.BOM_UTF8[:1] in block:
            block = block.replace(codecs.BOM_UTF8, b"")
        hole = data.find(b"\0")
        if hole >= 0:
            if not offset and data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
                raise LogError(Problem(ProblemKind.UTF_16))
            # Zeros stand where data has not landed, so the lines that they touch cannot be trusted.
            damage.append(hole)
            block = b"".join(line for line in block.splitlines(keepends=True) if b"\0" not in line)
        self._parser.bad_line = None
        if block:
            self._parser.parse(block, self.log)
        if self._parser.bad_line:
            damage.append(_start_of(self._parser.bad_line, data))
        self.damage += sorted(offset + place for place in damage)
        self.declined = self._parser.declined

    def why_empty(self) -> Problem | None:
        return self.declined or self._parser.why_empty()

    def read_unfinished(self, descriptor: int, offset: int, end: int) -> None:
        line = os.pread(descriptor, min(end - offset, MAX_LINE_BYTES), offset).removeprefix(codecs.BOM_UTF8)
        if b"\0" in line or not line.strip():
            return
        settled = self._settled
        counts = {key: series.count for key, series in settled.series.items()}
        copies = {key: series.copy() for key, series in settled.series.items()}
        log = Log(series=copies, facts=settled.facts, settled_counts=counts, foreign_steps=set(settled.foreign_steps))
        log.fit_labels = settled.fit_labels
        copy.deepcopy(self._parser).parse_unfinished(line, log)
        log.bad_cells = settled.bad_cells
        log.labels = settled.labels
        # A number cut short could be an earlier step, which would pass for a restart.
        if not any(_goes_back(series, counts[key]) for key, series in log.series.items() if key in counts):
            self.log = log

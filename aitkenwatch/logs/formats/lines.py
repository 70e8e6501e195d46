"""What all line-by-line formats share: whole lines, the unterminated last one, and holes."""

import codecs
import copy
import os
from abc import ABC, abstractmethod
from dataclasses import replace

from aitkenwatch.logs.formats.reader import BATCH_BYTES, Reader
from aitkenwatch.logs.model.options import MAX_LINE_BYTES, LogError, ReadOptions
from aitkenwatch.logs.model.track import Log


def split_after(block: bytes, lines: int) -> tuple[bytes, bytes]:
    """Cut a block after this many lines, so that a decision falls at the same line however the bytes arrive."""
    size = sum(map(len, block.splitlines(keepends=True)[:lines]))
    return block[:size], block[size:]


class LineParser(ABC):
    """Its state must be cheap to deep-copy: an unterminated line is parsed by a copy."""

    def __init__(self, path: str, options: ReadOptions) -> None:
        self.path, self.options = path, options
        self.rows_read = 0
        self.bad_line: bytes | None = None
        """The first line of the latest block that could not be read."""
        self.declined: str | None = None

    @abstractmethod
    def parse(self, block: bytes, log: Log) -> None:
        """Add whole lines, the last of which ends in a line break."""

    def reject(self, line: bytes) -> None:
        self.bad_line = self.bad_line or line

    def parse_unfinished(self, line: bytes, log: Log) -> None:
        self.parse(line + b"\n", log)

    def why_empty(self) -> str | None:
        """What a user could do about a file that has given no series."""
        return None


def _place_of(line: bytes, data: bytes) -> int:
    """Where a line starts, though its parser saw it with bad bytes replaced or joined to the lines after it."""
    wanted, place = line.decode(errors="replace"), 0
    for raw in data.splitlines(keepends=True):
        text = raw.decode(errors="replace").replace("\ufeff", "").rstrip("\r\n")
        if text == wanted or (text.count('"') % 2 and wanted.startswith(f"{text} ")):
            return place
        place += len(raw)
    return 0


class LineReader(Reader):
    parser_class: type[LineParser]

    def __init__(self, path: str, options: ReadOptions) -> None:
        super().__init__(path, options)
        self._parser = self.parser_class(path, options)
        self._settled = self.log

    def read(self, descriptor: int, offset: int, end: int) -> int:
        self.log = self._settled
        for size in (BATCH_BYTES if offset else 1 << 16, MAX_LINE_BYTES):
            data = os.pread(descriptor, min(size, end - offset), offset)
            # A carriage return at the very end may be the first half of a CRLF.
            if whole := max(data.rfind(b"\n"), data.rfind(b"\r", 0, -1)) + 1:
                break
            if len(data) < size:
                return offset
        else:
            if (zeros := len(data) - len(data.lstrip(b"\0"))) == 0:
                raise LogError(f"has a line of more than {MAX_LINE_BYTES >> 20} MiB, which is the limit")
            # One zero is left, to mark the line that follows as having lost its start.
            self.damage.append(offset)
            return offset + max(zeros - 1, 1)
        block, damage = data[:whole], []
        if b"\xef" in block:
            block = block.replace(codecs.BOM_UTF8, b"")
        if (hole := data.find(b"\0", 0, whole)) >= 0:
            if not offset and data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
                raise LogError("is UTF-16 text; save it as UTF-8")
            # Zeros stand where data has not landed, so the lines that they touch cannot be trusted.
            damage.append(hole)
            block = b"".join(line for line in block.splitlines(keepends=True) if b"\0" not in line)
        self._parser.bad_line = None
        if block:
            self._parser.parse(block, self.log)
        if bad_line := self._parser.bad_line:
            damage.append(_place_of(bad_line, data))
        self.damage += sorted(offset + place for place in damage)
        self.declined = self._parser.declined
        return offset + whole

    def why_empty(self) -> str | None:
        return self.declined or self._parser.why_empty()

    def read_unfinished(self, descriptor: int, offset: int, end: int) -> bool:
        line = os.pread(descriptor, min(end - offset, MAX_LINE_BYTES), offset).removeprefix(codecs.BOM_UTF8)
        if b"\0" in line or not line.strip():
            return False
        settled = self._settled
        counts = {key: track.count for key, track in settled.tracks.items()}
        tracks = {key: track.head(track.count) for key, track in settled.tracks.items()}
        log = Log(tracks, replace(settled.facts), settled=counts)
        copy.deepcopy(self._parser).parse_unfinished(line, log)
        log.unreadable = settled.unreadable
        # A number cut short could be an earlier step, which would pass for a restart.
        for key, count in counts.items():
            if key in tracks and tracks[key].count > count:
                points = tracks[key].points()
                new_epoch = points.epoch is not None and points.epoch[count] > points.epoch[count - 1]
                if points.step[count] < points.step[count - 1] and not new_epoch:
                    return False
        self.log = log
        return True

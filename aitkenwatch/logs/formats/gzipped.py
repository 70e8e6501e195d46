"""A line-by-line log that was compressed with gzip. It is unpacked a little at a time, and never to disk."""

import os
import zlib

from aitkenwatch.logs.formats.lines import LineReader, whole_lines_in
from aitkenwatch.logs.formats.reader import Reader
from aitkenwatch.logs.model.limits import MAX_LINE_BYTES
from aitkenwatch.logs.model.log import Log
from aitkenwatch.logs.model.problems import LogError, Problem, ProblemKind

_PACKED_BYTES = 1 << 14
"""Derived: gzip packs at most about 1,000 to 1, so one read unpacks to no more than 16 MiB."""
_GZIP_FRAMING = zlib.MAX_WBITS | 16


class Gzipped(Reader):
    def __init__(self, lines: LineReader) -> None:
        super().__init__(lines.path, lines.options)
        self._lines = lines
        self.log = lines.log
        self._member = zlib.decompressobj(_GZIP_FRAMING)
        self._unfinished = b""
        self._unpacked = 0

    @property
    def logs(self) -> list[Log]:
        return self._lines.logs

    def why_empty(self) -> Problem | None:
        return self._lines.why_empty()

    def read(self, descriptor: int, offset: int, end: int) -> int:
        packed = os.pread(descriptor, min(_PACKED_BYTES, end - offset), offset)
        # Appending to a gzip file starts another member.
        if self._member.eof:
            self._member = zlib.decompressobj(_GZIP_FRAMING)
        try:
            data = self._unfinished + self._member.decompress(packed)
        except zlib.error:
            raise LogError(Problem(ProblemKind.NOT_GZIP)) from None
        length = whole_lines_in(data)
        if length:
            self._lines.take(data[:length], self._unpacked)
        self._unpacked += length
        self._unfinished = data[length:]
        if len(self._unfinished) > MAX_LINE_BYTES:
            raise LogError(Problem.of(ProblemKind.LINE_TOO_LONG, mebibytes=MAX_LINE_BYTES >> 20))
        self.declined = self._lines.declined
        return offset + len(packed) - len(self._member.unused_data)

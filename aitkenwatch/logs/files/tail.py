"""Follows one file, so that what is held always equals a fresh read of it."""

import os
import stat
import time
import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

from aitkenwatch.logs.formats import Format, reader_class
from aitkenwatch.logs.model.options import LogError, ReadOptions

SETTLE_SECONDS = 2.0
"""A file that has not grown for this long has its unterminated last line counted."""
_WINDOW = 4096
_WINDOWS = 16
_RECHECKED_DAMAGE = 16


class Stamp(NamedTuple):
    inode: int
    size: int
    nanoseconds: int
    companion: tuple[int, int] | None = None


def _open(path: str) -> int:
    # Should a FIFO take the file's place after the check for it, this keeps the open from blocking.
    return os.open(path, os.O_RDONLY | os.O_NONBLOCK)


def _sampled(read: Callable[[int, int], bytes], start: int, end: int) -> int:
    """A checksum of all of a short stretch, or of windows spread from a long one's first byte to its last."""
    if end - start <= _WINDOW * _WINDOWS:
        return zlib.crc32(read(start, max(end - start, 0)))
    last = end - start - _WINDOW
    return zlib.crc32(b"".join(read(start + last * index // (_WINDOWS - 1), _WINDOW) for index in range(_WINDOWS)))


def _in_file(descriptor: int) -> Callable[[int, int], bytes]:
    return lambda start, count: os.pread(descriptor, count, start)


def _in_bytes(content: bytes) -> Callable[[int, int], bytes]:
    return lambda start, count: content[start : start + count]


class Tail:
    """A rewrite is noticed by the inode, by a change that adds no bytes, or by a checksum of the bytes read."""

    def __init__(self, path: str, kind: Format, root: str, options: ReadOptions) -> None:
        self.path, self.format, self.root, self._options = path, kind, root, options
        self.reader = reader_class(kind)(path, options)
        self.problem: str | None = None
        self.modified = 0.0
        self.version = 0
        """Rises whenever what is held changes."""
        self.behind = True
        """Whether there may be whole records still to read."""
        self._stamp: Stamp | None = None
        self._offset = self._fingerprint = self.size = 0
        self._hollow = False
        """Whether the file ended in zeros, which may be filled in with no change to its size or time."""
        self._rewritten = self._unsettled = self._retry = False

    def check(self, reopen: bool = False) -> bool:
        """Whether there is work for `read`. Opening is fresher than stat on NFS. Raises if the file is gone."""
        try:
            status = os.stat(self.path)
            if not stat.S_ISREG(status.st_mode):
                raise FileNotFoundError(self.path)
            if reopen:
                status = self._reopened()
        except (FileNotFoundError, NotADirectoryError):
            raise FileNotFoundError(self.path) from None
        except OSError as error:
            return self._fail(error)
        stamp, self.modified = Stamp(status.st_ino, status.st_size, status.st_mtime_ns), status.st_mtime
        if self.reader.companion_suffix:
            with suppress(OSError):
                status = os.stat(self.path + self.reader.companion_suffix)
                stamp = stamp._replace(companion=(status.st_size, status.st_mtime_ns))
                self.modified = max(self.modified, status.st_mtime)
        if stamp != self._stamp or self._retry:
            if self._stamp is not None and stamp != self._stamp:
                no_longer = stamp.size < self.size or (stamp.size == self.size and not self._hollow)
                in_place = no_longer if self.reader.appends else not stamp.size
                self._rewritten |= in_place or stamp.inode != self._stamp.inode
            self._stamp, self.size, self.behind = stamp, stamp.size, True
        return self.behind or self._has_settled()

    def _reopened(self) -> os.stat_result:
        descriptor = _open(self.path)
        try:
            filled = self._hollow and not self._ends_in_zeros(descriptor)
            repaired = bool(self.reader.damage) and self._fingerprint_of(descriptor) != self._fingerprint
            self.behind |= filled or repaired
            return os.fstat(descriptor)
        finally:
            os.close(descriptor)

    def _ends_in_zeros(self, descriptor: int) -> bool:
        return self._offset < self.size and os.pread(descriptor, 1, self.size - 1) == b"\0"

    def _has_settled(self) -> bool:
        return self._unsettled and abs(time.time() - self.modified) >= SETTLE_SECONDS

    def _fail(self, error: OSError | LogError) -> bool:
        problem = f"cannot be read: {error.strerror}" if isinstance(error, OSError) else str(error)
        self.version += problem != self.problem
        self.problem, self.behind, self._unsettled = problem, False, False
        self._retry = isinstance(error, OSError) or not self.reader.appends
        return False

    def _fingerprint_of(self, descriptor: int) -> int:
        read = _in_file(descriptor)
        checksum = _sampled(read, 0, self._offset)
        for start in self.reader.damage[-_RECHECKED_DAMAGE:]:
            checksum = zlib.crc32(read(start, max(min(_WINDOW, self._offset - start), 0)), checksum)
        return checksum

    def read(self, deadline: float, once: bool) -> None:
        """Read until caught up or past the deadline, on the monotonic clock."""
        try:
            descriptor = _open(self.path)
            try:
                self._read(descriptor, deadline, once)
            finally:
                os.close(descriptor)
        except (OSError, LogError) as error:
            self._fail(error)

    def _must_start_over(self, descriptor: int) -> bool:
        if self._rewritten or not self.reader.appends:
            return self._rewritten
        # With no bytes read there is no fingerprint to show whether what was refused is still there.
        return self._fingerprint_of(descriptor) != self._fingerprint if self._offset else bool(self.problem)

    def _read(self, descriptor: int, deadline: float, once: bool) -> None:
        opening = b"" if once else os.pread(descriptor, _WINDOW, 0)
        if self._must_start_over(descriptor):
            self.reader, self._offset = type(self.reader)(self.path, self._options), 0
        elif not self.reader.appends:
            self._offset = 0
        elif self.problem and not self._retry:
            self.behind = False
            return
        self._rewritten, self._retry, self.problem = False, False, None
        self.version += 1
        try:
            caught_up = self._read_batches(descriptor, deadline)
        finally:
            if not once:
                self._fingerprint = self._fingerprint_of(descriptor)
                # Rewritten during this very read, the fingerprint would be that of bytes that were never parsed.
                self._rewritten = self.reader.appends and os.pread(descriptor, len(opening), 0) != opening
        if not caught_up or self._rewritten:
            self.behind = True
            return
        self.behind, self._hollow = False, self._ends_in_zeros(descriptor)
        self._unsettled = self._offset < self.size and not self.reader.declined
        if self._unsettled and (once or self._has_settled()):
            self._unsettled = False
            self.reader.read_unfinished(descriptor, self._offset, self.size)

    def _read_batches(self, descriptor: int, deadline: float) -> bool:
        """Whether all whole records were read before the deadline."""
        while self._offset < self.size and not (self.reader.declined and self.reader.appends):
            before, self._offset = self._offset, self.reader.read(descriptor, self._offset, self.size)
            if self._offset == before:
                break
            if self._offset < self.size:
                for track in self.reader.log.tracks.values():
                    track.expect(self.size / self._offset)
                if time.monotonic() > deadline:
                    return False
        return True

    @property
    def unread(self) -> bool:
        return self.version == 0

    @staticmethod
    def read_together(tails: Sequence["Tail"], once: bool) -> bool:
        """Read small, unread files of one format as a single batch. False if they have to be read one by one."""
        contents = []
        try:
            for tail in tails:
                descriptor = _open(tail.path)
                try:
                    contents.append(os.read(descriptor, tail.size))
                finally:
                    os.close(descriptor)
            if not tails[0].reader.read_together([tail.reader for tail in tails], contents):
                return False
        except (OSError, LogError):
            for tail in tails:
                tail._rewritten = True
            return False
        for tail, content in zip(tails, contents, strict=True):
            tail._offset, tail.behind, tail.version, tail._rewritten = len(content), False, 1, False
            tail._fingerprint = 0 if once else _sampled(_in_bytes(content), 0, len(content))
        return True

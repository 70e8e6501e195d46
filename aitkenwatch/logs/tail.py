"""Follows one file, so that what is held always equals a fresh read of it."""

import os
import stat
import time
import zlib
from collections.abc import Sequence

from aitkenwatch.logs.formats import Format, reader_class
from aitkenwatch.logs.options import LogError, ReadOptions

SETTLE_SECONDS = 2.0
"""A file that has not grown for this long has its unterminated last line counted."""
_WINDOW = 2048
_RECHECKED_DAMAGE = 4
Stamp = tuple[int, int, int, int]


def _open(path: str) -> int:
    # Should a FIFO take the file's place after the check for it, this keeps the open from blocking.
    return os.open(path, os.O_RDONLY | os.O_NONBLOCK)


class Tail:
    """A rewrite is noticed by the inode, the size, and checksums of the first and the latest bytes read."""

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
        self._rewritten = self._unsettled = self._retry = False

    def check(self, reopen: bool = False) -> bool:
        """Whether there is work for `read`. Opening is fresher than stat on NFS. Raises if the file is gone."""
        try:
            status = os.stat(self.path)
            if not stat.S_ISREG(status.st_mode):
                raise FileNotFoundError(self.path)
            if reopen:
                descriptor = _open(self.path)
                status = os.fstat(descriptor)
                os.close(descriptor)
        except (FileNotFoundError, NotADirectoryError):
            raise FileNotFoundError(self.path) from None
        except OSError as error:
            return self._fail(error)
        stamp = status.st_ino, status.st_size, status.st_mtime_ns, 0
        self.modified = status.st_mtime
        if self.reader.companion_suffix and os.path.exists(companion := self.path + self.reader.companion_suffix):
            status = os.stat(companion)
            stamp, self.modified = (*stamp[:3], status.st_mtime_ns), max(self.modified, status.st_mtime)
        if stamp != self._stamp or self._retry:
            if self._stamp is not None and stamp != self._stamp:
                in_place = stamp[1] == self._offset or stamp[1] < self.size
                self._rewritten |= stamp[0] != self._stamp[0] or in_place
            self._stamp, self.size, self.behind = stamp, stamp[1], True
        return self.behind or self._has_settled()

    def _has_settled(self) -> bool:
        return self._unsettled and abs(time.time() - self.modified) >= SETTLE_SECONDS

    def _fail(self, error: OSError | LogError) -> bool:
        problem = f"cannot be read: {error.strerror}" if isinstance(error, OSError) else str(error)
        self.version += problem != self.problem
        self.problem, self.behind, self._unsettled = problem, False, False
        self._retry = isinstance(error, OSError) or not self.reader.appends
        return False

    def _fingerprint_of(self, descriptor: int) -> int:
        checksum = 0
        for start in (0, max(self._offset - _WINDOW, 0), *self.reader.damage[-_RECHECKED_DAMAGE:]):
            checksum = zlib.crc32(os.pread(descriptor, max(min(_WINDOW, self._offset - start), 0), start), checksum)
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

    def _read(self, descriptor: int, deadline: float, once: bool) -> None:
        if not self.reader.appends:
            self._offset = 0
        elif self._rewritten or (self._offset and self._fingerprint_of(descriptor) != self._fingerprint):
            self.reader, self._offset, self.problem = type(self.reader)(self.path, self._options), 0, None
        elif self.problem and not self._retry:
            self.behind = False
            return
        self._rewritten, self._retry, self.problem = False, False, None
        self.version += 1
        try:
            while self._offset < self.size and not (self.reader.declined and self.reader.appends):
                before, self._offset = self._offset, self.reader.read(descriptor, self._offset, self.size)
                if self._offset == before:
                    break
                if self._offset < self.size and time.monotonic() > deadline:
                    return
        finally:
            self._fingerprint = 0 if once else self._fingerprint_of(descriptor)
        self.behind, self._unsettled = False, self._offset < self.size and not self.reader.declined
        if self._unsettled and (once or self._has_settled()):
            self._unsettled = False
            self.reader.read_unfinished(descriptor, self._offset, self.size)

    @property
    def unread(self) -> bool:
        return self.version == 0

    @staticmethod
    def read_together(tails: Sequence["Tail"]) -> bool:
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
            tail._fingerprint = zlib.crc32(content[-_WINDOW:], zlib.crc32(content[:_WINDOW]))
        return True

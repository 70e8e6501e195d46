"""Follows one file, so that what is held always equals a fresh read of it."""

import logging
import math
import os
import stat
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from aitkenwatch.logs.files.stamps import WINDOW_BYTES, fingerprint_of_bytes, fingerprint_of_file
from aitkenwatch.logs.formats import Format, reader_for
from aitkenwatch.logs.formats.file_names import live_name
from aitkenwatch.logs.model.options import ReadOptions
from aitkenwatch.logs.model.problems import LogError, Problem, ProblemKind, reading_failed

logger = logging.getLogger(__name__)

SETTLE_SECONDS = 2.0
"""Tuned: a file that has not grown for this long has its unterminated last line counted."""


class _Stamp(NamedTuple):
    inode: int
    size: int
    nanoseconds: int
    companion: tuple[int, int] | None = None
    """The size and time of the file beside it that its reader also reads."""


def open_for_reading(path: str) -> int:
    # Should a FIFO take the file's place after the check for it, this keeps the open from blocking.
    return os.open(path, os.O_RDONLY | os.O_NONBLOCK)


class LogFile:
    """A rewrite is noticed by the inode, by a change that adds no bytes, or by a checksum of the bytes read."""

    def __init__(self, path: str, *, format: Format, root: str, options: ReadOptions) -> None:
        self.path = path
        self.folder, _, self.name = path.rpartition("/")
        self.format = format
        self.root = root
        """The path that the user gave, under which it was found."""
        self.live_path = f"{self.folder}/{live_name(self.name)}"
        """Its path before it was rotated or compressed."""
        self.is_root = root in (path, self.live_path)
        """Whether the user named this very file, or the one that it was rotated from."""
        self.reader = reader_for(path, format, options)
        self.problem: Problem | None = None
        self.size = 0
        self.modified = 0.0
        self.first_modified = math.inf
        """Its time when it was first seen, which is the nearest that we can come to when it was made."""
        self.version = 0
        """Rises whenever what is held changes."""
        self.behind = True
        """Whether there may be whole records still to read."""
        self._options = options
        self._stamp: _Stamp | None = None
        self._offset = 0
        """The end of the last whole record that was read."""
        self._fingerprint = 0
        """Of the bytes before the offset."""
        self._ended_in_zeros = False
        """Zeros may be filled in with no change to the file's size or time."""
        self._rewritten = False
        self._has_uncounted_end = False
        self._retry = False
        """Whether the problem may pass with no change to the bytes that were read."""

    @property
    def unread(self) -> bool:
        return self.version == 0

    @property
    def is_torn(self) -> bool:
        """Whether it ends within a record."""
        return self.reader.appends and self._offset < self.size

    @property
    def root_is_present(self) -> bool:
        """A root that has gone may be a mount that will return, so what was read from it is kept."""
        return os.path.exists(os.path.dirname(self.path) if self.is_root else self.root)

    def check(self, reopen: bool = False) -> bool:
        """Whether there is work for `read`. Opening is fresher than stat on NFS. Raises if the file is gone."""
        try:
            status = os.stat(self.path)
            if not stat.S_ISREG(status.st_mode):
                raise FileNotFoundError(self.path)
            if reopen:
                status = self._reopen()
        except (FileNotFoundError, NotADirectoryError):
            raise FileNotFoundError(self.path) from None
        except OSError as error:
            self._fail(error)
            return False
        stamp = self._take_stamp(status)
        if stamp != self._stamp or self._retry:
            self._rewritten |= self._shows_rewrite(stamp)
            self._stamp = stamp
            self.size = stamp.size
            self.behind = True
        return self.behind or self._has_settled()

    def read(self, deadline: float, once: bool) -> None:
        """Read until caught up or past the deadline, on the monotonic clock. Any error becomes the `problem`."""
        try:
            descriptor = open_for_reading(self.path)
            try:
                self._read(descriptor, deadline, once)
            finally:
                os.close(descriptor)
        except Exception as error:
            self._fail(error)

    @staticmethod
    def read_together(files: Sequence["LogFile"], once: bool) -> bool:
        """Read small, unread files of one format as a single batch. False if they have to be read one by one."""
        try:
            contents = [file._content() for file in files]
            if not files[0].reader.read_together([file.reader for file in files], contents):
                return False
        except Exception:
            # Some readers may hold a part. Reading each file afresh also shows which one is at fault.
            for file in files:
                file._rewritten = True
            return False
        for file, content in zip(files, contents, strict=True):
            file._offset = len(content)
            file._fingerprint = 0 if once else fingerprint_of_bytes(content)
            file._rewritten = False
            file.behind = False
            file.version = 1
        return True

    def _content(self) -> bytes:
        descriptor = open_for_reading(self.path)
        try:
            return os.read(descriptor, self.size)
        finally:
            os.close(descriptor)

    def _take_stamp(self, status: os.stat_result) -> _Stamp:
        self.modified = status.st_mtime
        if self._stamp is None:
            self.first_modified = self.modified
        companion = None
        if self.reader.companion_suffix:
            with suppress(OSError):
                beside = os.stat(self.path + self.reader.companion_suffix)
                companion = beside.st_size, beside.st_mtime_ns
                self.modified = max(self.modified, beside.st_mtime)
        return _Stamp(status.st_ino, status.st_size, status.st_mtime_ns, companion)

    def _shows_rewrite(self, stamp: _Stamp) -> bool:
        if self._stamp is None or stamp == self._stamp:
            return False
        if stamp.inode != self._stamp.inode:
            return True
        if not self.reader.appends:
            return stamp.size == 0
        if stamp.size == self.size:
            return not self._ended_in_zeros
        return stamp.size < self.size

    def _reopen(self) -> os.stat_result:
        descriptor = open_for_reading(self.path)
        try:
            filled = self._ended_in_zeros and not self._ends_in_zeros(descriptor)
            repaired = bool(self.reader.damage) and self._fingerprint_of(descriptor) != self._fingerprint
            self.behind |= filled or repaired
            return os.fstat(descriptor)
        finally:
            os.close(descriptor)

    def _ends_in_zeros(self, descriptor: int) -> bool:
        return self._offset < self.size and os.pread(descriptor, 1, self.size - 1) == b"\0"

    def _has_settled(self) -> bool:
        return self._has_uncounted_end and abs(time.time() - self.modified) >= SETTLE_SECONDS

    def _fingerprint_of(self, descriptor: int) -> int:
        return fingerprint_of_file(descriptor, self._offset, self.reader.damage)

    def _fail(self, error: Exception) -> None:
        if isinstance(error, LogError):
            problem = error.problem
        elif isinstance(error, OSError):
            problem = Problem.of(ProblemKind.UNREADABLE, reason=str(error.strerror))
        else:
            logger.debug("%s: reading failed", self.path, exc_info=True)
            problem = reading_failed(error)
        if problem != self.problem:
            logger.debug("%s: %s", self.path, problem)
            self.version += 1
        self.problem = problem
        self.behind = False
        self._has_uncounted_end = False
        self._retry = isinstance(error, OSError) or not self.reader.appends

    def _must_start_over(self, descriptor: int) -> bool:
        if self._rewritten or not self.reader.appends:
            return self._rewritten
        if not self._offset:
            # With no bytes read there is no fingerprint to show whether what was refused is still there.
            return self.problem is not None
        return self._fingerprint_of(descriptor) != self._fingerprint

    def _read(self, descriptor: int, deadline: float, once: bool) -> None:
        opening = b"" if once else os.pread(descriptor, WINDOW_BYTES, 0)
        if self._must_start_over(descriptor):
            logger.debug("%s: read afresh", self.path)
            self.reader = reader_for(self.path, self.format, self._options)
            self.first_modified = self.modified
            self._offset = 0
        elif not self.reader.appends:
            self._offset = 0
        elif self.problem and not self._retry:
            self.behind = False
            return
        self._rewritten = self._retry = False
        self.problem = None
        self.version += 1
        try:
            caught_up = self._read_batches(descriptor, deadline)
        finally:
            if not once:
                self._fingerprint = self._fingerprint_of(descriptor)
                # Rewritten during this very read, the fingerprint would be that of bytes that were never parsed.
                self._rewritten = self.reader.appends and os.pread(descriptor, len(opening), 0) != opening
        self.behind = not caught_up or self._rewritten
        if not self.behind:
            self._read_end(descriptor, once)

    def _read_batches(self, descriptor: int, deadline: float) -> bool:
        """Whether all whole records were read before the deadline."""
        while self._offset < self.size:
            if self.reader.declined and self.reader.appends:
                break
            reached = self.reader.read(descriptor, self._offset, self.size)
            if reached == self._offset:
                break
            self._offset = reached
            if reached < self.size:
                self.reader.log.expect(growth=self.size / reached)
                if time.monotonic() > deadline:
                    return False
        return True

    def _read_end(self, descriptor: int, once: bool) -> None:
        """Look at what follows the last whole record."""
        self._ended_in_zeros = self._ends_in_zeros(descriptor)
        self._has_uncounted_end = self._offset < self.size and not self.reader.declined
        if self._has_uncounted_end and (once or self._has_settled()):
            self._has_uncounted_end = False
            self.reader.read_unfinished(descriptor, self._offset, self.size)

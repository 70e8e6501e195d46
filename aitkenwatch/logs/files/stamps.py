"""Cheap ways to tell whether files have changed."""

import os
import zlib
from collections.abc import Callable, Iterable
from typing import NamedTuple

WINDOW_BYTES = 4096
"""One page, which costs no more to read than one byte."""
_WINDOWS = 16
"""Tuned: more would catch smaller edits, and make each poll of a growing file dearer."""


class FileStamp(NamedTuple):
    path: str
    nanoseconds: int
    size: int


def stamps_of(paths: Iterable[str]) -> list[FileStamp]:
    """Files that are not there are left out."""
    stamps = []
    for path in paths:
        try:
            status = os.stat(path)
        except OSError:
            continue
        stamps.append(FileStamp(path=path, nanoseconds=status.st_mtime_ns, size=status.st_size))
    return stamps


def _sampled_checksum(read: Callable[[int, int], bytes], length: int) -> int:
    """Of all of a short stretch, or of windows spread from a long one's first byte to its last."""
    if length <= WINDOW_BYTES * _WINDOWS:
        return zlib.crc32(read(0, length))
    last_start = length - WINDOW_BYTES
    starts = (last_start * index // (_WINDOWS - 1) for index in range(_WINDOWS))
    return zlib.crc32(b"".join(read(start, WINDOW_BYTES) for start in starts))


def fingerprint_of_bytes(content: bytes) -> int:
    return _sampled_checksum(lambda start, count: content[start : start + count], len(content))


def fingerprint_of_file(descriptor: int, length: int, damage: list[int]) -> int:
    """A checksum of a file's first bytes. It covers the latest damaged places, so that a repair changes it."""
    checksum = _sampled_checksum(lambda start, count: os.pread(descriptor, count, start), length)
    for start in damage[-_WINDOWS:]:
        count = max(min(WINDOW_BYTES, length - start), 0)
        checksum = zlib.crc32(os.pread(descriptor, count, start), checksum)
    return checksum

"""Record framing: records are cut into checksummed fragments that never cross a 32 KiB block."""

import re
import struct
import zlib
from itertools import islice

from aitkenwatch.logs.model.limits import MAX_RECORD_BYTES
from aitkenwatch.logs.model.problems import LogError, Problem, ProblemKind

_MAGIC = b":W&B"
_FILE_HEADER_BYTES = 7
"""The magic, two more fixed bytes and a version."""
_BLOCK_BYTES = 32768
_HEADER = struct.Struct("<IHB")
"""A fragment's checksum, length and type."""
_TYPE_OFFSET = _HEADER.size - 1
"""The checksum covers the type and the data."""
_WHOLE, _FIRST, _MIDDLE, _LAST = 1, 2, 3, 4
_OPENING_TYPE = re.compile(b"[%c%c]" % (_WHOLE, _FIRST))
_MOST_TRIES = _BLOCK_BYTES // 16
"""Tuned: bounds the checksums that are tried in a damaged block, which could otherwise take quadratic time."""


def _next_record_start(data: bytes, start: int, end: int) -> int | None:
    for type_byte in islice(_OPENING_TYPE.finditer(data, start + _TYPE_OFFSET, end), _MOST_TRIES):
        position = type_byte.start() - _TYPE_OFFSET
        checksum, length, _ = _HEADER.unpack_from(data, position)
        after = type_byte.end() + length
        if after <= end and zlib.crc32(data[type_byte.start() : after]) == checksum:
            return position
    return None


class Fragments:
    """Puts one file's records together. The offsets of bad fragments are added to `damage`."""

    def __init__(self, damage: list[int]) -> None:
        self._damage = damage
        self._partial: bytearray | None = None

    def records_in(self, data: bytes, offset: int, is_tail: bool) -> tuple[list[bytes], int]:
        """The whole records in bytes from this offset of the file, and how many of the bytes were used."""
        if not offset and not _MAGIC.startswith(data[: len(_MAGIC)].rstrip(b"\0")):
            raise LogError(Problem(ProblemKind.NOT_WANDB))
        if not offset and (len(data) < _FILE_HEADER_BYTES or not data.startswith(_MAGIC)):
            return [], 0
        records = []
        position = 0 if offset else _FILE_HEADER_BYTES
        while position + _HEADER.size <= len(data):
            block_end = position + _BLOCK_BYTES - (offset + position) % _BLOCK_BYTES
            start = position + _HEADER.size
            if start > block_end:
                # The rest of the block is padding.
                position = block_end
                continue
            checksum, length, kind = _HEADER.unpack_from(data, position)
            after = start + length
            if len(data) < after <= block_end:
                break
            if not kind or after > block_end or zlib.crc32(data[position + _TYPE_OFFSET : after]) != checksum:
                resumed = self._skip_damage(data, position, block_end, offset=offset, is_tail=is_tail)
                if resumed is None:
                    break
                position = resumed
                continue
            if kind == _WHOLE:
                records.append(data[start:after])
            else:
                records += self._completed_by(data[start:after], kind)
            position = after
        return records, position

    def _completed_by(self, fragment: bytes, kind: int) -> list[bytes]:
        """The record, if any, that this fragment ends."""
        if kind == _FIRST:
            self._partial = bytearray()
        if self._partial is None:
            return []
        self._partial += fragment
        if len(self._partial) > MAX_RECORD_BYTES:
            raise LogError(Problem.of(ProblemKind.RECORD_TOO_LARGE, mebibytes=MAX_RECORD_BYTES >> 20))
        if kind != _LAST:
            return []
        record, self._partial = bytes(self._partial), None
        return [record]

    def _skip_damage(self, data: bytes, position: int, block_end: int, *, offset: int, is_tail: bool) -> int | None:
        """Where to go on after a bad fragment: the next sound one, else the next block. None while that is to come."""
        has_whole_block = block_end <= len(data)
        if not has_whole_block and not is_tail:
            return None
        resumed = _next_record_start(data, position + 1, block_end)
        if resumed is None and is_tail and data.endswith(b"\0") and not data[block_end:].strip(b"\0"):
            # Zeros to the end are data that has yet to land.
            return None
        if offset + position not in self._damage[-1:]:
            self._damage.append(offset + position)
        self._partial = None
        if resumed is None and has_whole_block:
            return block_end
        return resumed

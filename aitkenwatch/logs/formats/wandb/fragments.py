"""Record framing: records are cut into checksummed fragments that never cross a 32 KiB block."""

import re
import struct
import zlib
from itertools import islice

import numpy as np

from aitkenwatch.logs.model.limits import MAX_RECORD_BYTES
from aitkenwatch.logs.model.points import Indices
from aitkenwatch.logs.model.problems import LogError, Problem, ProblemKind

_MAGIC = b":W&B"
_FILE_HEADER_BYTES = 7
"""The magic, two more fixed bytes and a version."""
_BLOCK_BYTES = 32768
_HEADER = struct.Struct("<IHB")
"""A fragment's checksum, length and type."""
_CHECKSUM_BYTES = 4
_ALL_32_BITS = 0xFFFFFFFF
_TYPE_OFFSET = _HEADER.size - 1
"""The checksum covers the type and the data."""
_WHOLE, _FIRST, _MIDDLE, _LAST = 1, 2, 3, 4
_OPENING_TYPE = re.compile(b"[%c%c]" % (_WHOLE, _FIRST))
_FEWEST_IN_BULK = 100
"""Tuned: fewer fragments than this are checked more quickly one by one."""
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


def _headers_in(data: bytes, position: int, offset: int) -> Indices:
    """Where each fragment's header is, from this position on, if all their lengths can be trusted."""
    headers = []
    header_bytes = _HEADER.size
    low_bytes, high_bytes = data[_CHECKSUM_BYTES:], data[_CHECKSUM_BYTES + 1 :]
    while position + header_bytes <= len(data):
        block_end = position + _BLOCK_BYTES - (offset + position) % _BLOCK_BYTES
        last = min(block_end, len(data)) - header_bytes
        while position <= last:
            headers.append(position)
            position += header_bytes + low_bytes[position] + 256 * high_bytes[position]
        if position > min(block_end, len(data)):
            headers.pop()
            break
        position = block_end
    return np.array(headers, dtype=np.intp)


def _are_all_sound(data: bytes, headers: Indices, ends: Indices) -> bool:
    """Check many fragments with one checksum.

    CRC-32 starts by inverting the first four bytes, and its register is zero again once it has also taken the inverse
    of its own result. Zeros then leave it so. With each checksum moved behind its fragment, sound fragments therefore
    leave the register at zero, however many follow one another.
    """
    stream = np.frombuffer(bytearray(data[: ends[-1]] + bytes(_HEADER.size)), np.uint8)
    word_at = np.ndarray(len(stream) - _CHECKSUM_BYTES + 1, "<u4", buffer=stream, strides=1)
    checksums = word_at[headers]
    word_at[headers] = word_at[headers + _TYPE_OFFSET - _CHECKSUM_BYTES] = 0
    word_at[ends] = ~checksums
    word_at[headers + _TYPE_OFFSET] ^= _ALL_32_BITS
    # zlib inverts the register on the way in and on the way out.
    return zlib.crc32(stream[headers[0] :].data, _ALL_32_BITS) == _ALL_32_BITS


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
        records, position = self._read_in_bulk(data, 0 if offset else _FILE_HEADER_BYTES, offset)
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

    def _read_in_bulk(self, data: bytes, position: int, offset: int) -> tuple[list[bytes], int]:
        """The records from this position on and the position after them, or none if any needs a closer look."""
        headers = _headers_in(data, position, offset)
        if len(headers) < _FEWEST_IN_BULK:
            return [], position
        characters = np.frombuffer(data, np.uint8)
        starts = headers + _HEADER.size
        low_bytes, high_bytes = (characters[headers + _CHECKSUM_BYTES + place].astype(np.intp) for place in (0, 1))
        ends = starts + low_bytes + 256 * high_bytes
        kinds = characters[headers + _TYPE_OFFSET]
        if not (kinds.all() and _are_all_sound(data, headers, ends)):
            return [], position
        fragments = [data[start:end] for start, end in zip(starts.tolist(), ends.tolist(), strict=True)]
        records = []
        done = 0
        for index in np.flatnonzero(kinds != _WHOLE).tolist():
            records += fragments[done:index] + self._completed_by(fragments[index], int(kinds[index]))
            done = index + 1
        return records + fragments[done:], int(ends[-1])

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

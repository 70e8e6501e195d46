"""Record framing: a 64-bit length, that length's checksum, the payload, the payload's checksum.

Checksums are CRC32C, rotated right by 15 bits and offset by a constant. There is no sync marker.
"""

import os
import re
import struct
from functools import lru_cache
from typing import NamedTuple

import google_crc32c

LENGTH_BYTES = 8
CHECKSUM_BYTES = 4
HEADER = LENGTH_BYTES + CHECKSUM_BYTES
OVERHEAD = HEADER + CHECKSUM_BYTES
LENGTH_AND_CHECKSUM = struct.Struct("<QI")
_LENGTH = struct.Struct("<Q")
MASK_ROTATION = 15
MASK_OFFSET = 0xA282EAD8
ALL_32_BITS = 0xFFFFFFFF
CONTINUES = 0x80
"""Set in each byte of a varint but its last."""
NO_LENGTH = -1
"""Stands for the length in a header that is cut short or damaged."""

LARGE = 1 << 13
"""Tuned: a record this long whose only value fills it is no scalar, so it is passed over unread."""
_PEEK_BYTES = 4096
"""One page, read between two large records."""
_SEEK_COST_BYTES = 100
"""Tuned: what a seek counts for in a batch, so that a batch of nothing but large records also ends."""
_TAG_REACH = 100
"""A record's tag starts within about this many bytes."""
_CACHED_LENGTHS = 4096
"""Tuned: a file's records have few different lengths."""

_VARINT = rb"[\x80-\xff]{0,9}[\x00-\x7f]"
_OPENING = re.compile(
    rb"""
    (?: \x09 .{8} )?                        # the wall time
    (?: \x10 %(varint)b )?                  # the step
    (?: [\x22\x42\x4a]                      # a graph or a run's metadata
      | \x2a %(varint)b \x0a (?P<size>%(varint)b)   # or a summary, and the size of its first value
    )
    """
    % {b"varint": _VARINT},
    re.VERBOSE | re.DOTALL,
)
_LOW_LENGTH_BYTES = 4
_END_OF_A_LENGTH = re.compile(rb"[^\0]\0{4}")
"""A length under 4 GiB has its last byte that is not zero among the low four, and at least four zeros after it."""


def masked_crc(data: bytes) -> bytes:
    crc: int = google_crc32c.value(data)
    rotated = (crc >> MASK_ROTATION) | (crc << (32 - MASK_ROTATION))
    return struct.pack("<I", (rotated + MASK_OFFSET) & ALL_32_BITS)


def frame(payload: bytes) -> bytes:
    length = _LENGTH.pack(len(payload))
    return length + masked_crc(length) + payload + masked_crc(payload)


@lru_cache(maxsize=_CACHED_LENGTHS)
def checksum_of_length(length: int) -> int:
    return int.from_bytes(masked_crc(_LENGTH.pack(length)), "little")


def length_at(data: bytes, start: int) -> int:
    """The length of the payload, or NO_LENGTH."""
    if start + HEADER > len(data):
        return NO_LENGTH
    length, checksum = LENGTH_AND_CHECKSUM.unpack_from(data, start)
    return length if checksum == checksum_of_length(length) else NO_LENGTH


def payload_at(data: bytes, start: int) -> bytes | None:
    """The payload of the record at `start`, if it is whole and both checksums hold."""
    length = length_at(data, start)
    if length == NO_LENGTH:
        return None
    end = start + HEADER + length
    payload = data[start + HEADER : end]
    return payload if masked_crc(payload) == data[end : end + CHECKSUM_BYTES] else None


def next_header(data: bytes, after: int) -> int | None:
    """The first sound header that starts past `after`."""
    for found in _END_OF_A_LENGTH.finditer(data, after + 1):
        earliest = max(found.start() - _LOW_LENGTH_BYTES + 1, after + 1)
        for start in range(earliest, found.start() + 1):
            if length_at(data, start) != NO_LENGTH:
                return start
    return None


def _varint_value(varint: bytes) -> int:
    """Each byte gives seven bits, the lowest first."""
    value = 0
    for byte in reversed(varint):
        value = (value << 7) | (byte & 0x7F)
    return value


def is_bulk(data: bytes, start: int, length: int) -> bool:
    """Whether the opening bytes of a record show it to be a graph, or one large image, histogram or tensor."""
    opening = _OPENING.match(data, start + HEADER) if length >= LARGE else None
    if opening is None:
        return False
    if opening["size"] is None:
        return True
    fills_the_record = opening.end() + _varint_value(opening["size"]) == start + HEADER + length
    may_be_a_config = b"text_summary" in data[start : start + _TAG_REACH]
    return fills_the_record and not may_be_a_config


class Gathered(NamedTuple):
    small_records: bytes
    reached: int
    """The offset after the last record that was taken or passed."""
    bytes_passed: int


def _front_of(data: bytes) -> int:
    """The bytes of the whole records at the front, going by their lengths alone. An empty one may be no record."""
    used = 0
    last_start = len(data) - OVERHEAD
    length_in = _LENGTH.unpack_from
    while used < last_start:
        (length,) = length_in(data, used)
        if not 0 < length <= last_start - used:
            break
        used += length + OVERHEAD
    return used


def gather_around_bulk(descriptor: int, offset: int, end: int, budget: int) -> Gathered:
    """Small records, yet to be checked, from among large ones, which are seeked past."""
    pieces = []
    passed = 0
    while budget > 0:
        data = os.pread(descriptor, min(_PEEK_BYTES, end - offset), offset)
        used = _front_of(data)
        length = length_at(data, used)
        pieces.append(data[:used])
        offset += used
        budget -= used + _SEEK_COST_BYTES
        if offset + length + OVERHEAD <= end and is_bulk(data, used, length):
            offset += length + OVERHEAD
            passed += length
        elif not used:
            break
    return Gathered(small_records=b"".join(pieces), reached=offset, bytes_passed=passed)

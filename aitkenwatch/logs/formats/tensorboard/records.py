"""Record framing: a 64-bit length, that length's checksum, the payload, the payload's checksum.

Checksums are CRC32C, rotated right by 15 bits and offset by a constant. There is no sync marker.
"""

import os
import re
import struct
from functools import lru_cache
from typing import Any

import google_crc32c
import numpy as np
from numpy.typing import NDArray

from aitkenwatch.logs.model.track import Indices

HEADER, OVERHEAD = 12, 16
LARGE = 1 << 13
"""A record this long whose only value fills it is no scalar, so it is passed over unread."""
_MASK_OFFSET = 0xA282EAD8
_PEEK = 4096
_VARINT = rb"[\x80-\xff]{0,9}[\x00-\x7f]"
_OPENING = re.compile(rb"(?s)(?:\x09.{8})?(?:\x10%b)?(?:[\x22\x42\x4a]|\x2a%b\x0a(%b))" % (_VARINT, _VARINT, _VARINT))
_HIGH_LENGTH_BYTES = re.compile(rb"[^\0]\0{4}")


def masked_crc(data: bytes) -> bytes:
    crc: int = google_crc32c.value(data)
    return struct.pack("<I", (((crc >> 15) | (crc << 17)) + _MASK_OFFSET) & 0xFFFFFFFF)


def frame(payload: bytes) -> bytes:
    length = struct.pack("<Q", len(payload))
    return length + masked_crc(length) + payload + masked_crc(payload)


@lru_cache(maxsize=4096)
def length_in(header: bytes) -> int:
    """The payload length in a header; -1 if the header is cut short or damaged."""
    whole = len(header) == HEADER and masked_crc(header[:8]) == header[8:]
    return int.from_bytes(header[:8], "little") if whole else -1


def payload_at(data: bytes, start: int) -> bytes | None:
    """The payload of the record at `start`, if it is whole and both checksums hold."""
    length = length_in(data[start : start + HEADER])
    end = start + HEADER + length
    if length < 0 or end + 4 > len(data):
        return None
    payload = data[start + HEADER : end]
    return payload if masked_crc(payload) == data[end : end + 4] else None


def next_header(data: bytes, after: int) -> int | None:
    """The first sound header that starts past `after`."""
    for found in _HIGH_LENGTH_BYTES.finditer(data, after + 1):
        for start in range(max(found.start() - 3, after + 1), found.start() + 1):
            if length_in(data[start : start + HEADER]) >= 0:
                return start
    return None


def is_bulk(data: bytes, start: int, length: int) -> bool:
    """Whether the opening bytes of a record show it to be a graph, or one large image, histogram or tensor."""
    opening = _OPENING.match(data, start + HEADER) if length >= LARGE else None
    if opening is None or opening[1] is None:
        return opening is not None
    size = sum((byte & 0x7F) << (7 * place) for place, byte in enumerate(opening[1]))
    return opening.end() + size == start + HEADER + length and b"text_summary" not in data[start : start + 100]


def gather_around_bulk(descriptor: int, offset: int, end: int, budget: int) -> tuple[bytes, int, int]:
    """Small records from among large ones, which are seeked past. Also the offset reached and the bytes passed."""
    pieces, passed = [], 0
    while budget > 0:
        data = os.pread(descriptor, min(_PEEK, end - offset), offset)
        start, size = 0, len(data)
        while (length := length_in(data[start : start + HEADER])) >= 0 and start + length + OVERHEAD <= size:
            start += length + OVERHEAD
        pieces.append(data[:start])
        offset, budget = offset + start, budget - start - 100
        if length >= 0 and offset + length + OVERHEAD <= end and is_bulk(data, start, length):
            offset, passed = offset + length + OVERHEAD, passed + length
        elif not start:
            break
    return b"".join(pieces), offset, passed


def items_at(data: bytes | NDArray[np.uint8], kind: str) -> NDArray[Any]:
    """A view with an item of this type at every byte, so that indexing it gathers from many offsets at once."""
    size = np.dtype(kind).itemsize
    return np.ndarray(max(len(data) - size + 1, 0), kind, data, strides=(1,))


_SHORT_HEADERS = np.frombuffer(b"".join(masked_crc(struct.pack("<Q", length)) for length in range(256)), "<u4")


def _short_candidates(data: bytes) -> tuple[Indices, Indices]:
    """Places that look like the header of a record under 256 bytes, and those lengths.

    Such a length is one byte and seven zeros, and seven zeros always cover an aligned 32-bit word.
    """
    word = np.frombuffer(data, "<u4", (len(data) - 8) // 4)
    zero = word == 0
    before = np.flatnonzero(zero[1:] > zero[:-1])
    lead = word[before]
    byte = (lead > 0xFF).view(np.uint8) + (lead > 0xFFFF).view(np.uint8) + (lead > 0xFFFFFF).view(np.uint8)
    starts = 4 * before + byte
    headers = items_at(data, "V12")[starts].view("<u4").reshape(-1, 3)
    lengths = headers[:, 0].astype(np.intp)
    sound = (_SHORT_HEADERS.take(lengths, mode="clip") == headers[:, 2]) & (headers[:, 1] == 0) & (lengths < 256)
    return (starts, lengths) if sound.all() else (starts[sound], lengths[sound])


def find_records(data: bytes) -> tuple[Indices, Indices, int]:
    """Starts and lengths of the whole records at the front of `data`, and where the last one ends.

    Candidates that follow one another are taken a stretch at a time; Python steps only between stretches.
    """
    starts, lengths = _short_candidates(data) if len(data) >= OVERHEAD else (np.empty(0, np.intp),) * 2
    ends = starts + lengths + OVERHEAD
    whole = int(ends.searchsorted(len(data), side="right")) if (ends[:-1] <= ends[1:]).all() else None
    kept = ends <= len(data) if whole is None else slice(whole)
    starts, lengths, ends = starts[kept], lengths[kept], ends[kept]
    firsts = np.flatnonzero(starts != np.concatenate(([-1], ends[:-1])))
    lasts = np.append(firsts[1:], len(starts))[: len(firsts)] - 1
    stretches = dict(zip(starts[firsts].tolist(), enumerate(ends[lasts].tolist()), strict=True))
    position, size, taken, others = 0, len(data), [], []
    while True:
        if stretch := stretches.get(position):
            taken.append(stretch[0])
            position = stretch[1]
        length = length_in(data[position : position + HEADER])
        if length < 0 or (after := position + length + OVERHEAD) > size:
            break
        others.append(position)
        position = after
    if len(taken) < len(firsts):
        starts = starts[np.repeat(np.isin(np.arange(len(firsts)), taken), lasts - firsts + 1)]
    elif not others:
        return starts, lengths, position
    starts = np.sort(np.concatenate((starts, np.array(others, dtype=np.intp))), kind="stable")
    return starts, np.diff(starts, append=position) - OVERHEAD, position


def _restarting_header() -> np.void:
    """Twelve bytes that take the CRC register from zero to its initial value: the polynomial run backwards."""
    register = 0xFFFFFFFF
    for _ in range(32):
        register = ((register ^ 0x82F63B78) << 1 | 1 if register >> 31 else register << 1) & 0xFFFFFFFF
    return np.void(bytes(8) + struct.pack("<I", register))


_RESTART = _restarting_header()


def all_intact(data: bytes, starts: Indices, lengths: Indices) -> bool:
    """Verify the payloads of adjacent records, starting at 0, with one checksum.

    A payload followed by its unmasked CRC leaves the register at zero, and each header is overwritten so as to
    start it afresh. One bad record leaves a remainder that the rest cannot clear.
    """
    trailers = starts + lengths + HEADER
    copy = np.frombuffer(data, np.uint8, trailers[-1] + 4).copy()
    words = items_at(copy, "<u4")
    rotated = words[trailers] - np.uint32(_MASK_OFFSET)
    words[trailers] = ~((rotated << 15) | (rotated >> 17))
    items_at(copy, "V12")[starts] = _RESTART
    return bool(google_crc32c.extend(0xFFFFFFFF, copy) == 0xFFFFFFFF)

"""Finds and checks thousands of records at once. The result is what `records` would give one by one."""

import struct
from typing import Any, NamedTuple

import google_crc32c
import numpy as np
from numpy.typing import NDArray

from aitkenwatch.logs.formats.tensorboard.records import (
    ALL_32_BITS,
    CHECKSUM_BYTES,
    HEADER,
    LENGTH_BYTES,
    MASK_OFFSET,
    MASK_ROTATION,
    NO_LENGTH,
    OVERHEAD,
    length_in,
    masked_crc,
)
from aitkenwatch.logs.model.points import Indices

_SHORT = 256
"""Derived: a length below this fits in one byte. Nearly every record of scalars is that short."""
_SHORT_CHECKSUMS = np.frombuffer(b"".join(masked_crc(struct.pack("<Q", length)) for length in range(_SHORT)), "<u4")
_WORD_BYTES = 4
_CRC32C_POLYNOMIAL = 0x82F63B78


class Records(NamedTuple):
    """Adjacent records from the front of some bytes."""

    starts: Indices
    lengths: Indices
    """Of the payloads."""
    end: int


def items_at(data: bytes | NDArray[np.uint8], kind: str) -> NDArray[Any]:
    """A view with an item of this type at every byte, so that indexing it gathers from many offsets at once."""
    size = np.dtype(kind).itemsize
    return np.ndarray(shape=max(len(data) - size + 1, 0), dtype=kind, buffer=data, strides=(1,))


def _short_candidates(data: bytes) -> tuple[Indices, Indices]:
    """Places that look like the header of a short record, and those lengths.

    Such a length is one byte and seven zeros, and seven zeros always cover an aligned 32-bit word.
    """
    if len(data) < OVERHEAD:
        return np.empty(0, np.intp), np.empty(0, np.intp)
    words = np.frombuffer(data, "<u4", count=(len(data) - LENGTH_BYTES) // _WORD_BYTES)
    is_zero = words == 0
    before_zeros = np.flatnonzero(is_zero[1:] > is_zero[:-1])
    # The length is the last byte that is not zero in the word before.
    lead = words[before_zeros]
    last_byte = (lead > 0xFF).view(np.uint8) + (lead > 0xFFFF).view(np.uint8) + (lead > 0xFFFFFF).view(np.uint8)
    starts = _WORD_BYTES * before_zeros + last_byte
    headers = items_at(data, f"V{HEADER}")[starts].view("<u4").reshape(-1, HEADER // _WORD_BYTES)
    low_half, high_half, checksums = headers.T
    lengths = low_half.astype(np.intp)
    sound = (_SHORT_CHECKSUMS.take(lengths, mode="clip") == checksums) & (high_half == 0) & (lengths < _SHORT)
    if sound.all():
        return starts, lengths
    return starts[sound], lengths[sound]


def _whole_short_candidates(data: bytes) -> tuple[Indices, Indices, Indices]:
    """The starts, lengths and ends of the candidates that end within the data."""
    starts, lengths = _short_candidates(data)
    ends = starts + lengths + OVERHEAD
    if (ends[:-1] <= ends[1:]).all():
        # A slice spares the copies that a mask makes.
        count = int(ends.searchsorted(len(data), side="right"))
        return starts[:count], lengths[:count], ends[:count]
    whole = ends <= len(data)
    return starts[whole], lengths[whole], ends[whole]


def find_records(data: bytes) -> Records:
    """The whole records at the front of `data`.

    Candidates that follow one another form a chain, which is taken at once; Python steps only between chains.
    """
    starts, lengths, ends = _whole_short_candidates(data)
    firsts = np.flatnonzero(starts != np.concatenate(([-1], ends[:-1])))
    sizes = np.diff(firsts, append=len(starts))
    chain_ends = ends[firsts + sizes - 1].tolist()
    chain_at = {start: chain for chain, start in enumerate(starts[firsts].tolist())}

    position = 0
    chains_taken, other_starts = [], []
    while True:
        chain = chain_at.get(position)
        if chain is not None:
            chains_taken.append(chain)
            position = chain_ends[chain]
        length = length_in(data[position : position + HEADER])
        after = position + length + OVERHEAD
        if length == NO_LENGTH or after > len(data):
            break
        other_starts.append(position)
        position = after

    if len(chains_taken) < len(firsts):
        # The other chains lie inside payloads, or after damage.
        is_taken = np.isin(np.arange(len(firsts)), chains_taken)
        starts = starts[np.repeat(is_taken, sizes)]
    elif not other_starts:
        return Records(starts, lengths, end=position)
    starts = np.sort(np.concatenate((starts, np.array(other_starts, dtype=np.intp))), kind="stable")
    return Records(starts, lengths=np.diff(starts, append=position) - OVERHEAD, end=position)


def _restarting_header() -> np.void:
    """Twelve bytes that take the CRC register from zero to its initial value: the polynomial run backwards."""
    register = ALL_32_BITS
    for _ in range(32):
        if register >> 31:
            register = ((register ^ _CRC32C_POLYNOMIAL) << 1) | 1
        else:
            register <<= 1
        register &= ALL_32_BITS
    return np.void(bytes(LENGTH_BYTES) + struct.pack("<I", register))


_RESTARTING_HEADER = _restarting_header()


def all_intact(data: bytes, records: Records) -> bool:
    """Verify the payloads of at least one record with a single checksum.

    A payload followed by its unmasked CRC leaves the register at zero, and each header is overwritten so as to
    start it afresh. One bad record leaves a remainder that the rest cannot clear.
    """
    checksum_starts = records.starts + records.lengths + HEADER
    copy = np.frombuffer(data, np.uint8, count=checksum_starts[-1] + CHECKSUM_BYTES).copy()
    words = items_at(copy, "<u4")
    rotated = words[checksum_starts] - np.uint32(MASK_OFFSET)
    words[checksum_starts] = ~((rotated << MASK_ROTATION) | (rotated >> (32 - MASK_ROTATION)))
    items_at(copy, f"V{HEADER}")[records.starts] = _RESTARTING_HEADER
    return bool(google_crc32c.extend(ALL_32_BITS, copy) == ALL_32_BITS)

"""Finds and checks thousands of records at once. The result is what `records` would give one by one."""

import os
from collections.abc import Sequence
from typing import NamedTuple

import google_crc32c
import numpy as np
from numpy.typing import NDArray

from aitkenwatch.logs.formats.tensorboard.records import (
    ALL_32_BITS,
    CHECKSUM_BYTES,
    HEADER,
    LENGTH_AND_CHECKSUM,
    MASK_OFFSET,
    MASK_ROTATION,
    OVERHEAD,
    checksum_of_length,
)
from aitkenwatch.logs.model.points import Indices

Buffer = NDArray[np.uint8]
"""Some bytes of a file, and then `PADDING` more."""
PADDING = 32
"""Derived: fields are fetched in fixed widths, which reach at most this far past a short record."""

_SHORT = 256
"""Derived: a length below this fits in one byte. Nearly every record of scalars is that short."""
_SHORT_CHECKSUMS = np.array([checksum_of_length(length) for length in range(_SHORT)], np.uint32)
_WORD_BYTES = 4
_WORD_BITS = 32
_CRC32C_POLYNOMIAL = 0x82F63B78


class Records(NamedTuple):
    """Adjacent records from the front of some bytes."""

    starts: Indices
    lengths: Indices
    """Of the payloads."""
    end: int


def read_buffer(descriptor: int, offset: int, size: int) -> Buffer:
    data = np.empty(size + PADDING, np.uint8)
    size = os.preadv(descriptor, [data[:size].data], offset)
    return data[: size + PADDING]


def joined_buffer(contents: Sequence[bytes]) -> Buffer:
    return np.frombuffer(bytearray().join([*contents, bytes(PADDING)]), np.uint8)


def items_at(data: Buffer, size: int, offset: int = 0) -> NDArray[np.void]:
    """A view with an item at every byte from `offset` on, so that indexing it gathers from many places at once."""
    return np.ndarray(len(data) - offset - size + 1, dtype=f"V{size}", buffer=data, offset=offset, strides=(1,))


def _short_candidates(data: Buffer) -> tuple[Indices, Indices]:
    """Places that look like the header of a short record, and those lengths. It need not find them all.

    Such a length is one byte and seven zeros, and seven zeros always cover an aligned 32-bit word. So a header lies
    in four words: one that ends with the length, a zero, and two that hold the checksum.
    """
    words = np.frombuffer(data, "<u4", count=(len(data) - PADDING) // _WORD_BYTES)
    is_zero = words == 0
    # The test of the fourth word passes over histograms, whose whole numbers make every other word zero.
    (firsts,) = (is_zero[1:-2] > (is_zero[:-3] | is_zero[3:])).nonzero()
    first, third, fourth = words.take(firsts), words[2:].take(firsts), words[3:].take(firsts)
    # The length is the last byte of the first word that is not zero.
    place = (first > 0xFF).view(np.uint8) + (first > 0xFFFF).view(np.uint8) + (first > 0xFFFFFF).view(np.uint8)
    shift = (8 * place).astype(np.uint32)
    lengths = (first >> shift).astype(np.intp)
    starts = _WORD_BYTES * firsts + place
    rest = _WORD_BITS - shift
    checksums = (third >> shift) | (fourth << rest)
    sound = (_SHORT_CHECKSUMS.take(lengths) == checksums) & (third << rest == 0)
    if sound.all():
        return starts, lengths
    return starts[sound], lengths[sound]


def find_records(data: Buffer) -> Records:
    """The whole records at the front of `data`.

    Candidates that follow one another form a chain, which is taken at once; Python steps only between chains.
    """
    size = len(data) - PADDING
    starts, lengths = _short_candidates(data)
    ends = starts + lengths
    ends += OVERHEAD
    whole = (ends > size).nonzero()[0].min(initial=len(ends))
    starts, lengths, ends = starts[:whole], lengths[:whole], ends[:whole]
    firsts = np.concatenate(([0], (starts[1:] != ends[:-1]).nonzero()[0] + 1))[:whole]
    sizes = np.concatenate((firsts[1:], [whole])) - firsts
    end_of_chain = dict(zip(starts[firsts].tolist(), ends[firsts + sizes - 1].tolist(), strict=True))

    position = 0
    other_starts = []
    view = data.data
    while True:
        position = end_of_chain.pop(position, position)
        length, checksum = LENGTH_AND_CHECKSUM.unpack_from(view, position)
        after = position + length + OVERHEAD
        if after > size or checksum != checksum_of_length(length):
            break
        other_starts.append(position)
        position = after

    if end_of_chain:
        # The chains that were not reached lie inside payloads, or after damage.
        is_reached = np.ones(len(firsts), bool)
        is_reached[starts[firsts].searchsorted(list(end_of_chain))] = False
        starts = starts[np.repeat(is_reached, sizes)]
    elif not other_starts:
        return Records(starts, lengths, end=position)
    edges = np.sort(np.concatenate((starts, [*other_starts, position])), kind="stable")
    return Records(edges[:-1], lengths=np.diff(edges) - OVERHEAD, end=position)


def _restarting_word() -> int:
    """The four bytes that take the CRC register from zero to its initial value: the polynomial run backwards."""
    register = ALL_32_BITS
    for _ in range(_WORD_BITS):
        if register >> 31:
            register = ((register ^ _CRC32C_POLYNOMIAL) << 1) | 1
        else:
            register <<= 1
        register &= ALL_32_BITS
    return register


_RESTARTING_WORD = _restarting_word()


def all_intact(data: Buffer, records: Records) -> bool:
    """Verify the payloads of at least one record with a single checksum. This overwrites all that lies between them.

    A payload followed by its unmasked CRC leaves the register at zero, and the next header becomes zeros and a word
    that starts it afresh. One bad record leaves a remainder that the rest cannot clear.
    """
    places = records.starts + records.lengths
    rotated = items_at(data, CHECKSUM_BYTES, offset=HEADER)[places].view("<u4") - np.uint32(MASK_OFFSET)
    seams = np.empty((len(places), 2), "<u8")
    seams[:, 0] = ~((rotated << MASK_ROTATION) | (rotated >> (_WORD_BITS - MASK_ROTATION)))
    seams[:, 1] = _RESTARTING_WORD << _WORD_BITS
    between_payloads = items_at(data, OVERHEAD, offset=HEADER)
    between_payloads[places] = seams.view(between_payloads.dtype).ravel()
    return bool(google_crc32c.value(data[HEADER : records.end]) == ALL_32_BITS)

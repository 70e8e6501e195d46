"""Picks out the events that hold only an image, a histogram or a sound clip, so that they need not be decoded."""

import numpy as np

from aitkenwatch.logs.formats.tensorboard.records import CONTINUES
from aitkenwatch.logs.formats.tensorboard.scanning import Buffer
from aitkenwatch.logs.model.points import Indices, Mask

SHORTEST_BLOB = 141
"""Derived: no shorter body has the three two-byte lengths that `lone_blobs` looks for."""

# The protobuf keys of an event's summary, of a summary's value, and of a value's fields.
_SUMMARY_KEY, _VALUE_KEY, _TAG_KEY = 0x2A, 0x0A, 0x0A
_BLOB_KEYS = (0x22, 0x2A, 0x32)
_LONG_OPENING_BYTES = 3
"""A key and a length of two bytes."""


def _bytes_at(data: Buffer, places: Indices, count: int) -> list[Indices]:
    """Item `n` has the byte that lies `n` after each place."""
    return [data[offset:].take(places).astype(np.intp) for offset in range(count)]


def lone_blobs(data: Buffer, starts: Indices, lengths: Indices) -> Mask:
    """Which bodies are one tag and one image, histogram or sound clip that fills the rest, all under 16 KiB."""
    ends = starts + lengths

    def fills_the_rest(places: Indices, *keys: int) -> Mask:
        """Whether a field with one of these keys and a two-byte length starts there and runs to the body's end."""
        key, low, high = _bytes_at(data, places, _LONG_OPENING_BYTES)
        has_key = np.logical_or.reduce([key == wanted for wanted in keys])
        has_long_length = (low >= CONTINUES) & (high < CONTINUES)
        length = low - CONTINUES + (high << 7)
        return np.asarray(has_key & has_long_length & (places + _LONG_OPENING_BYTES + length == ends))

    value_starts = starts + _LONG_OPENING_BYTES
    tag_starts = value_starts + _LONG_OPENING_BYTES
    tag_key, tag_length = _bytes_at(data, tag_starts, 2)
    after_tag = np.minimum(tag_starts + 2 + tag_length, ends)
    is_one_value = fills_the_rest(starts, _SUMMARY_KEY) & fills_the_rest(value_starts, _VALUE_KEY)
    has_short_tag = (tag_key == _TAG_KEY) & (tag_length < CONTINUES)
    return np.asarray(is_one_value & has_short_tag & fills_the_rest(after_tag, *_BLOB_KEYS))

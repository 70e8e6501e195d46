"""The fast path for a JSON array of objects that hold nothing but numbers, under keys that are already known.

msgspec decodes the objects with no dict for each. Written again as MessagePack they all have one length, so that a
column is a strided view of the bytes.
"""

import re
import struct
from contextlib import suppress
from functools import lru_cache
from typing import Any

import msgspec
import numpy as np

from aitkenwatch.logs.formats.columns import Column
from aitkenwatch.logs.formats.plain_numbers import NumericBlock

_ABSENT = -7.770123456789e-307
"""Stands for a key that is missing or null. It is arbitrary: no measurement comes out as exactly this."""
_RESPELLINGS = (
    (b"null", repr(_ABSENT).encode()),
    (b"NaN", b'"nan"'),
    (b"-Infinity", b'"-inf"'),
    (b"Infinity", b'"inf"'),
)
"""Into what msgspec takes for a float. A key that is changed by this becomes unknown, so nothing is misread."""
_PACKED_FLOAT = ">d"


class _Schema:
    def __init__(self, keys: tuple[str, ...]) -> None:
        fields = {f"field_{place}": key for place, key in enumerate(keys)}
        record: Any = msgspec.defstruct(
            "Record", [(field, float, _ABSENT) for field in fields], rename=fields, forbid_unknown_fields=True, gc=False
        )
        self._decoder = msgspec.json.Decoder(list[record], strict=False)
        packed = msgspec.msgpack.encode(record())
        self._size = len(packed)
        values = re.finditer(re.escape(struct.pack(_PACKED_FLOAT, _ABSENT)), packed)
        self._offsets = [value.start() for value in values]

    def columns_of(self, array: bytes) -> NumericBlock:
        records = self._decoder.decode(array)
        packed = msgspec.msgpack.encode(records)
        first = len(packed) - self._size * len(records)
        every_row = np.arange(len(records))
        columns = []
        for offset in self._offsets:
            view = np.ndarray(len(records), _PACKED_FLOAT, buffer=packed, offset=first + offset, strides=self._size)
            values = view.astype(np.float64)
            present = values != _ABSENT
            columns.append(Column(every_row, values) if present.all() else Column(every_row[present], values[present]))
        return NumericBlock(columns, row_count=len(records))


_schema_of = lru_cache(maxsize=16)(_Schema)


def flat_columns(array: bytes, keys: tuple[str, ...]) -> NumericBlock | None:
    """A column for each key, or None if the array needs the general reader."""
    with suppress(ValueError):
        return _schema_of(keys).columns_of(array)
    for word, respelled in _RESPELLINGS:
        array = array.replace(word, respelled)
    with suppress(ValueError):
        return _schema_of(keys).columns_of(array)
    return None

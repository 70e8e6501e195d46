"""The fast path for a block of rows that holds nothing but plain numbers and empty cells.

The block is rewritten in place as one JSON array, so that orjson converts all of its numbers in one call.
"""

from typing import NamedTuple

import numpy as np
import orjson
from numpy.typing import NDArray

from aitkenwatch.logs.formats.columns import Column
from aitkenwatch.logs.model.points import Indices, Mask

_OTHER_JSON = b'"[{tfn'
"""What opens a JSON value that is no number."""
_LINE_FEED, _RETURN = ord("\n"), ord("\r")


class NumericBlock(NamedTuple):
    columns: list[Column]
    row_count: int


def _is_digit(characters: NDArray[np.uint8]) -> Mask:
    return (characters >= ord("0")) & (characters <= ord("9"))


def _cell_ends(text: NDArray[np.uint8], width: int, separator: str) -> Indices | None:
    """The place of the separator or line feed after each cell, if every row has `width` cells."""
    ends = np.flatnonzero((text == ord(separator)) | (text == _LINE_FEED))
    if not len(ends) or len(ends) % width or ends[-1] != len(text) - 1:
        return None
    ends_a_line = text[ends] == _LINE_FEED
    if np.count_nonzero(ends_a_line) != len(ends) // width or not ends_a_line[width - 1 :: width].all():
        return None
    return ends


def numeric_columns(block: bytes, width: int, separator: str) -> NumericBlock | None:
    """The filled cells of each column, or None if the block needs the general reader."""
    if (separator != "," and b"," in block) or any(mark in block for mark in _OTHER_JSON):
        return None
    text = np.frombuffer(bytearray(b"[" + block), np.uint8)
    ends = _cell_ends(text, width, separator)
    if ends is None:
        return None

    last_column = slice(width - 1, None, width)
    last_characters = text[ends - 1]
    is_crlf = last_characters[last_column] == _RETURN
    has_lone_returns = b"\r" in block and np.count_nonzero(text == _RETURN) != np.count_nonzero(is_crlf)
    filled = _is_digit(last_characters)
    filled[last_column] |= is_crlf & _is_digit(text[ends[last_column] - 2])
    filled_cells = np.flatnonzero(filled)
    if has_lone_returns or not len(filled_cells):
        return None

    text[ends] = np.where(filled, np.uint8(ord(",")), np.uint8(ord(" ")))
    text[ends[filled_cells[-1]]] = ord("]")
    try:
        numbers = np.fromiter(orjson.loads(text.data), np.float64, len(filled_cells))
    except ValueError:
        return None

    values = np.empty(len(ends))
    values[filled_cells] = numbers
    row_count = len(ends) // width
    columns = []
    for place, filled_rows in enumerate(np.ascontiguousarray(filled.reshape(row_count, width).T)):
        rows = np.flatnonzero(filled_rows)
        columns.append(Column(rows, values[place::width][rows]))
    return NumericBlock(columns, row_count)

"""Converts many plain numbers at once: they are written as one JSON array, which simdjson reads in one call."""

import threading
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import simdjson
from numpy.typing import NDArray

from aitkenwatch.logs.formats.columns import Column, Columns
from aitkenwatch.logs.model.points import Floats, Indices, Mask

Characters = NDArray[np.uint8]

_OTHER_JSON = b'"[{tfn'
"""What opens a JSON value that is no number."""
_LINE_FEED, _RETURN = ord("\n"), ord("\r")


class _PerThread(threading.local):
    """A parser that is kept also keeps its buffers, which take longer to get than to fill."""

    def __init__(self) -> None:
        self.parser = simdjson.Parser()


_THIS_THREAD = _PerThread()


class NumericBlock(NamedTuple):
    columns: list[Column]
    row_count: int

    def by_name(self, names: Sequence[str]) -> Columns:
        """The columns that are not empty."""
        return {name: column for name, column in zip(names, self.columns, strict=True) if len(column.rows)}


def is_digit(characters: Characters) -> Mask:
    # What is below zero wraps round.
    return characters - np.uint8(ord("0")) < 10


def numbers_in(array: bytes | memoryview, count: int | None = None) -> Floats | None:
    """The numbers in a JSON array and in any arrays within it, if it holds nothing else and `count` is right."""
    try:
        parsed: Any = _THIS_THREAD.parser.parse(array)
        numbers = np.frombuffer(parsed.as_buffer(of_type="d"), np.float64)
    except (ValueError, TypeError, RuntimeError):
        return None
    return numbers if count in (None, len(numbers)) else None


def numbers_at(text: Characters, starts: Indices, ends: Indices) -> Floats | None:
    """The numbers in one or more pieces of a text, if each piece is a plain one."""
    sizes = ends - starts + 1
    commas = sizes.cumsum()
    places = np.repeat(ends - commas, sizes)
    places += np.arange(1, len(places) + 1)
    array = np.empty(len(places) + 1, np.uint8)
    text.take(places, out=array[1:], mode="clip")
    array[commas] = ord(",")
    array[0], array[-1] = b"[]"
    return numbers_in(array.data, len(starts))


def _cell_ends(text: Characters, width: int, separator: str) -> Indices | None:
    """The place of the separator or line feed after each cell, if every row has `width` cells."""
    ends = np.flatnonzero((text == ord(separator)) | (text == _LINE_FEED))
    if not len(ends) or len(ends) % width or ends[-1] != len(text) - 1:
        return None
    ends_a_line = text.take(ends) == _LINE_FEED
    if np.count_nonzero(ends_a_line) != len(ends) // width or not ends_a_line[width - 1 :: width].all():
        return None
    return ends


def text_columns(block: bytes, width: int, separator: str) -> list[list[str]] | None:
    """The cells of each column, if every line is a row of this width with no quotes."""
    lines = block.replace(b"\r\n", b"\n") if b"\r" in block else block
    if b'"' in lines or b"\r" in lines or _cell_ends(np.frombuffer(lines, np.uint8), width, separator) is None:
        return None
    cells = lines[:-1].replace(b"\n", separator.encode()).decode(errors="replace").split(separator)
    return [cells[place::width] for place in range(width)]


def numeric_columns(block: bytes, width: int, separator: str) -> NumericBlock | None:
    """The filled cells of each column, if all are plain numbers. The block is rewritten in place as a JSON array."""
    if (separator != "," and b"," in block) or any(mark in block for mark in _OTHER_JSON):
        return None
    text = np.frombuffer(bytearray(b"[") + block, np.uint8)
    ends = _cell_ends(text, width, separator)
    if ends is None:
        return None

    last_column = slice(width - 1, None, width)
    last_characters = text.take(ends - 1)
    is_crlf = last_characters[last_column] == _RETURN
    has_lone_returns = b"\r" in block and np.count_nonzero(text == _RETURN) != np.count_nonzero(is_crlf)
    filled = is_digit(last_characters)
    filled[last_column] |= is_crlf & is_digit(text[ends[last_column] - 2])
    filled_cells = np.flatnonzero(filled)
    if has_lone_returns or not len(filled_cells):
        return None

    text[ends] = np.where(filled, np.uint8(ord(",")), np.uint8(ord(" ")))
    text[ends[filled_cells[-1]]] = ord("]")
    numbers = numbers_in(text.data, len(filled_cells))
    if numbers is None:
        return None

    values = np.empty(len(ends))
    values[filled_cells] = numbers
    row_count = len(ends) // width
    columns = []
    for place, filled_rows in enumerate(np.ascontiguousarray(filled.reshape(row_count, width).T)):
        rows = np.flatnonzero(filled_rows)
        columns.append(Column(rows, values[place::width][rows]))
    return NumericBlock(columns, row_count)

"""Sorts lines by their shapes. A line's shape is its text with each run of digits written as one `0`."""

import string

import numpy as np
from numpy.typing import NDArray

from aitkenwatch.logs.formats.grouping import first_places
from aitkenwatch.logs.formats.plain_numbers import is_digit
from aitkenwatch.logs.model.points import Indices

DIGITS_AS_ZEROS = bytes.maketrans(string.digits.encode(), b"0" * len(string.digits))


def shape_of(text: str) -> str:
    characters = np.frombuffer(text.encode(), np.uint8)
    digits = is_digit(characters)
    is_kept = np.ones(len(characters), dtype=bool)
    is_kept[1:] = ~(digits[1:] & digits[:-1])
    return characters[is_kept].tobytes().translate(DIGITS_AS_ZEROS).decode()


def runs_in(mask: NDArray[np.bool_]) -> NDArray[np.intp]:
    """A row for each run of true values: its start and its end."""
    padded = np.concatenate(([False], mask, [False]))
    return np.flatnonzero(padded[1:] != padded[:-1]).reshape(-1, 2)


class Shapes:
    """The shapes of some whole lines."""

    def __init__(self, text: str) -> None:
        self._first_rows, self._first_alike = first_places(shape_of(text).split("\n")[:-1])
        self.distinct = list(self._first_rows)
        """In the order in which they first appear."""

    def rows_with(self, shapes: list[str]) -> Indices:
        """The numbers of the lines that have one of these shapes."""
        if not shapes:
            return np.empty(0, dtype=np.intp)
        is_wanted = np.zeros(len(self._first_alike), dtype=bool)
        is_wanted[[self._first_rows[shape] for shape in shapes]] = True
        return np.flatnonzero(is_wanted[self._first_alike])

    def grouped(self, rows: Indices) -> tuple[Indices, list[int]]:
        """These lines with those of one shape together, and where each shape's lines begin among them."""
        first_alike = self._first_alike[rows]
        order = first_alike.argsort(kind="stable")
        return rows[order], np.flatnonzero(np.diff(first_alike[order], prepend=-1)).tolist()

"""A grid of braille cells, each two dots wide and four high, on which later layers cover earlier ones."""

from itertools import groupby

import numpy as np
from numpy.typing import NDArray
from rich.text import Text

from aitkenwatch.logs.model.points import Floats

_DOT_BITS = np.array([[0x01, 0x08], [0x02, 0x10], [0x04, 0x20], [0x40, 0x80]])
_BRAILLE = 0x2800


class Canvas:
    """Heights run from 0 at the bottom to 1 at the top, with one for each column of dots; NaN draws nothing."""

    def __init__(self, width: int, height: int, ascii_only: bool) -> None:
        self.width, self.height, self._ascii_only = width, height, ascii_only
        self._glyphs = np.full((height, width), ord(" "))
        self._inks = np.zeros((height, width), dtype=np.intp)
        self._taken = np.zeros((height, width), dtype=np.bool_)
        self._is_background = np.ones((height, width), dtype=np.bool_)
        self._styles = [""]

    def _paint(
        self, where: NDArray[np.bool_], glyphs: NDArray[np.intp] | int, style: str, is_background: bool = False
    ) -> None:
        self._styles.append(style)
        self._is_background[where] = is_background
        self._glyphs = np.where(where, glyphs, self._glyphs)
        self._inks[where] = len(self._styles) - 1

    def _dots(self, low: Floats, high: Floats, sparse: bool = False) -> NDArray[np.intp]:
        rows = 4 * self.height
        row = np.arange(rows - 1, -1, -1)[:, None]
        lit = (row >= np.rint(low * (rows - 1))) & (row <= np.rint(high * (rows - 1)))
        if sparse:
            lit &= (2 * np.arange(2 * self.width) + row) % 4 == 0
        bits: NDArray[np.intp] = (lit.reshape(self.height, 4, self.width, 2) * _DOT_BITS[:, None, :]).sum(axis=(1, 3))
        return bits

    def shade(self, low: Floats, high: Floats, style: str) -> None:
        self._paint(self._dots(low, high) > 0, ord("░"), style, is_background=True)

    def span(self, low: Floats, high: Floats, style: str, mark: str, sparse: bool = False) -> None:
        """Fill between two heights. `mark` stands for the dots in ASCII."""
        bits = self._dots(low, high, sparse)
        self._paint(bits > 0, ord(mark) if self._ascii_only else _BRAILLE + bits, style, is_background=sparse)

    def line(self, heights: Floats, style: str, mark: str, dashed: bool = False) -> None:
        middles = (heights[1:] + heights[:-1]) / 2
        joins = np.array([heights, np.append(np.nan, middles), np.append(middles, np.nan)])
        low, high = np.fmin.reduce(joins), np.fmax.reduce(joins)
        if dashed:
            low[1::2] = np.nan
        self.span(low, high, style, mark)

    def upright(self, column: int, glyph: str, style: str) -> None:
        self._paint(np.broadcast_to(np.arange(self.width) == column, self._inks.shape), ord(glyph), style)

    def row_of(self, height: float) -> int:
        return self.height - 1 - round(height * (4 * self.height - 1)) // 4

    def level(self, height: float, glyph: str, style: str) -> None:
        in_row = (np.arange(self.height) == self.row_of(height))[:, None]
        self._paint(np.broadcast_to(in_row, self._inks.shape), ord(glyph), style, is_background=True)

    def put(self, row: int, column: int, label: str, style: str) -> None:
        """Put a label over whatever is there, as far as it fits."""
        label = label[: self.width - column]
        place = np.s_[row, column : column + len(label)]
        self._styles.append(style)
        self._glyphs[place], self._inks[place] = [ord(letter) for letter in label], len(self._styles) - 1
        self._taken[place] = True

    def write(self, row: int, column: int, label: str, style: str, over_curves: bool = False) -> bool:
        """Put a label where it covers no curve and no other label. Says whether there was room."""
        if not (0 <= row < self.height and 0 <= column <= self.width - len(label)):
            return False
        place = np.s_[row, column : column + len(label)]
        if self._taken[place].any() or not (over_curves or self._is_background[place].all()):
            return False
        self.put(row, column, label, style)
        return True

    def rows(self) -> list[Text]:
        texts = []
        for glyphs, inks in zip(self._glyphs.tolist(), self._inks.tolist(), strict=True):
            text, start = Text("".join(map(chr, glyphs))), 0
            for ink, cells in groupby(inks):
                end = start + len(list(cells))
                if ink:
                    text.stylize(self._styles[ink], start, end)
                start = end
            texts.append(text)
        return texts

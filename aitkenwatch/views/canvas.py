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
        self._styles = [""]

    def _paint(self, where: NDArray[np.bool_], glyphs: NDArray[np.intp] | int, style: str) -> None:
        self._styles.append(style)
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
        self._paint(self._dots(low, high) > 0, ord("░"), style)

    def span(self, low: Floats, high: Floats, style: str, mark: str, sparse: bool = False) -> None:
        """Fill between two heights. `mark` stands for the dots in ASCII."""
        bits = self._dots(low, high, sparse)
        self._paint(bits > 0, ord(mark) if self._ascii_only else _BRAILLE + bits, style)

    def line(self, heights: Floats, style: str, mark: str, dashed: bool = False) -> None:
        middles = (heights[1:] + heights[:-1]) / 2
        joins = np.array([heights, np.append(np.nan, middles), np.append(middles, np.nan)])
        low, high = np.fmin.reduce(joins), np.fmax.reduce(joins)
        if dashed:
            low[1::2] = np.nan
        self.span(low, high, style, mark)

    def upright(self, column: int, glyph: str, style: str) -> None:
        self._paint(np.broadcast_to(np.arange(self.width) == column, self._inks.shape), ord(glyph), style)

    def level(self, height: float, glyph: str, style: str) -> int:
        row = self.height - 1 - round(height * (4 * self.height - 1)) // 4
        self._paint(np.broadcast_to((np.arange(self.height) == row)[:, None], self._inks.shape), ord(glyph), style)
        return row

    def write(self, row: int, column: int, label: str, style: str) -> bool:
        """Put a label where it covers no curve and no other label. Says whether there was room."""
        if not (0 <= row < self.height and 0 <= column <= self.width - len(label)):
            return False
        place = np.s_[row, column : column + len(label)]
        if not np.isin(self._glyphs[place], [ord(glyph) for glyph in " ┄░"]).all():
            return False
        self._styles.append(style)
        self._glyphs[place], self._inks[place] = [ord(letter) for letter in label], len(self._styles) - 1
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

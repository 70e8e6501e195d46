"""One metric's points, in the order in which they were written."""

from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]
Unit = Literal["step", "epoch", "row"]

_HEADROOM = 1.25
"""Tuned: spare room, so that a live log is copied only now and then as it grows."""
_WORTH_MERGING = 8192
"""Tuned: fewer pending points than this take too little memory to be worth a copy."""
_MOST_GROWTH = 32.0
"""Room that is never written costs only addresses, but a cluster may limit those too."""


class Points(NamedTuple):
    step: Floats
    value: Floats
    wall: Floats | None = None
    row: Floats | None = None
    """The place in a text file, which orders points where there is no wall time."""
    epoch: Floats | None = None

    def take(self, which: slice | Indices | Mask) -> "Points":
        return Points._make(None if column is None else column[which] for column in self)


NO_POINTS = Points(step=np.empty(0), value=np.empty(0))


def is_rising(step: Floats) -> bool:
    return bool((step[1:] > step[:-1]).all())


class RawSeries:
    """A series as one file has it, restarts and all.

    Appending costs what is appended, and never changes a point that was handed out earlier.
    """

    __slots__ = ("_pending", "_store", "_stored", "count", "rising")

    def __init__(self) -> None:
        self._store = NO_POINTS
        self._stored = 0
        """How much of the store is filled."""
        self._pending: list[Points] = []
        """Batches that have not been copied into the store yet."""
        self.count = 0
        self.rising = True
        """Whether every step is greater than the one before."""

    def append(self, points: Points, rising: bool | None = None) -> None:
        """Add at least one point. Give `rising` where it is already known whether their steps rise."""
        if self.rising:
            self.rising = is_rising(points.step) if rising is None else rising
            if self.count and not points.step[0] > self._last_step():
                self.rising = False
        if self.count:
            self._pending.append(points)
        else:
            self._store = points
            self._stored = len(points.step)
        self.count += len(points.step)

    def points(self) -> Points:
        if self._pending:
            self._merge(growth=1.0)
        if len(self._store.step) == self.count:
            return self._store
        return self._store.take(slice(self.count))

    def expect(self, growth: float) -> None:
        """Make room to grow about this many times, so that a long log is not held twice: in batches, then whole."""
        if self.count - self._stored >= _WORTH_MERGING:
            self._merge(growth=min(growth, _MOST_GROWTH))

    def copy(self) -> "RawSeries":
        """The copy shares the points but has no spare room, so appending to it leaves this one as it is."""
        other = RawSeries()
        other.append(self.points(), rising=self.rising)
        return other

    def _last_step(self) -> float:
        if self._pending:
            return float(self._pending[-1].step[-1])
        return float(self._store.step[self._stored - 1])

    def _merge(self, growth: float) -> None:
        # All columns keep one length, even one that first appears now.
        room = len(self._store.step)
        if room < self.count:
            room = int(self.count * growth * _HEADROOM)
        self._store = Points._make(self._merged_column(index, room) for index in range(len(Points._fields)))
        self._stored = self.count
        self._pending = []

    def _merged_column(self, index: int, room: int) -> Floats | None:
        """One column of the store with the pending points added. Points that lack the column get NaN."""
        column = self._store[index]
        if column is None and all(points[index] is None for points in self._pending):
            return None
        if column is None or len(column) < room:
            grown = np.empty(room)
            grown[: self._stored] = np.nan if column is None else column[: self._stored]
            column = grown
        parts = []
        for points in self._pending:
            part = points[index]
            parts.append(np.full(len(points.step), np.nan) if part is None else part)
        np.concatenate(parts, out=column[self._stored : self.count])
        return column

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
        step, value, wall, row, epoch = self
        return Points(
            step[which],
            value[which],
            None if wall is None else wall[which],
            None if row is None else row[which],
            None if epoch is None else epoch[which],
        )


def is_rising(step: Floats) -> bool:
    # On a short series, counting is quicker than `all`.
    return bool(np.count_nonzero(step[1:] > step[:-1]) >= len(step) - 1)


class RawSeries:
    """A series as one file has it, restarts and all.

    Appending costs what is appended, and never changes a point that was handed out earlier.
    """

    __slots__ = ("_filled", "_pending", "_room", "_store", "count", "rising")

    def __init__(self, points: Points, rising: bool | None = None, part: slice | None = None) -> None:
        """Take at least one point: all, or only a part. Give `rising` where it is known whether their steps rise."""
        self._store = points
        """At first this is the batch that it was given, which may hold other series too."""
        self._filled = part = part or slice(0, len(points.step))
        """The part of the store that has its points."""
        self._room = 0
        """The length of the store once that is its own, and so may be written to."""
        self._pending: list[Points] | None = None
        """Batches that have not been copied into the store yet."""
        self.count: int = part.stop - part.start
        self.rising = is_rising(points.step[part]) if rising is None else rising
        """Whether every step is greater than the one before."""

    def append(self, points: Points, rising: bool | None = None, part: slice | None = None) -> None:
        points = points.take(part) if part else points
        if self.rising:
            carries_on = bool(points.step[0] > self._last_step())
            self.rising = carries_on and (is_rising(points.step) if rising is None else rising)
        self._pending = self._pending or []
        self._pending.append(points)
        self.count += len(points.step)

    def points(self) -> Points:
        if self._pending:
            self._merge(growth=1.0)
        store = self._store
        return store if len(store.step) == self.count else store.take(self._filled)

    @property
    def is_worth_merging(self) -> bool:
        return self.count - self._stored_count >= _WORTH_MERGING

    def expect(self, growth: float) -> None:
        """Copy its batches into a store with room to grow about this many times."""
        if self._pending:
            self._merge(growth=min(growth, _MOST_GROWTH))

    def copy(self) -> "RawSeries":
        """The copy shares the points but has no spare room, so appending to it leaves this one as it is."""
        return RawSeries(self.points(), self.rising)

    @property
    def _stored_count(self) -> int:
        return int(self._filled.stop - self._filled.start)

    def _last_step(self) -> float:
        if self._pending:
            return float(self._pending[-1].step[-1])
        return float(self._store.step[self._filled.stop - 1])

    def _merge(self, growth: float) -> None:
        # All columns keep one length, even one that first appears now.
        room = self._room if self._room >= self.count else int(self.count * growth * _HEADROOM)
        self._store = Points._make(self._merged_column(index, room) for index in range(len(Points._fields)))
        self._filled = slice(0, self.count)
        self._room = room
        self._pending = None

    def _merged_column(self, index: int, room: int) -> Floats | None:
        """One column of the store with the pending points added. Points that lack the column get NaN."""
        column, pending = self._store[index], self._pending or []
        if column is None and all(points[index] is None for points in pending):
            return None
        stored = self._stored_count
        if column is None or self._room < room:
            grown = np.empty(room)
            grown[:stored] = np.nan if column is None else column[self._filled]
            column = grown
        parts = []
        for points in pending:
            part = points[index]
            parts.append(np.full(len(points.step), np.nan) if part is None else part)
        np.concatenate(parts, out=column[stored : self.count])
        return column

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
_DOUBT = 1.05
"""Tuned: spare room past the length that is expected. It is small, since a huge page is taken whole."""
_WORTH_MERGING = 8192
"""Tuned: fewer pending points than this take too little memory to be worth a copy."""
_MOST_GROWTH = 32.0
"""Room that is never written costs little but addresses, and a cluster may limit those too."""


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


def _column_of(points: Points, index: int) -> Floats:
    """Points that lack the column get NaN."""
    column = points[index]
    return np.full(len(points.step), np.nan) if column is None else column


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

    def expect(self, growth: float) -> None:
        """Make room to grow about this many times, so that a long log is not held twice: in batches, then whole."""
        if self.count - self._stored_count >= _WORTH_MERGING:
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
        batches = [self._store.take(self._filled), *(self._pending or ())]
        wanted = [any(column is not None for column in columns) for columns in zip(*batches, strict=True)]
        start = self._stored_count
        if self._room < self.count or wanted != [column is not None for column in self._store]:
            self._room = max(self._room, int(self.count * max(growth * _DOUBT, _HEADROOM)))
            # numpy asks for huge pages for a large block, which are ten times as cheap to fill.
            block = iter(np.empty((sum(wanted), self._room)))
            self._store = Points._make(next(block) if is_wanted else None for is_wanted in wanted)
            start = 0
        else:
            del batches[0]
        for index, column in enumerate(self._store):
            if column is not None:
                np.concatenate([_column_of(points, index) for points in batches], out=column[start : self.count])
        self._filled = slice(0, self.count)
        self._pending = None

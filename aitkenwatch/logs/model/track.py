"""What one file has logged, in the order in which it was written."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from aitkenwatch.logs.model.names import axis_of
from aitkenwatch.logs.model.options import MAX_NAME_CHARACTERS, MAX_SERIES, LogError

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Unit = Literal["step", "epoch", "row"]

_HEADROOM = 1.25
_WORTH_MERGING = 8192
_MOST_GROWTH = 32.0
"""Room that is never written costs only addresses, but a cluster may limit those too."""


class Points(NamedTuple):
    step: Floats
    value: Floats
    wall: Floats | None = None
    row: Floats | None = None
    """The place in a text file, which orders points where there is no wall time."""
    epoch: Floats | None = None

    def take(self, which: slice | Indices | NDArray[np.bool_]) -> "Points":
        return Points._make(None if column is None else column[which] for column in self)


NO_POINTS = Points(np.empty(0), np.empty(0))


def printable(name: str) -> str:
    """Names end up on a terminal and in JSON, where control codes and lone surrogates do harm."""
    spaced = name[:MAX_NAME_CHARACTERS].replace("\N{NO-BREAK SPACE}", " ")
    return "".join(letter if letter.isprintable() else "\N{REPLACEMENT CHARACTER}" for letter in spaced)


def is_rising(step: Floats) -> bool:
    return bool((step[1:] > step[:-1]).all())


class Track:
    """One metric's points. Appending costs what is appended, and never changes a point handed out earlier."""

    __slots__ = ("_pending", "_store", "_stored", "count", "rising")

    def __init__(self) -> None:
        self._store = NO_POINTS
        self._stored = self.count = 0
        self._pending: list[Points] = []
        self.rising = True

    def append(self, points: Points, rising: bool | None = None) -> None:
        """Add at least one point. Give `rising` where it is already known whether their steps rise."""
        if self.rising:
            self.rising = is_rising(points.step) if rising is None else rising
            if self.count:
                last = self._pending[-1].step[-1] if self._pending else self._store.step[self._stored - 1]
                self.rising &= bool(points.step[0] > last)
        if self.count:
            self._pending.append(points)
        else:
            self._store, self._stored = points, len(points.step)
        self.count += len(points.step)

    def _merged(self, index: int, room: int) -> Floats | None:
        column, parts = self._store[index], [points[index] for points in self._pending]
        if column is None and all(part is None for part in parts):
            return None
        if column is None or len(column) < room:
            grown = np.empty(room)
            grown[: self._stored] = np.nan if column is None else column[: self._stored]
            column = grown
        filled = [
            np.full(len(it.step), np.nan) if part is None else part
            for it, part in zip(self._pending, parts, strict=True)
        ]
        np.concatenate(filled, out=column[self._stored : self.count])
        return column

    def _merge(self, growth: float) -> None:
        # All columns keep one length, even one that first appears now.
        room = len(self._store.step) if len(self._store.step) >= self.count else int(self.count * growth * _HEADROOM)
        self._store = Points._make(self._merged(index, room) for index in range(len(Points._fields)))
        self._stored, self._pending = self.count, []

    def expect(self, growth: float) -> None:
        """Make room to grow about this many times, so that a long log is not held twice: in batches, then whole."""
        if self.count - self._stored >= _WORTH_MERGING:
            self._merge(min(growth, _MOST_GROWTH))

    def points(self) -> Points:
        if self._pending:
            self._merge(1.0)
        return self._store if len(self._store.step) == self.count else self._store.take(slice(self.count))

    def head(self, count: int) -> "Track":
        """A track of the first points alone. It has no spare room, so appending to it copies them."""
        shorter = Track()
        shorter.append(self.points().take(slice(count)), True if self.rising else None)
        return shorter


@dataclass
class Facts:
    """What a log or a config says about the run as a whole."""

    steps: float | None = None
    epochs: float | None = None
    last_step: float | None = None
    """The plan as the last step that will be logged, where `steps` is a count."""
    schedule: str | None = None
    finished: bool = False
    warm_up_steps: float | None = None
    warm_up_epochs: float | None = None

    def overlaid(self, other: "Facts") -> "Facts":
        return Facts(**{name: value or getattr(self, name) for name, value in vars(other).items()})


@dataclass(eq=False)
class Log:
    tracks: dict[tuple[str, Unit], Track] = field(default_factory=dict)
    facts: Facts = field(default_factory=Facts)
    label: str = ""
    """Tells apart the runs of a file that holds several."""
    settled: dict[tuple[str, Unit], int] | None = None
    """While an unterminated last line is counted: each track's length without it."""
    unreadable: dict[str, str] = field(default_factory=dict)
    """For each column of losses or times, its first cell that holds neither."""

    def complaints(self, file_name: str) -> tuple[str, ...]:
        found = []
        for name, cell in sorted(self.unreadable.items()):
            if axis_of(name):
                found.append(f"{file_name}: times like {cell!r} are not used; write them as 2025-01-31 14:00:00")
            elif any((name, unit) in self.tracks for unit in get_args(Unit)):
                found.append(f"{file_name}: {name} holds {cell!r}, which is not a number; such cells are skipped")
        return tuple(found[:3])

    def add(self, name: str, unit: Unit, points: Points, rising: bool | None = None) -> None:
        if len(name) > MAX_NAME_CHARACTERS or not name.isprintable():
            name = printable(name)
        track = self.tracks.get((name, unit))
        if track is None:
            if len(self.tracks) >= MAX_SERIES:
                raise LogError(f"has more than {MAX_SERIES:,} series, which is the limit")
            track = self.tracks[name, unit] = Track()
        track.append(points, rising)

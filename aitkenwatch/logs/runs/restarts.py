"""From points in the order written to points on a rising axis.

The rule, per series: a step that is not greater than an earlier one removes the earlier points at or after it.
Three kinds of log would be wiped out by that, and are recognised first: steps that never rise, steps that start
again each epoch, and an epoch number repeated for every batch.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from aitkenwatch.logs.model.track import Floats, Points, Track, Unit, is_rising


class Restart(NamedTuple):
    step: float
    """The first step logged afterwards."""
    order: float
    """Its row, or else its wall time."""
    dropped: int


def order_of(points: Points) -> Floats | None:
    return points.wall if points.row is None else points.row


def _joined(parts: list[Points]) -> Points:
    if len(parts) == 1:
        return parts[0]
    track = Track()
    for part in parts:
        track.append(part, False)
    # Rows order the points of one file only.
    return track.points()._replace(row=None)


def is_sawtooth(points: Points) -> bool:
    """Whether a loss's step starts again and again from the same place while the loss itself carries on."""
    starts = np.flatnonzero(points.step[1:] < points.step[:-1]) + 1
    if (
        len(starts) < 2
        or starts[0] < 2
        or (points.step[starts] != points.step[0]).any()
        or np.ptp(points.step[starts - 1])
    ):
        return False
    first, last = points.value[0], points.value[starts[0] - 1]
    again = points.value[starts]
    return bool(np.mean(np.abs(again - last) < np.abs(again - first)) > 0.6)


def _unrolled(points: Points, sawtooth: bool) -> Floats:
    step = points.step
    resets = step[1:] <= step[:-1]
    if points.epoch is not None and not np.isnan(points.epoch).all():
        resets &= points.epoch[1:] > points.epoch[:-1]
    else:
        resets &= sawtooth
    if not resets.any():
        return step
    gaps = np.diff(step)
    gap = gaps[gaps > 0].min() if (gaps > 0).any() else max(step[0], 1.0)
    offset = np.concatenate(([0.0], np.cumsum(np.where(resets, gap - gaps, 0.0))))
    if points.epoch is not None:
        # Going back to an earlier epoch goes back to the offset that the epoch had.
        epochs, first = np.unique(np.nan_to_num(points.epoch), return_index=True)
        offset = offset[first][epochs.searchsorted(np.nan_to_num(points.epoch))] if len(epochs) > 1 else offset
    return step + offset


def _spread(epoch: Floats) -> Floats:
    """Give the many points of one epoch fractions of it."""
    starts = np.flatnonzero(np.diff(epoch, prepend=np.nan))
    counts = np.diff(starts, append=len(epoch))
    if len(epoch) < 2.5 * len(starts) and np.median(counts) < 3:
        return epoch
    sizes = counts.copy()
    sizes[-1] = max(counts[-2:])
    gap = np.abs(np.diff(epoch[starts])).min() if len(starts) > 1 else 1.0
    within = np.arange(len(epoch)) - np.repeat(starts, counts)
    # An epoch counted from 1 names the point at which it ends.
    spread: Floats = epoch + gap * ((within + 1) / np.repeat(sizes, counts) - (epoch[0] >= gap))
    return spread


@dataclass(slots=True)
class Resolved:
    points: Points
    unit: Unit
    restart: Restart | None = None
    """The latest restart."""
    plain: bool = True
    """Whether the steps are those that were logged."""


def resolve(parts: list[Points], unit: Unit, sawtooth: bool) -> Resolved:
    """Join one series' points from successive files, and apply restarts."""
    points = _joined(parts)
    logged = points.step
    if not is_rising(logged):
        step = _spread(logged) if unit == "epoch" else _unrolled(points, sawtooth)
        if unit == "row" or (len(parts[-1].step) > 1 and step.min() == step.max()):
            points, unit = parts[-1] if unit == "row" else points, "row"
            step = np.arange(1.0, len(points.step) + 1)
        points = points._replace(step=step)
    step, order = points.step, order_of(points)
    falls = np.flatnonzero(step[1:] < step[:-1]) + 1
    latest = max(falls[-1] if len(falls) else 0, len(step) - len(parts[-1].step))
    kept = np.append(step[:-1] < np.minimum.accumulate(step[::-1])[-2::-1], True)
    restart = None
    if latest > 0:
        dropped = int(latest - np.count_nonzero(kept[:latest]))
        restart = Restart(float(step[latest]), np.nan if order is None else float(order[latest]), dropped)
    return Resolved(points if kept.all() else points.take(kept), unit, restart, step is logged)


class Splice:
    """Remembers one series' resolved points, so that points which simply carry on cost only themselves."""

    __slots__ = ("_counts", "_resolved", "_result", "_tracks")

    def __init__(self) -> None:
        self._tracks: list[Track] = []
        self._counts: list[int] = []
        self._result = Track()
        self._resolved: Resolved | None = None

    def update(self, tracks: list[Track], unit: Unit, sawtooth: bool) -> Resolved:
        counts, known = [track.count for track in tracks], self._resolved
        if known is not None and tracks == self._tracks and counts[:-1] == self._counts[:-1] and not sawtooth:
            new = tracks[-1].points().take(slice(self._counts[-1], None))
            if not len(new.step):
                return known
            if known.plain and unit == "step" and new.step[0] > known.points.step[-1] and is_rising(new.step):
                self._result.append(new if len(tracks) == 1 else new._replace(row=None), True)
                self._counts, self._resolved = counts, Resolved(self._result.points(), unit, known.restart)
                return self._resolved
        self._tracks, self._counts, self._result = tracks, counts, Track()
        self._resolved = resolve([track.points() for track in tracks], unit, sawtooth)
        self._result.append(self._resolved.points, True)
        return self._resolved

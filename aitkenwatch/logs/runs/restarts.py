"""From points in the order written to points on a rising axis.

The rule, per series: a step that is not greater than an earlier one removes the earlier points at or after it.
Three kinds of log would be wiped out by that, and are recognised first: steps that never rise, steps that start
again each epoch, and an epoch number repeated for every batch. `fits` has already left out any earlier fit or fold.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from aitkenwatch.logs.model.points import Floats, Indices, Mask, Points, RawSeries, Unit, is_rising
from aitkenwatch.logs.runs.mixing import is_mixed

_CARRIES_ON_SHARE = 0.6
"""Tuned: if the loss carries on at more than this share of the returns to the first step, they are new epochs."""
_BATCH_ROWS_MEAN = 2.5
_BATCH_ROWS_MEDIAN = 3
"""Tuned: with this many rows to an epoch number they are batches. Two are a repeat, as after a resume."""
_MOST_RESTARTS_KEPT = 100
"""Chosen: they serve only to be marked on a chart, which has no room for more."""


class Restart(NamedTuple):
    step: float
    """The first step logged afterwards."""
    order: float
    """Its row, or else its wall time."""
    dropped: int
    earlier: tuple[float, ...] = ()
    """The steps of the restarts before it that the run has not gone back on."""


@dataclass(slots=True)
class Stitched:
    """One series' points from all its files, with rising steps."""

    points: Points
    unit: Unit
    restart: Restart | None = None
    """The latest restart."""
    has_logged_steps: bool = True
    """False if the steps had to be worked out."""
    is_mixed: bool = False


def _order_of(points: Points) -> Floats | None:
    return points.wall if points.row is None else points.row


def abandoned_at(restart: Restart, points: Points) -> slice | None:
    """The points that were logged before another series' restart, at steps that the run has gone back on."""
    order = _order_of(points)
    if order is None:
        return None
    given_up = np.flatnonzero((order < restart.order) & (points.step >= restart.step))
    return slice(given_up[0], given_up[-1] + 1) if len(given_up) else None


def _falls_in(step: Floats) -> Indices:
    """The index of each step that is lower than the one before."""
    return (step[1:] < step[:-1]).nonzero()[0] + 1


def restarts_each_epoch(loss: Points) -> bool:
    """Whether a loss's step starts again and again from the same place while the loss itself carries on."""
    starts = _falls_in(loss.step)
    if len(starts) < 2 or starts[0] < 2:
        return False
    start_alike = (loss.step[starts] == loss.step[0]).all()
    end_alike = np.ptp(loss.step[starts - 1]) == 0
    if not (start_alike and end_alike):
        return False
    at_start, at_first_end = loss.value[0], loss.value[starts[0] - 1]
    again = loss.value[starts]
    carries_on = np.abs(again - at_first_end) < np.abs(again - at_start)
    return bool(carries_on.mean() > _CARRIES_ON_SHARE)


def _joined(parts: list[Points]) -> Points:
    if len(parts) == 1:
        return parts[0]
    whole = RawSeries(parts[0], rising=False)
    for part in parts[1:]:
        whole.append(part)
    # Rows order the points of one file only.
    return whole.points()._replace(row=None)


def _end_to_end(points: Points, steps_restart: bool) -> Floats:
    """Lay steps that start again each epoch end to end. Other steps are returned as they are."""
    step = points.step
    new_epoch = step[1:] <= step[:-1]
    if points.epoch is not None and not np.isnan(points.epoch).all():
        new_epoch &= points.epoch[1:] > points.epoch[:-1]
    else:
        new_epoch &= steps_restart
    if not new_epoch.any():
        return step
    gaps = np.diff(step)
    forward = gaps[gaps > 0]
    gap = forward.min() if len(forward) else max(step[0], 1.0)
    offset = np.concatenate(([0.0], np.cumsum(np.where(new_epoch, gap - gaps, 0.0))))
    if points.epoch is not None:
        # Going back to an earlier epoch goes back to the offset that the epoch had.
        epoch = np.nan_to_num(points.epoch)
        epochs, first_point = np.unique(epoch, return_index=True)
        if len(epochs) > 1:
            offset = offset[first_point][epochs.searchsorted(epoch)]
    return step + offset


def _spread(epoch: Floats) -> Floats:
    """Give the many points of one epoch fractions of it."""
    starts = np.flatnonzero(np.diff(epoch, prepend=np.nan))
    counts = np.diff(starts, append=len(epoch))
    if counts.mean() < _BATCH_ROWS_MEAN and np.median(counts) < _BATCH_ROWS_MEDIAN:
        return epoch
    # The last epoch may be under way, and will be as long as the one before.
    full_counts = counts.copy()
    full_counts[-1] = max(counts[-2:])
    gap = np.abs(np.diff(epoch[starts])).min() if len(starts) > 1 else 1.0
    done = np.arange(len(epoch)) - np.repeat(starts, counts) + 1
    fraction = done / np.repeat(full_counts, counts)
    if epoch[0] >= gap:
        # An epoch counted from 1 names the point at which it ends.
        fraction -= 1
    spread: Floats = epoch + gap * fraction
    return spread


def _by_row(points: Points) -> Points:
    return points._replace(step=np.arange(1.0, len(points.step) + 1))


def _epochs_under_one_step(points: Points) -> Floats | None:
    """A step that is the same in every epoch, as in `Epoch 3, Steps: 266`, is only the epoch's length."""
    epoch = points.epoch
    if epoch is None or points.step.min() < points.step.max() or not epoch.min() < epoch.max():
        return None
    return epoch


def _on_one_axis(parts: list[Points], unit: Unit, steps_restart: bool) -> Stitched:
    """The points on an axis where a step goes back only at a restart."""
    points = _joined(parts)
    if is_rising(points.step):
        return Stitched(points, unit)
    if unit == "row":
        # Rows cannot say where a later file takes up an earlier one.
        return Stitched(_by_row(parts[-1]), "row", has_logged_steps=False)
    if unit == "step" and (epoch := _epochs_under_one_step(points)) is not None:
        return Stitched(points._replace(step=epoch), "epoch", has_logged_steps=False)
    step = _spread(points.step) if unit == "epoch" else _end_to_end(points, steps_restart)
    never_rises = len(parts[-1].step) > 1 and step.min() == step.max()
    if never_rises:
        return Stitched(_by_row(points), "row", has_logged_steps=False)
    return Stitched(points._replace(step=step), unit, has_logged_steps=step is points.step)


def _latest_restart(whole: Points, kept: Mask, parts: list[Points]) -> Restart | None:
    """A run restarts where its step falls, and where a later file begins."""
    step = whole.step
    is_beginning = np.concatenate(([False], step[1:] < step[:-1]))
    start = len(step)
    for part in reversed(parts):
        start -= len(part.step)
        if start > 0:
            is_beginning[start] = True
    (beginnings,) = is_beginning.nonzero()
    if not len(beginnings):
        return None
    earlier, latest = beginnings[:-1], beginnings[-1]
    order = _order_of(whole)
    return Restart(
        step=float(step[latest]),
        order=np.nan if order is None else float(order[latest]),
        dropped=int(latest - np.count_nonzero(kept[:latest])),
        earlier=tuple(step[earlier[kept[earlier]]][-_MOST_RESTARTS_KEPT:].tolist()),
    )


def stitch(parts: list[Points], unit: Unit, steps_restart: bool) -> Stitched:
    """Join one series' points from successive files, and apply restarts."""
    whole = _on_one_axis(parts, unit, steps_restart)
    step = whole.points.step
    lowest_later_step = np.minimum.accumulate(step[::-1])[-2::-1]
    kept = np.concatenate((step[:-1] < lowest_later_step, [True]))
    return Stitched(
        points=whole.points if kept.all() else whole.points.take(kept),
        unit=whole.unit,
        restart=_latest_restart(whole.points, kept, parts),
        has_logged_steps=whole.has_logged_steps,
        is_mixed=is_mixed(parts[-1]),
    )


class Stitcher:
    """Remembers one series' stitched points, so that points which simply carry on cost only themselves."""

    __slots__ = ("_counts", "_parts", "_points", "_stitched")

    def __init__(self) -> None:
        self._parts: list[RawSeries] = []
        self._counts: list[int] = []
        self._points: RawSeries | None = None
        """The stitched points with room to grow, once some have carried on."""
        self._stitched: Stitched | None = None

    def update(self, parts: list[RawSeries], unit: Unit, steps_restart: bool) -> Stitched:
        counts = [part.count for part in parts]
        only_the_last_grew = parts == self._parts and counts[:-1] == self._counts[:-1]
        stitched = None
        if self._stitched is not None and only_the_last_grew and not steps_restart:
            stitched = self._extended(self._stitched, unit)
        if stitched is None:
            stitched = stitch([part.points() for part in parts], unit, steps_restart)
            self._points = None
        self._parts = parts
        self._counts = counts
        self._stitched = stitched
        return stitched

    def _extended(self, known: Stitched, unit: Unit) -> Stitched | None:
        """The known points and the last file's new ones, if those simply carry on."""
        new = self._parts[-1].points().take(slice(self._counts[-1], None))
        if not len(new.step):
            return known
        carries_on = new.step[0] > known.points.step[-1] and is_rising(new.step)
        if not (carries_on and known.has_logged_steps and unit == "step"):
            return None
        if len(self._parts) > 1:
            new = new._replace(row=None)
        self._points = self._points or RawSeries(known.points, rising=True)
        self._points.append(new, rising=True)
        return replace(known, points=self._points.points())

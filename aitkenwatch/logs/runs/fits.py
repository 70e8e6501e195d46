"""One file may hold several fits or folds, one after another. Only the latest is a curve to judge."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from aitkenwatch.logs.model.log import Log, SeriesKey
from aitkenwatch.logs.model.names import is_curve, role_of
from aitkenwatch.logs.model.points import Floats, Points, RawSeries
from aitkenwatch.logs.runs.attempts import main_loss


class _Start(NamedTuple):
    row: float
    previous_row: float
    """The last that surely belongs to the fit before."""


def _start_by_label(log: Log) -> _Start | None:
    if not log.fit_labels:
        return None
    rows = [label.first_row for label in log.fit_labels.values() if label.has_changed]
    return _Start(max(rows), previous_row=max(rows)) if rows else None


def _epoch_of(points: Points, unit: str) -> Floats | None:
    return points.step if unit == "epoch" else points.epoch


def _start_by_epoch(log: Log) -> _Start | None:
    """Where the main loss's epoch last went back to its first."""
    main = main_loss(log)
    if main is None or (main[1] == "epoch" and log.series[main].rising):
        return None
    points = log.series[main].points()
    epoch = _epoch_of(points, main[1])
    if epoch is None or points.row is None:
        return None
    falls = np.flatnonzero(epoch[1:] < epoch[:-1]) + 1
    returns = falls[epoch[falls] <= epoch[0]]
    if not len(returns):
        return None
    start = returns[-1]
    if points.step[start] >= points.step[start - 1]:
        # Under a step that keeps counting, epochs may be an inner loop. A new fit also sends the loss back up.
        at_first, before, after = points.value[[0, start - 1, start]].tolist()
        if not abs(after - at_first) < abs(after - before):
            return None
    return _Start(float(points.row[start]), previous_row=float(points.row[start - 1]))


def _since(start: _Start, series: RawSeries, unit: str) -> RawSeries | None:
    points = series.points()
    if points.row is None:
        return series
    first = int(points.row.searchsorted(start.row))
    # A fit may validate before it trains.
    between = int(points.row.searchsorted(start.previous_row, side="right"))
    epoch = _epoch_of(points, unit)
    if epoch is not None and 0 < between < first:
        falls = np.flatnonzero(epoch[between:first] < epoch[between - 1 : first - 1])
        first = between + int(falls[0]) if len(falls) else first
    if first == series.count:
        return None
    kept = points.take(slice(first, None))
    if unit == "row":
        kept = kept._replace(step=kept.step - first)
    return RawSeries(kept)


def validates_at_each_step(log: Log, main: SeriesKey) -> bool:
    """Nobody validates after every batch, so if such a step starts again, it is not for a new epoch."""
    count = log.series[main].count
    return any(
        key != main and is_curve(key[0]) and role_of(key[0]) == "validation" and series.count == count
        for key, series in log.series.items()
    )


def current_fit(log: Log) -> Log:
    """The log itself, unless it has begun again."""
    starts = _start_by_label(log), _start_by_epoch(log)
    if not any(starts):
        return log
    start = max(filter(None, starts))
    series = {key: kept for key, whole in log.series.items() if (kept := _since(start, whole, key[1]))}
    settled = log.settled_counts
    if settled is not None:
        settled = {key: max(settled.get(key, 0) - log.series[key].count + series[key].count, 0) for key in series}
    return replace(log, series=series, settled_counts=settled)

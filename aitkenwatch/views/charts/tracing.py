"""A line reduced to columns. Every point counts, so a column's extremes are the logged ones."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from aitkenwatch.logs.model.points import Floats, Indices
from aitkenwatch.views.charts.axes import Axis
from aitkenwatch.views.charts.description import Line

# All are chosen by eye.
_FEWEST_TO_SMOOTH = 60
"""Fewer points than this can be told apart, and are joined as they were logged."""
_JAGGED_SHARE = 0.3
"""A line that turns at more than this share of its columns is noisy."""
_SMOOTHING_WEIGHTS = np.array([1, 2, 3, 2, 1]) / 9
_LEAST_REACH = 2
_REACH_PARTS = 40
"""A running median reaches this part of the line to either side, and at least those columns."""
_SPIKE_DEVIATIONS = 8
"""A spike lies this many times as far from the line as the usual column's furthest point."""
LARGEST = 1e300
"""Derived: the sums and differences of column means stay finite under this."""


@dataclass(frozen=True, eq=False)
class Trace:
    """Each array has a value for every column, and NaN where there is none."""

    line: Line
    low: Floats
    high: Floats
    middle: Floats
    """The line as it is drawn."""
    calm: Floats
    """The same without brief spikes."""
    band: Floats
    """Rows of low, middle and high values."""

    @cached_property
    def furthest(self) -> Floats:
        """The logged value that lies furthest from the line."""
        with np.errstate(over="ignore"):
            return np.where(self.high - self.calm >= self.calm - self.low, self.high, self.low)

    @cached_property
    def spikes(self) -> NDArray[np.bool_]:
        distance = np.abs(self.furthest - self.calm)
        known = distance[np.isfinite(distance)]
        if not len(known):
            return np.zeros(len(distance), dtype=np.bool_)
        # On a line that only falls, most distances are zero, and its own slope is the better yardstick.
        slope = np.nan_to_num(np.abs(np.gradient(self.calm)))
        return np.asarray(distance / _SPIKE_DEVIATIONS > np.maximum(np.median(known), slope))


def column_starts(step: Floats, axis: Axis, columns: int) -> Indices:
    """The index of the first point in each column, and then that of the first point past them all."""
    edges = axis.value(np.arange(columns + 1) / columns)
    # Rounding must not push out a point that lies on an end of the axis.
    slack = 1e-12 * max(abs(axis.low), abs(axis.high))
    edges[0], edges[-1] = axis.low - min(slack, 1e-12 * abs(axis.low)), axis.high + slack
    return step.searchsorted(edges)


def windows(values: Floats, half: int) -> Floats:
    """Each value with its neighbours. The first is repeated, as a curve is steep there; the last may be a spike."""
    padded = np.pad(np.pad(values, (half, 0), "edge"), (0, half), "reflect")
    return sliding_window_view(padded, 2 * half + 1)


def _running_median(values: Floats) -> Floats:
    half = max(_LEAST_REACH, len(values) // _REACH_PARTS)
    return np.sort(windows(values, half))[:, half] if len(values) > 2 * half else values


def _smoothed(means: Floats) -> Floats | None:
    """None for a line that needs no smoothing."""
    turns = np.diff(np.sign(np.diff(means))) != 0
    if len(means) < 2 * len(_SMOOTHING_WEIGHTS) or turns.mean() <= _JAGGED_SHARE:
        return None
    calm, half = _running_median(means), len(_SMOOTHING_WEIGHTS) // 2
    return np.concatenate((calm[:half], windows(calm, half)[half:] @ _SMOOTHING_WEIGHTS))


def _band(line: Line, steps: Floats) -> Floats:
    band = np.full((3, len(steps)), np.nan)
    if line.bounds is not None:
        band[::2] = [np.interp(steps, line.step, bound, np.nan, np.nan) for bound in line.bounds]
    if line.forecast is not None:
        band[:] = [np.interp(steps, line.forecast.step, row, np.nan, np.nan) for row in line.forecast[1:]]
    return band


def _finite_points(line: Line, axis: Axis) -> tuple[Floats, Floats]:
    """Those on the axis, and one more at each end, to which the line runs on."""
    first, last = column_starts(line.step, axis, 1)
    shown = slice(max(first - 1, 0), last + 1)
    step, value = line.step[shown], line.value[shown]
    usable = np.isfinite(value)
    return (step, value) if usable.all() else (step[usable], value[usable])


def trace_of(line: Line, axis: Axis, columns: int, smooth: bool) -> Trace:
    every = np.arange(columns)
    centres = axis.value((every + 0.5) / columns)
    band = _band(line, centres)
    low, high = np.full((2, columns), np.nan)
    step, value = _finite_points(line, axis)
    if not len(step):
        return Trace(line, low=low, high=high, middle=low, calm=low, band=band)

    # The first and last groups are the points that lie off the axis.
    bounds = np.concatenate(([0], column_starts(step, axis, columns), [len(step)]))
    groups = np.flatnonzero(np.diff(bounds))
    starts, sizes = bounds[groups], np.diff(bounds)[groups]
    inside = (groups > 0) & (groups <= columns)
    filled = groups[inside] - 1
    low[filled] = np.minimum.reduceat(value, starts)[inside]
    high[filled] = np.maximum.reduceat(value, starts)[inside]
    with np.errstate(over="ignore", invalid="ignore"):
        means = np.nan_to_num(np.add.reduceat(value, starts) / sizes).clip(-LARGEST, LARGEST)
    places = np.where(inside, groups - 1, axis.share(step[starts], furthest=LARGEST) * columns - 0.5)

    smoothed = _smoothed(means) if smooth and len(step) >= _FEWEST_TO_SMOOTH else None
    middle = np.interp(every, places, means if smoothed is None else smoothed, np.nan, np.nan)
    calm = middle if smoothed is not None else np.interp(every, places, _running_median(means), np.nan, np.nan)
    if not smooth and len(step) < len(line.step):
        middle[(np.interp(centres, line.step, np.isfinite(line.value)) < 0.5) & np.isnan(low)] = np.nan
    return Trace(line, low=low, high=high, middle=middle, calm=calm, band=band)

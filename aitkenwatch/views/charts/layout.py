"""The axes of a chart, and the values that get a label. The terminal and matplotlib draw the same layout.

The axis of values is fitted to the curve that matters. A value beyond it is never dropped: it is labelled at the edge.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from aitkenwatch.logs.model.points import Floats
from aitkenwatch.views.charts.axes import Axis
from aitkenwatch.views.charts.description import ON_EVERYTHING, Chart, ChartView, Focus, Ink, Plot
from aitkenwatch.views.charts.tracing import LARGEST, Trace, trace_of, windows
from aitkenwatch.views.words import count, duration, number

# All are chosen by eye.
_FURTHEST_AHEAD = 4
"""In lengths of the log. A plan further off would squeeze the curve into a few columns; log steps show it all."""
_STEP_GRAIN = 25
_VALUE_GRAIN = 16
_BULK = (0.1, 0.9)
_BULK_ROOM = 2.0
"""A curve counts as far as this many times the range of its bulk from it. What lies further is a burst."""
_BAND_ROOM = 0.6
_BAND_ROOM_WITHOUT_TRIMMING = 2.0
_LEAST_ROOM = 0.01
"""Of the values' size, so that a flat line still has a band."""
_LOG_FOCUS = Focus(early_share=0.0, room=3.0)
_TALL_SPIKE = 0.25
"""A spike of this share of the plot's height is given its value."""
_SPIKE_PARTS = 30
"""Extremes that lie within this part of the chart's width of each other read as one."""
_ZOOM_FOR_WHOLE_STEPS = 3
_MOVES_PER_VIEW = 4
"""A zoomed view moves by this part of its width, so that the picture holds still under the cursor."""


class Peak(NamedTuple):
    """A logged value that is written out."""

    column: int
    value: float
    ink: Ink
    side: int
    """1 if it lies above the axis, -1 below it, and 0 on it."""

    @property
    def label(self) -> str:
        return figure(self.value)


@dataclass(frozen=True)
class Layout:
    traces: list[Trace]
    axis: Axis
    peaks: list[Peak]
    """The highest and the lowest come first."""


def figure(value: float) -> str:
    """As it was logged: 2.07, and not 2.070."""
    written = number(value)
    return written.rstrip("0").rstrip(".") if "." in written and "e" not in written else written


def step_axis(chart: Chart, view: ChartView) -> Axis:
    steps = [line.step for line in chart.lines if not line.is_reference]
    first = min(float(step[0]) for step in steps)
    seen = max(float(step[-1]) for step in steps)
    furthest = math.inf if view.log_x or seen == first else seen + _FURTHEST_AHEAD * (seen - first)
    last = max(min(chart.last_step or -math.inf, furthest), seen)
    if view.log_x and seen > 0:
        first = min(float(step[step.searchsorted(0, "right")]) for step in steps if step[-1] > 0)
    whole = Axis.around(first, last, view.log_x, _STEP_GRAIN)
    if not view.zoom:
        return whole
    width = 0.5**view.zoom
    centre = float(whole.share(chart.now if view.cursor is None else view.cursor))
    move = width / _MOVES_PER_VIEW
    start = min(max(round(centre / move) * move - width / 2, 0.0), 1 - width)
    return Axis(float(whole.value(start)), float(whole.value(start + width)), whole.log)


def step_label(step: float, chart: Chart, view: ChartView) -> str:
    if view.by_time and chart.seconds_per_step:
        seconds = (step - chart.now) * chart.seconds_per_step
        return f"{'-' if seconds < 0 else '+'}{duration(abs(seconds))}"
    return count(step) if view.zoom < _ZOOM_FOR_WHOLE_STEPS or abs(step) < 1e4 else f"{step:,.0f}"


def _heights(values: Floats, log: bool) -> Floats:
    """Those that can be drawn, in the measure in which the axis is even."""
    values = values[np.isfinite(values)]
    return np.log10(values[values > 0]) if log else values.clip(-LARGEST, LARGEST)


def _without_bursts(heights: Floats) -> Floats:
    if not len(heights):
        return heights
    low, high = np.quantile(heights, _BULK)
    room = _BULK_ROOM * (high - low)
    return heights[(heights >= low - room) & (heights <= high + room)] if room else heights


def _late_columns(trace: Trace, focus: Focus) -> slice:
    (drawn,) = np.nonzero(np.isfinite(trace.calm))
    return slice(drawn[int(focus.early_share * len(drawn))] if len(drawn) else 0, None)


def _what_must_show(traces: list[Trace], focus: Focus, log: bool) -> Floats:
    kept = [_heights(trace.band[1], log) for trace in traces]
    for trace in traces:
        if focus is ON_EVERYTHING:
            kept += [_heights(values, log) for values in (trace.low, trace.middle, trace.high)]
        else:
            kept.append(_without_bursts(_heights(trace.calm[_late_columns(trace, focus)], log)))
    main = traces[0]
    late = _late_columns(main, focus)
    for noise in (main.low, main.high):
        kept.append(_without_bursts(_heights(noise[late][~main.spikes[late]], log)))
    return np.concatenate(kept)


def _summits(values: Floats) -> Floats:
    """NaN but for those that are the highest of their neighbourhood."""
    highest = np.fmax.reduce(windows(values, len(values) // _SPIKE_PARTS), axis=1)
    return np.where(values == highest, values, np.nan)


def _logged_extremes(traces: list[Trace], focus: Focus, log: bool) -> Floats:
    """A line's start, or a spike, counts only as a whole: some part of it would always fit, and use up the room."""
    extremes = []
    for trace in traces:
        late = _late_columns(trace, focus)
        extremes += [-_summits(-trace.low)[late], _summits(trace.high)[late]]
        extremes.append(np.array([np.fmin.reduce(trace.low), np.fmax.reduce(trace.high)]))
    return _heights(np.concatenate(extremes), log)


def _value_axis(plot: Plot, traces: list[Trace], view: ChartView) -> Axis | None:
    log = view.log_y and any((trace.middle > 0).any() for trace in traces)
    focus = plot.focus
    if focus is not ON_EVERYTHING and (log or view.zoom):
        focus = _LOG_FOCUS if log else focus._replace(early_share=0.0)
    needed = _what_must_show(traces, focus, log)
    if not len(needed):
        return None
    low, high = float(needed.min()), float(needed.max())
    least_room = _LEAST_ROOM * (1 if log else abs(high))

    room = focus.room * (high - low) + least_room
    extremes = _logged_extremes(traces, focus, log)
    extremes = extremes[(extremes >= low - room) & (extremes <= high + room)]
    # The band and the level may widen the picture, but not so far as to flatten the curve.
    room = (_BAND_ROOM_WITHOUT_TRIMMING if focus is ON_EVERYTHING else _BAND_ROOM) * (high - low) + least_room
    wanted = np.append(traces[0].band, [plot.level.value] if plot.level else [])
    shown = np.concatenate(([low, high], extremes, _heights(wanted, log).clip(low - room, high + room)))
    values = 10 ** shown.clip(-math.log10(LARGEST), math.log10(LARGEST)) if log else shown
    return Axis.around(values.min(), values.max(), log, _VALUE_GRAIN)


def _off_scale(traces: list[Trace], axis: Axis, side: int) -> list[Peak]:
    """The furthest value of each stretch that lies beyond one end of the axis, furthest first."""
    beyond = np.array([side * (trace.high if side > 0 else trace.low) for trace in traces])
    beyond[np.isnan(beyond)] = -np.inf
    furthest = beyond.max(axis=0)
    edge = side * (axis.high if side > 0 else axis.low)
    is_off = furthest > edge + 1e-9 * abs(edge)
    # Between sparse points a stretch goes on for as long as a line stays off the scale.
    stays_off = is_off | np.any([side * trace.middle > edge for trace in traces], axis=0)
    peaks = []
    for start, end in np.flatnonzero(np.diff(stays_off, prepend=False, append=False)).reshape(-1, 2):
        column = int(start + furthest[start:end].argmax())
        trace = traces[beyond[:, column].argmax()]
        # Only the main line's noise is drawn, so a label on another's would point at nothing.
        is_noise = trace is not traces[0] and not (trace.spikes[column] or side * trace.middle[column] > edge)
        if is_off[column] and (not is_noise or furthest[column] == furthest.max()):
            peaks.append(Peak(column, side * float(furthest[column]), trace.line.ink, side))
    apart: list[Peak] = []
    for peak in sorted(peaks, key=lambda peak: -side * peak.value):
        if all(abs(peak.column - further.column) > len(furthest) // _SPIKE_PARTS for further in apart):
            apart.append(peak)
    return apart


def _tallest_spike(trace: Trace, axis: Axis) -> list[Peak]:
    tips = axis.share(trace.furthest)
    # The flank of a spike that leaves the scale is no spike of its own.
    heights = _summits(np.where(trace.spikes, np.abs(tips - axis.share(trace.calm)), 0.0))
    heights[np.isnan(heights) | (tips < 0) | (tips > 1)] = 0.0
    column = int(heights.argmax())
    if heights[column] < _TALL_SPIKE:
        return []
    return [Peak(column, float(trace.furthest[column]), trace.line.ink, side=0)]


def lay_out(plot: Plot, steps: Axis, columns: int, view: ChartView) -> Layout | None:
    """None if no finite value lies on these steps."""
    traces = [trace_of(line, steps, columns, plot.focus.smooth) for line in plot.lines]
    axis = _value_axis(plot, traces, view)
    if axis is None:
        return None
    above, below = _off_scale(traces, axis, 1), _off_scale(traces, axis, -1)
    spike = _tallest_spike(traces[0], axis) if plot.focus.smooth else []
    return Layout(traces, axis, peaks=[*above[:1], *below[:1], *spike, *above[1:], *below[1:]])

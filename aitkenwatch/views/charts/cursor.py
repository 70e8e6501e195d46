"""What a chart's cursor reads."""

import numpy as np

from aitkenwatch.engine.stopping.words import whole
from aitkenwatch.views.charts.description import Chart, ChartView, Line
from aitkenwatch.views.charts.layout import figure, step_axis
from aitkenwatch.views.charts.tracing import column_starts, trace_of
from aitkenwatch.views.words import number


def _nearest(line: Line, step: float) -> int:
    after = min(int(line.step.searchsorted(step)), len(line.step) - 1)
    before = max(after - 1, 0)
    return before if step - line.step[before] <= line.step[after] - step else after


def _step_under(chart: Chart, view: ChartView, cursor: float, columns: int) -> float:
    """A column may hold thousands of points. If one of them is a spike, that is the one that was pointed at."""
    axis = step_axis(chart, view)
    column = min(max(int(axis.share(cursor) * columns), 0), columns - 1)
    own = [line for line in chart.lines if not line.is_reference]
    for line in own:
        trace = trace_of(line, axis, 2 * columns, smooth=True)
        for half in (2 * column, 2 * column + 1):
            if trace.spikes[half]:
                first, last = column_starts(line.step, axis, 2 * columns)[half : half + 2]
                return float(line.step[first + (line.value[first:last] == trace.furthest[half]).argmax()])
    if cursor > max(line.step[-1] for line in own):
        return cursor
    return min((float(line.step[_nearest(line, cursor)]) for line in own), key=lambda step: abs(step - cursor))


def _reading(line: Line, step: float) -> str:
    ahead = line.forecast
    if ahead is not None and line.step[-1] < step <= ahead.step[-1]:
        low, middle, high = (number(float(np.interp(step, ahead.step, row))) for row in ahead[1:])
        return f"{middle} ({low} to {high})"
    usual_gap = (line.step[-1] - line.step[0]) / max(len(line.step) - 1, 1)
    if not line.step[0] - usual_gap <= step <= line.step[-1] + usual_gap:
        return ""
    point = _nearest(line, step)
    elsewhere = "" if whole(line.step[point]) == whole(step) else f" at {whole(line.step[point])}"
    return figure(float(line.value[point])) + elsewhere


def reading_of(chart: Chart, view: ChartView, columns: int) -> str:
    """The logged or forecast value of every line under the cursor."""
    if view.cursor is None or not chart.plots:
        return ""
    step = _step_under(chart, view, view.cursor, columns)
    parts = [f"{chart.unit} {whole(step)}"]
    parts += [f"{line.label} {reading}" for line in chart.lines if (reading := _reading(line, step))]
    return " · ".join(parts)

"""A chart as lines of text."""

import numpy as np
from rich.text import Text

from aitkenwatch.logs.model.points import Floats
from aitkenwatch.views.charts.axes import Axis
from aitkenwatch.views.charts.canvas import Canvas
from aitkenwatch.views.charts.description import FORECAST_INK, LEVEL_INK, Chart, ChartView, Event, Level, Mark, Plot
from aitkenwatch.views.charts.layout import Layout, Peak, figure, lay_out, step_axis
from aitkenwatch.views.charts.rulers import EVENT_STYLES, LABEL_WIDTH, cell_of, heading, step_ruler, value_labels
from aitkenwatch.views.charts.tracing import Trace
from aitkenwatch.views.words import count

# Sizes in cells, chosen by eye.
_RULER_LINES = 2
_LEAST_PLOT_LINES = 3
"""A heading, and two rows."""
_LEAST_WIDTH = 4
_FURTHEST_SLIDE = 8
"""How far a label may stand from what it names."""
_SURE_LABELS = 4
"""This many values are written out even over a curve."""
_MOST_UPRIGHTS = 6
"""More events than this, as in a cyclic schedule, are marked on the ruler alone."""


def plot_width(width: int) -> int:
    return max(width - LABEL_WIDTH - 1, _LEAST_WIDTH)


def _only_at(column: int, values: Floats) -> Floats:
    return np.where(np.arange(len(values)) == column, values, np.nan)


def _draw_extremes(canvas: Canvas, trace: Trace, y: Axis, with_range: bool) -> None:
    """What smoothing leaves out of the line."""
    style = trace.line.ink.terminal
    low, high = y.share(trace.low), y.share(trace.high)
    if with_range:
        canvas.span(low, high, f"dim {style}", ".", sparse=True)
    if np.isfinite(low).any():
        for tip in (_only_at(int(np.nanargmin(low)), low), _only_at(int(np.nanargmax(high)), high)):
            canvas.span(tip, tip, f"dim {style}", ".")
    stems = np.where(trace.spikes, [y.share(trace.middle), y.share(trace.furthest)], np.nan)
    canvas.span(stems.min(axis=0), stems.max(axis=0), style, "|")


def _draw_lines(canvas: Canvas, layout: Layout) -> None:
    """The main line comes last, and so covers the rest."""
    main, y = layout.traces[0], layout.axis
    for trace in layout.traces:
        _draw_extremes(canvas, trace, y, with_range=trace is main)
    for trace in reversed(layout.traces):
        line, ink = trace.line, trace.line.ink
        ahead = f"bold {FORECAST_INK.terminal}" if trace is main else ink.terminal
        canvas.line(y.share(trace.band[1]), ahead, FORECAST_INK.letter, dashed=trace is not main)
        canvas.line(y.share(trace.middle), f"bold {ink.terminal}", ink.letter, line.dashed)


def _draw_tags(canvas: Canvas, layout: Layout) -> None:
    """At the end of each forecast or, if lines meet there, a little before it."""
    taken: set[tuple[int, int]] = set()
    for trace in layout.traces:
        heights = layout.axis.share(np.where(np.isnan(trace.band[1]), trace.middle, trace.band[1]))
        (drawn,) = np.nonzero((heights >= 0) & (heights <= 1))
        tag = trace.line.tag
        for column in drawn[::-1].tolist() if tag else ():
            row, cell = canvas.row_of(heights[column]), max(column // 2 - len(tag) + 1, 0)
            cells = {(row, it) for it in range(cell - 1, cell + len(tag) + 1)}
            if not cells & taken:
                canvas.put(row, cell, tag, f"bold {trace.line.ink.terminal}")
                taken |= {(row, it) for it in range(cell, cell + len(tag))}
                break


def _write_once(canvas: Canvas, label: str, style: str, *, rows: list[int], places: list[int]) -> bool:
    """In the first place that is free. Returns whether there was one."""
    return any(canvas.write(row, place, label, style) for row in rows for place in places)


def _label_peaks(canvas: Canvas, layout: Layout) -> None:
    def row_of(peak: Peak) -> int:
        return canvas.row_of(float(np.clip(layout.axis.share(peak.value), 0, 1)))

    for peak in reversed(layout.peaks):
        if peak.side:
            canvas.put(row_of(peak), peak.column // 2, "↑" if peak.side > 0 else "↓", peak.ink.terminal)
    for rank, peak in enumerate(layout.peaks):
        row, cell, label, style = row_of(peak), peak.column // 2, peak.label, peak.ink.terminal
        # A value must not slide past another arrow, or it would seem to be that one's.
        arrows = [other.column // 2 for other in layout.peaks if other.column // 2 > cell and row_of(other) == row]
        last_place = min([cell + _FURTHEST_SLIDE, *(arrow - len(label) for arrow in arrows)])
        beside = [cell + 1, cell - len(label)]
        if _write_once(canvas, label, style, rows=[row], places=[*beside, *range(cell + 2, last_place)]):
            continue
        is_written = rank < _SURE_LABELS and any(canvas.write(row, it, label, style, over_curves=True) for it in beside)
        if not is_written and all(other.side != peak.side for other in layout.peaks[:rank]):
            # The furthest value is never left out, whatever it covers.
            canvas.put(row, beside[0] if cell + len(label) < canvas.width else max(beside[1], 0), label, style)


def _draw_uprights(canvas: Canvas, x: Axis, marks: list[Mark]) -> None:
    shown = [mark for mark in marks if x.low <= mark.step <= x.high and mark.event is not Event.BEST]
    for mark in shown:
        if mark.event in (None, Event.STOP) or len(shown) <= _MOST_UPRIGHTS:
            canvas.upright(cell_of(x, mark.step, canvas.width), "┊", "dim")


def _label_moments(canvas: Canvas, x: Axis, marks: list[Mark], view: ChartView) -> None:
    for label, step, event in marks:
        if event is not None or step < x.low or (step > x.high and view.zoom):
            continue
        if step > x.high:
            label = f"{label} {count(step)} →"
            places = [canvas.width - len(label)]
        else:
            cell = cell_of(x, step, canvas.width)
            places = [cell + 1, cell - len(label)]
        _write_once(canvas, label, "dim", rows=[0, 1, canvas.height - 1], places=places)


def _label_level(canvas: Canvas, y: Axis, level: Level) -> None:
    height, label = float(y.share(level.value)), level.label
    places = [1, canvas.width // 3, 2 * canvas.width // 3]
    if not 0 <= height <= 1:
        label = f"{label} {figure(level.value)} {'↑' if height > 1 else '↓'}"
        places.reverse()
    row = canvas.row_of(min(max(height, 0), 1))
    _write_once(canvas, label, LEVEL_INK.terminal, rows=[row, row - 1, row + 1], places=places)


def _plot_rows(chart: Chart, plot: Plot, x: Axis, view: ChartView, width: int, height: int) -> list[Text]:
    canvas = Canvas(width, height, view.ascii_only)
    layout = lay_out(plot, x, 2 * width, view)
    if layout is None:
        return [Text(" No finite values to draw here.", "dim"), *(Text() for _ in range(height - 1))]
    y, band = layout.axis, layout.traces[0].band
    canvas.shade(y.share(band[0]), y.share(band[2]), f"dim {FORECAST_INK.terminal}")
    if plot.level and y.low <= plot.level.value <= y.high:
        canvas.level(float(y.share(plot.level.value)), "┄", LEVEL_INK.terminal)
    _draw_uprights(canvas, x, chart.marks)
    if view.cursor is not None:
        canvas.upright(cell_of(x, view.cursor, width), "│", "bold")
    _draw_lines(canvas, layout)
    _draw_tags(canvas, layout)
    if plot.best and x.low <= plot.best.step <= x.high and y.low <= plot.best.value <= y.high:
        row = canvas.row_of(float(y.share(plot.best.value)))
        canvas.put(row, cell_of(x, plot.best.step, width), Event.BEST.value, EVENT_STYLES[Event.BEST])
    _label_peaks(canvas, layout)
    if plot.level:
        _label_level(canvas, y, plot.level)
    if plot is chart.plots[0]:
        _label_moments(canvas, x, chart.marks, view)
    ticks = value_labels(y, height)
    margins = [f"{ticks.get(row, ''):>{LABEL_WIDTH}}{'┤' if row in ticks else '│'}" for row in range(height)]
    return [Text.assemble((margin, "dim"), row) for margin, row in zip(margins, canvas.rows(), strict=True)]


def _shares_of(lines: int, plots: int) -> list[int]:
    """The lines of each plot that fits. The first counts for one and a half, and takes what is left over."""
    plots = max(min(plots, lines // _LEAST_PLOT_LINES), 1)
    each = max(2 * lines // (2 * plots + 1), _LEAST_PLOT_LINES)
    return [lines - each * (plots - 1), *[each] * (plots - 1)]


def draw(chart: Chart, view: ChartView, width: int, height: int, title: str | None = None) -> list[Text]:
    """Its heading, its plots and its ruler, in `height` lines."""
    title = chart.title if title is None else title
    if not chart.plots:
        return [heading(title, None, width, view.ascii_only), Text(" No points to draw.", "dim")]
    x = step_axis(chart, view)
    ruler, unexplained = step_ruler(x, plot_width(width), chart, view)
    shares = _shares_of(height - _RULER_LINES, len(chart.plots))
    if left_out := len(chart.plots) - len(shares):
        title += f" · no room for {left_out} more"
    lines = []
    for plot, share in zip(chart.plots, shares, strict=False):
        if plot is chart.plots[0]:
            lines.append(heading(title, plot if plot.lines[0].label else None, width, view.ascii_only, unexplained))
        else:
            lines.append(heading("", plot, width, view.ascii_only))
        lines += _plot_rows(chart, plot, x, view, plot_width(width), max(share - 1, 1))
    return lines + ruler

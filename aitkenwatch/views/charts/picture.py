"""Charts as a matplotlib figure. Only this module imports matplotlib, and never pyplot, so no window opens."""

import io
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.gridspec import SubplotSpec
from matplotlib.lines import Line2D
from matplotlib.text import Text
from matplotlib.ticker import NullFormatter

from aitkenwatch.logs.model.points import Floats
from aitkenwatch.views.charts.axes import Axis
from aitkenwatch.views.charts.description import FORECAST_INK, LEVEL_INK, Chart, ChartView, Event, Level, Plot
from aitkenwatch.views.charts.layout import Peak, figure, lay_out, step_axis, step_label
from aitkenwatch.views.charts.tracing import Trace
from aitkenwatch.views.names import shortened
from aitkenwatch.views.words import count

# All are chosen by eye. Sizes are in inches.
_COLUMNS = 600
_WIDTH = 10.0
_MAIN_HEIGHT = 4.2
_OTHER_HEIGHT = 1.7
_DOTS_PER_INCH = 150
_MOST_TICKS = 8
_LONGEST_LABEL = 44
_LONGEST_TITLE = 80
_LABEL_COLUMNS = 40
"""Values that are written out lie at least this many columns apart."""
_FURTHEST_DRAWN = 2.0
"""In heights of the plot. The renderer fails on coordinates that are far larger than the page."""
_MARGIN = 0.02
_GREY = "#777777"
_EVENTS = {
    Event.STOP: ("s", "#c62828"),
    Event.BEST: ("o", LEVEL_INK.paper),
    Event.RESTART: ("<", "#b26a00"),
    Event.REGIME: ("D", "#b26a00"),
}
_Legend = dict[tuple[str, str], Artist]
"""By tag and label."""


class ChartFigure(Figure):
    def encoded(self, file_format: str) -> bytes:
        file = io.BytesIO()
        with warnings.catch_warnings():
            # A letter that the font lacks shows as a box, and a warning would land in the middle of the screen.
            warnings.filterwarnings("ignore", message="Glyph .* missing|Matplotlib currently does not support")
            self.savefig(file, format=file_format, dpi=_DOTS_PER_INCH)
        return file.getvalue()

    def _repr_png_(self) -> bytes:
        """A notebook shows a figure by itself only once pyplot has been imported."""
        return self.encoded("png")


def _set_name(text: Text, name: str, room: int) -> None:
    """A name is never mathematics or TeX, and holds nothing that an SVG file cannot."""
    printable = "".join(it if it.isprintable() else it.encode("unicode_escape").decode() for it in name)
    text.set(text=shortened(printable, room), parse_math=False, usetex=False)


def _drawable(values: Floats, y: Axis) -> Floats:
    with np.errstate(over="ignore"):
        return y.value(y.share(values, furthest=_FURTHEST_DRAWN))


def _draw_trace(axes: Axes, trace: Trace, steps: Floats, y: Axis, is_main: bool) -> Line2D:
    line, colour = trace.line, trace.line.ink.paper
    low, middle, high = (_drawable(values, y) for values in (trace.low, trace.middle, trace.high))
    raw = np.isfinite(low)
    logged = np.repeat(steps[raw], 2), np.column_stack([low[raw], high[raw]]).ravel()
    axes.plot(*logged, color=colour, alpha=0.3, linewidth=0.7)
    tips = _drawable(trace.furthest, y)[trace.spikes]
    axes.vlines(steps[trace.spikes], middle[trace.spikes], tips, color=colour, linewidth=0.9)
    band = _drawable(trace.band, y)
    ahead = FORECAST_INK.paper if is_main and not line.tag else colour
    if np.isfinite(band[0]).any():
        axes.fill_between(steps, band[0], band[2], color=ahead, alpha=0.16 if is_main else 0.06, linewidth=0)
    axes.plot(steps, band[1], color=ahead, linewidth=1.5, linestyle=":")
    (drawn,) = axes.plot(
        steps,
        middle,
        color=colour,
        linewidth=1.8 if is_main else 1.2,
        linestyle="--" if line.dashed else "-",
        marker="." if len(line.step) == 1 else "",
        zorder=3 if is_main else 2,
    )
    return drawn


def _write(axes: Axes, label: str, place: tuple[float, float], colour: str, below: bool, **more: Any) -> None:
    """Beside a place that is given in shares of the plot."""
    is_at_the_right = place[0] > 0.9
    axes.annotate(
        label,
        place,
        xycoords="axes fraction",
        xytext=(-5 if is_at_the_right else 5, -3 if below else 3),
        textcoords="offset points",
        ha="right" if is_at_the_right else "left",
        va="top" if below else "bottom",
        color=colour,
        fontsize=8,
        bbox={"facecolor": "white", "edgecolor": "none", "alpha": 0.7, "pad": 0.5},
        **more,
    )


def _draw_peaks(axes: Axes, peaks: list[Peak], y: Axis) -> None:
    written: list[tuple[int, int]] = []
    for peak in peaks:
        height = float(np.clip(y.share(peak.value), 0, 1))
        place = (peak.column + 0.5) / _COLUMNS, height
        if peak.side:
            marker = "^" if peak.side > 0 else "v"
            axes.plot(*place, marker, color=peak.ink.paper, markersize=5, transform=axes.transAxes, clip_on=False)
        if all(side != peak.side or abs(column - peak.column) > _LABEL_COLUMNS for side, column in written):
            _write(axes, peak.label, place, peak.ink.paper, below=height > 0.5)
            written.append((peak.side, peak.column))


def _draw_level(axes: Axes, y: Axis, level: Level) -> None:
    height, label = float(y.share(level.value)), f"{level.label} {figure(level.value)}"
    if 0 <= height <= 1:
        axes.axhline(level.value, color=LEVEL_INK.paper, linewidth=0.9, linestyle="--")
    else:
        label += " ↑" if height > 1 else " ↓"
    _write(axes, label, (0.1, min(max(height, 0), 1)), LEVEL_INK.paper, below=height > 0.9)


def _draw_marks(axes: Axes, chart: Chart, x: Axis, is_first: bool) -> _Legend:
    legend: _Legend = {}
    moments = 0
    for label, step, event in chart.marks:
        is_shown = x.low <= step <= x.high
        share = min(float(x.share(step)), 1.0)
        if is_shown and event is not Event.BEST:
            axes.axvline(step, color=_EVENTS[event][1] if event else _GREY, linewidth=0.7, linestyle=":")
        if is_first and event is None and step >= x.low:
            # Each has a line of its own, since two moments may be close.
            moments += 1
            _write(axes, label if is_shown else f"{label} {count(step)} →", (share, 1 - 0.05 * moments), _GREY, False)
        if is_first and is_shown and event is not None:
            marker, colour = _EVENTS[event]
            (legend["", label],) = axes.plot(share, 0, marker, color=colour, transform=axes.transAxes, clip_on=False)
    return legend


def _draw_legend(axes: Axes, entries: _Legend) -> None:
    """Matplotlib leaves out a label that starts with an underscore, so the names are set afterwards."""
    legend = axes.legend(
        list(entries.values()),
        ["-"] * len(entries),
        loc="upper left",
        bbox_to_anchor=(1.01, 1),
        frameon=False,
        fontsize=8,
    )
    for text, (tag, label) in zip(legend.get_texts(), entries, strict=True):
        _set_name(text, f"{tag}. {label}" if tag else label, _LONGEST_LABEL)


def _draw_plot(axes: Axes, chart: Chart, plot: Plot, x: Axis, view: ChartView) -> None:
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", alpha=0.2)
    axes.tick_params(labelsize=9)
    _set_name(axes.yaxis.label, plot.series or plot.lines[0].label, _LONGEST_LABEL // 2)
    layout = lay_out(plot, x, _COLUMNS, view)
    if layout is None:
        _write(axes, "No finite values to draw here.", (0.0, 0.5), _GREY, below=False)
        return
    low, high = layout.axis.value([-_MARGIN, 1 + _MARGIN]).tolist()
    y = Axis(low, high, layout.axis.log)
    axes.set(yscale="log" if y.log else "linear", ylim=(y.low, y.high))
    steps = x.value((np.arange(_COLUMNS) + 0.5) / _COLUMNS)
    legend: _Legend = {}
    for trace in layout.traces:
        tag = "" if trace.line.is_reference else trace.line.tag
        legend[tag, trace.line.label] = _draw_trace(axes, trace, steps, y, trace is layout.traces[0])
    if plot.lines[0].forecast:
        colour = _GREY if plot.lines[0].tag else FORECAST_INK.paper
        legend["", "forecast, 90% shaded"] = Line2D([], [], color=colour, linestyle=":")
    legend |= _draw_marks(axes, chart, x, is_first=plot is chart.plots[0])
    if plot.best:
        axes.plot(*plot.best, "o", color=LEVEL_INK.paper, zorder=4)
    if plot.level:
        _draw_level(axes, y, plot.level)
    _draw_peaks(axes, layout.peaks, y)
    if len(legend) > 1:
        _draw_legend(axes, legend)


def _heights(chart: Chart) -> list[float]:
    return [_MAIN_HEIGHT, *[_OTHER_HEIGHT] * (len(chart.plots) - 1)]


def _draw_chart(page: Figure, place: SubplotSpec, chart: Chart, view: ChartView) -> None:
    x = step_axis(chart, view)
    ticks = x.ticks(_MOST_TICKS)
    rows = place.subgridspec(len(chart.plots), 1, height_ratios=_heights(chart))
    for row, plot in enumerate(chart.plots):
        axes = page.add_subplot(rows[row])
        is_last = plot is chart.plots[-1]
        axes.set(xscale="log" if x.log else "linear")
        axes.set_xticks(ticks, [step_label(tick, chart, view) if is_last else "" for tick in ticks])
        axes.xaxis.set_minor_formatter(NullFormatter())
        axes.set(xlim=(x.low, x.high))
        _draw_plot(axes, chart, plot, x, view)
        if row == 0:
            _set_name(axes.set_title("", loc="left", fontweight="bold"), chart.title, _LONGEST_TITLE)
        if is_last:
            axes.set_xlabel("time from now" if view.by_time and chart.seconds_per_step else chart.unit)


def picture_of(charts: Sequence[Chart], view: ChartView) -> ChartFigure:
    """The charts, which all have a plot, one under another."""
    heights = [sum(_heights(chart)) for chart in charts]
    page = ChartFigure(figsize=(_WIDTH, sum(heights)), layout="constrained")
    places = page.add_gridspec(len(charts), 1, height_ratios=heights)
    for row, chart in enumerate(charts):
        _draw_chart(page, places[row], chart, view)
    return page

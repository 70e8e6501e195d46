"""The loss chart: raw range, smoothed lines, the forecast with its band, and the steps that matter."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from rich.text import Text

from aitkenwatch.engine import Forecast
from aitkenwatch.logs.model.points import Floats
from aitkenwatch.views.axes import Axis
from aitkenwatch.views.canvas import Canvas
from aitkenwatch.views.words import count, duration, number

LABEL_WIDTH = 8
_MOST_POINTS = 100_000
_EARLY_SHARE = 0.08
"""The first large losses are left out of the vertical range."""
_FURTHEST_AHEAD = 4
"""In lengths of the log. A plan further off would squeeze the curve into a few columns; log steps show it all."""


@dataclass(frozen=True)
class Line:
    label: str
    step: Floats
    value: Floats
    style: str = "cyan"
    mark: str = "*"
    dashed: bool = False
    forecast: Forecast | None = None
    bounds: tuple[Floats, Floats] | None = None
    """An interval around each value."""


class Level(NamedTuple):
    label: str
    value: float


@dataclass(frozen=True)
class Chart:
    """The first line is the main one: it gets the raw range and the band."""

    lines: list[Line]
    marks: dict[str, float] = field(default_factory=dict)
    """Steps to mark, by label."""
    level: Level | None = None
    last_step: float | None = None
    seconds_per_step: float | None = None
    smooth: bool = True


@dataclass(frozen=True)
class ChartView:
    log_x: bool = False
    log_y: bool = False
    by_time: bool = False
    zoom: int = 0
    """Each level halves the steps shown, around the cursor or else the present."""
    cursor: float | None = None
    """A step."""
    ascii_only: bool = False


def step_axis(chart: Chart, view: ChartView) -> Axis:
    first = min(float(line.step[0]) for line in chart.lines)
    seen = max(float(line.step[-1]) for line in chart.lines)
    furthest = math.inf if view.log_x or seen == first else seen + _FURTHEST_AHEAD * (seen - first)
    last = max(min(chart.last_step or -math.inf, furthest), seen)
    if view.log_x and last > 0:
        first = min(
            float(line.step[min(int(line.step.searchsorted(0, "right")), len(line.step) - 1)]) for line in chart.lines
        )
    whole = Axis.around(first, last, view.log_x, 25)
    if not view.zoom:
        return whole
    width = 0.5**view.zoom
    centre = float(whole.share(chart.lines[0].step[-1] if view.cursor is None else view.cursor))
    start = min(max(round(centre / width * 4) * width / 4 - width / 2, 0.0), 1 - width)
    return Axis(float(whole.value(start)), float(whole.value(start + width)), whole.log)


def _columns(line: Line, axis: Axis, dots: int, smooth: bool) -> tuple[Floats, Floats, Floats]:
    """The lowest, the smoothed and the highest value in each column of dots."""
    edges, centres = axis.value(np.arange(dots + 1) / dots), axis.value((np.arange(dots) + 0.5) / dots)
    first, last = line.step.searchsorted(edges[[0, -1]])
    shown = slice(max(first - 1, 0), last + 1, max(1, (last - first) // _MOST_POINTS))
    usable = np.isfinite(line.value[shown])
    step, value = line.step[shown][usable], line.value[shown][usable]
    low, high = np.full(dots, np.nan), np.full(dots, np.nan)
    if not len(step):
        return low, low.copy(), high
    column = edges.searchsorted(step, "right") - 1 - (step == edges[-1])
    starts = np.flatnonzero(np.diff(column, prepend=-2))
    sizes, filled = np.diff(starts, append=len(step)), column[starts]
    inside = (filled >= 0) & (filled < dots)
    low[filled[inside]], high[filled[inside]] = (it.reduceat(value, starts)[inside] for it in (np.minimum, np.maximum))
    with np.errstate(over="ignore", invalid="ignore"):
        where, means = np.add.reduceat(step, starts) / sizes, np.add.reduceat(value, starts) / sizes
        if smooth and len(means) >= 24 and (np.diff(np.sign(np.diff(means))) != 0).mean() > 0.3:
            means[1:-1] = np.sort([means[:-2], means[1:-1], means[2:]], axis=0)[1]
            means[2:-2] = np.convolve(means, np.array([1, 2, 3, 2, 1]) / 9, "valid")
        middle = np.interp(centres, where, means)
    middle[(np.arange(dots) < filled[0]) | (np.arange(dots) > filled[-1])] = np.nan
    if not smooth:
        middle[np.interp(centres, line.step[shown], usable) < 0.5] = np.nan
    return low, middle, high


def _band(line: Line, axis: Axis, dots: int, last_step: float | None) -> Floats:
    steps, band = axis.value((np.arange(dots) + 0.5) / dots), np.full((3, dots), np.nan)
    if line.bounds is not None:
        band[::2] = [np.interp(steps, line.step, bound, np.nan, np.nan) for bound in line.bounds]
    forecast = line.forecast
    if forecast is not None and forecast.step is not None and forecast.final is not None:
        ahead = (steps >= forecast.step) & (steps <= min(forecast.final.step, last_step or math.inf))
        if ahead.any():
            band[:, ahead] = forecast.band(steps[ahead])
    return band


def _value_axis(middles: list[Floats], bands: list[Floats], chart: Chart, view: ChartView) -> Axis | None:
    kept = [band[1][np.isfinite(band[1])] for band in bands]
    for middle in middles:
        known = middle[np.isfinite(middle)]
        kept.append(
            known[int(_EARLY_SHARE * len(known)) :] if chart.smooth and not (view.zoom or view.log_y) else known
        )
    values = np.concatenate(kept)
    values = values[values > 0] if view.log_y and (values > 0).any() else values
    if not len(values):
        return None
    low, high = float(values.min()), float(values.max())
    # The band and the level may widen the picture, but not so far as to flatten the curve.
    extras = np.append(bands[0][np.isfinite(bands[0])], [chart.level.value] if chart.level else [])
    room = (0.6 if chart.smooth else 2.0) * (high - low) + 0.01 * abs(high)
    extras = np.clip(extras, max(low - room, low / 3) if view.log_y else low - room, high + room)
    return Axis.around(float(extras.min(initial=low)), float(extras.max(initial=high)), view.log_y, 16)


def _tick_label(step: float, chart: Chart, view: ChartView) -> str:
    if view.by_time and chart.seconds_per_step:
        seconds = (step - chart.lines[0].step[-1]) * chart.seconds_per_step
        return f"{'-' if seconds < 0 else '+'}{duration(abs(seconds))}"
    return count(step) if view.zoom < 3 or abs(step) < 1e4 else f"{step:,.0f}"


def _step_ruler(axis: Axis, width: int, chart: Chart, view: ChartView) -> list[Text]:
    ruler, labels = ["─"] * width, " " * LABEL_WIDTH
    for tick in axis.ticks(max(width // 12, 5)):
        column, label = min(int(axis.share(tick) * width), width - 1), _tick_label(tick, chart, view)
        start = min(LABEL_WIDTH + 1 + column - len(label) // 2, LABEL_WIDTH + 1 + width - len(label))
        if start >= len(labels):
            ruler[column], labels = "┬", f"{labels.ljust(start)}{label} "
    return [Text(" " * LABEL_WIDTH + "└" + "".join(ruler), "dim"), Text(labels.rstrip(), "dim")]


def _value_labels(axis: Axis, height: int) -> dict[int, str]:
    ticks = axis.ticks(max(2, height // 2))
    for digits in range(2, 8):
        labels = [
            number(tick, digits) if axis.log or not 1e-3 <= abs(axis.high) < 1e5 else f"{tick:.{digits + 1}g}"
            for tick in ticks
        ]
        if len(set(labels)) == len(labels):
            break
    rows = (height - 1 - round(float(axis.share(tick)) * (4 * height - 1)) // 4 for tick in ticks)
    return {row: label[:LABEL_WIDTH] for row, label in zip(rows, labels, strict=True)}


def reading_at(chart: Chart, step: float) -> str:
    """The values under the cursor."""
    parts = [f"step {step:,.0f}" if abs(step) >= 100 else f"step {step:.3g}"]
    for line in chart.lines:
        if step <= line.step[-1]:
            parts.append(f"{line.label} {number(float(line.value[np.abs(line.step - step).argmin()]))}")
        elif line.forecast and (expected := line.forecast.at(step)):
            parts.append(f"{line.label} {number(expected.value)} ({number(expected.low)} to {number(expected.high)})")
    return " · ".join(parts)


def legend(chart: Chart, ascii_only: bool) -> Text:
    text = Text()
    for line in chart.lines:
        sample = line.mark * 2 if ascii_only else "⠂⠂" if line.dashed else "⠒⠒"
        text.append(f" {sample} {line.label} ", line.style)
    return text.append(" ░ 90% ", "magenta") if chart.lines and chart.lines[0].forecast else text


def draw(chart: Chart, view: ChartView, width: int, height: int) -> list[Text]:
    canvas = Canvas(max(width - LABEL_WIDTH - 1, 4), max(height - 2, 1), view.ascii_only)
    if not chart.lines:
        return [Text(" No points to draw.", "dim")]
    x, dots = step_axis(chart, view), 2 * canvas.width
    columns = [_columns(line, x, dots, chart.smooth) for line in chart.lines]
    bands = [_band(line, x, dots, chart.last_step) for line in chart.lines]
    y = _value_axis([middle for _, middle, _ in columns], bands, chart, view)
    if y is None:
        return [Text(" No finite values to draw here.", "dim")]
    canvas.shade(y.share(bands[0][0]), y.share(bands[0][2]), "dim magenta")
    labels = []
    if chart.level and y.low <= chart.level.value <= y.high:
        row = canvas.level(float(y.share(chart.level.value)), "┄", "green")
        labels.append((row, [1, canvas.width // 3], chart.level.label, "green"))
    for label, step in chart.marks.items():
        if x.low <= step <= x.high:
            column = min(int(x.share(step) * canvas.width), canvas.width - 1)
            canvas.upright(column, "┊", "dim")
            labels += [(-1, [column + 1, column - len(label)], label, "dim")]
        elif step > x.high and not view.zoom:
            beyond = f"{label} {count(step)} →"
            labels += [(-1, [canvas.width - len(beyond)], beyond, "dim")]
    if view.cursor is not None:
        canvas.upright(min(int(x.share(view.cursor) * canvas.width), canvas.width - 1), "│", "bold")
    canvas.span(y.share(columns[0][0]), y.share(columns[0][2]), f"dim {chart.lines[0].style}", ".", sparse=True)
    for index, line in reversed(list(enumerate(chart.lines))):
        canvas.line(y.share(bands[index][1]), line.style if index else "bold magenta", "~", dashed=index > 0)
        canvas.line(y.share(columns[index][1]), f"bold {line.style}", line.mark, line.dashed)
    for row, places, label, style in labels:
        rows = [row] if row >= 0 else [0, 1, canvas.height - 1]
        any(canvas.write(row, column, label, style) for row in rows for column in places)
    ticks = _value_labels(y, canvas.height)
    margins = [
        Text(f"{ticks.get(row, ''):>{LABEL_WIDTH}}{'┤' if row in ticks else '│'}", "dim")
        for row in range(canvas.height)
    ]
    rows_drawn = [Text.assemble(margin, row) for margin, row in zip(margins, canvas.rows(), strict=True)]
    return [*rows_drawn, *_step_ruler(x, canvas.width, chart, view)]

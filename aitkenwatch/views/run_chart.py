"""What goes on a run's chart."""

import math
from collections.abc import Sequence

from aitkenwatch.engine import Trend, Verdict
from aitkenwatch.monitor import RunStatus, State
from aitkenwatch.views.chart import Chart, Level, Line
from aitkenwatch.views.names import shortened
from aitkenwatch.views.words import plain

OVERLAY_INKS = (("yellow", "o"), ("green", "x"), ("red", "#"), ("blue", "%"))


def _line(status: RunStatus, label: str, style: str = "cyan", mark: str = "*") -> list[Line]:
    if status.subject is None or not len(curve := status.subject.curve):
        return []
    forecast = None if status.state is State.FINISHED or status.forecast.final is None else status.forecast
    return [Line(shortened(plain(label), 18), curve.step, curve.loss, style, mark, forecast=forecast)]


def chart_of(status: RunStatus, shown: str | None = None, overlaid: Sequence[RunStatus] = ()) -> Chart:
    """The judged metric with its forecast or, if `shown` names another series, that one."""
    subject, forecast = status.subject, status.forecast
    series = status.run.series.get(shown or "") or (None if subject else next(iter(status.run.series.values())))
    if subject is None or (series is not None and series is not subject.series):
        return Chart([Line(plain(series.name), series.step, series.value)] if series else [])
    lines = _line(status, status.run.name if overlaid else subject.series.name)
    for other, (style, mark) in zip(overlaid, OVERLAY_INKS, strict=False):
        lines += _line(other, other.run.name, style, mark)
    train = subject.train
    if lines and train and not overlaid and subject.mode == "min" and forecast.current:
        level = abs(train.loss[-1] / forecast.current)
        # On a quite different scale, the training curve would flatten the one that matters.
        if not (level < 0.02 or level > 20):
            lines.append(Line("train", train.step, train.loss, "blue", "+", dashed=True))
    marks, last_step = {}, None
    if status.state is not State.FINISHED and status.step is not None:
        marks["ended" if status.state.over else "now"] = status.step
        if forecast.final is not None:
            last_step = forecast.final.step if math.isfinite(forecast.final.step) else 4 * status.step
        if status.total_steps:
            marks["plan"], last_step = status.total_steps, max(status.total_steps, last_step or 0)
    if forecast.best_step is not None and (
        forecast.trend is Trend.WORSENING or forecast.verdict is Verdict.OVERFITTING
    ):
        marks["best"] = forecast.best_step
    if subject.resumed_at is not None:
        marks["restart"] = subject.resumed_at
    target = None if subject.settings.target is None else Level("target", subject.settings.target)
    return Chart(lines, marks, target, last_step, status.seconds_per_step)

"""What goes on a run's chart."""

import math
from collections.abc import Sequence

from aitkenwatch.engine import Trend, Verdict
from aitkenwatch.engine.model.features import UNPLANNED_REACH
from aitkenwatch.monitor import RunStatus, State
from aitkenwatch.views.chart import Chart, Level, Line
from aitkenwatch.views.names import shortened
from aitkenwatch.views.words import plain

OVERLAY_INKS = (("yellow", "o"), ("green", "x"), ("red", "#"), ("blue", "%"))
_COMPARABLE = (0.02, 20)
"""Outside these ratios to the metric, the training curve would flatten the one that matters."""


def _line(status: RunStatus, label: str, style: str = "cyan", mark: str = "*") -> list[Line]:
    if status.curves is None or not status.points:
        return []
    curve = status.curves.metric.curve
    forecast = None if status.state is State.FINISHED or status.forecast.final is None else status.forecast
    return [Line(shortened(plain(label), 18), curve.step, curve.loss, style, mark, forecast=forecast)]


def _training_line(status: RunStatus) -> list[Line]:
    curves, current = status.curves, status.forecast.current
    if curves is None or curves.training_loss is None or curves.metric.role != "validation" or not current:
        return []
    train = curves.training_loss.curve
    ratio = abs(train.loss[-1] / current) if len(train) else 0.0
    if ratio < _COMPARABLE[0] or ratio > _COMPARABLE[1]:
        return []
    return [Line("train", train.step, train.loss, "blue", "+", dashed=True)]


def _last_step(status: RunStatus) -> float | None:
    """Where the forecast is drawn to."""
    if status.state is State.FINISHED or status.step is None:
        return None
    final, horizon = status.forecast.final, None
    if final is not None:
        horizon = final.step if math.isfinite(final.step) else UNPLANNED_REACH * status.step
    return max(status.total_steps, horizon or 0) if status.total_steps else horizon


def _marks(status: RunStatus) -> dict[str, float]:
    forecast, marks = status.forecast, {}
    if status.state is not State.FINISHED and status.step is not None:
        marks["ended" if status.state.over else "now"] = status.step
        if status.total_steps:
            marks["plan"] = status.total_steps
    past_its_best = forecast.trend is Trend.WORSENING or forecast.verdict is Verdict.OVERFITTING
    if past_its_best and forecast.best_step is not None:
        marks["best"] = forecast.best_step
    if status.curves is not None and status.curves.resumed_at is not None:
        marks["restart"] = status.curves.resumed_at
    if forecast.regime_start is not None:
        marks["regime"] = forecast.regime_start
    return marks


def chart_of(status: RunStatus, shown: str | None = None, overlaid: Sequence[RunStatus] = ()) -> Chart:
    """The judged metric with its forecast or, if `shown` names another series, that one."""
    series = status.run.series.get(shown or "") or status.series or next(iter(status.run.series.values()))
    if series is not status.series:
        return Chart([Line(plain(series.name), series.step, series.value)])
    lines = _line(status, status.run.name if overlaid else series.name)
    for other, (style, mark) in zip(overlaid, OVERLAY_INKS, strict=False):
        lines += _line(other, other.run.name, style, mark)
    if lines and not overlaid:
        lines += _training_line(status)
    target = status.policy.target
    level = None if target is None else Level("target", target)
    return Chart(lines, _marks(status), level, _last_step(status), status.seconds_per_step)

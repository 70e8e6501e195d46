"""What goes on a run's chart."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from aitkenwatch.engine import Curve, Metric, Trend, Verdict
from aitkenwatch.engine.model.features import UNPLANNED_REACH
from aitkenwatch.logs import Series
from aitkenwatch.logs.model.names import Kind
from aitkenwatch.monitor import RunStatus, State
from aitkenwatch.monitor.alignment import curve_on_axis
from aitkenwatch.views.charts.description import (
    BASELINE_INK,
    ON_EVERYTHING,
    ON_THE_CURVE,
    ON_THE_SPIKES,
    TRAINING_INK,
    Band,
    Chart,
    Dot,
    Event,
    Level,
    Line,
    Mark,
    Plot,
)
from aitkenwatch.views.rows import series_forecast
from aitkenwatch.views.words import plain

_COMPARABLE = (0.02, 20)
"""Outside these ratios to the metric, the training curve would flatten the one that matters."""
_AHEAD = np.linspace(0, 1, 160) ** 3
"""Shares of the way to the horizon at which a forecast is drawn, densest where it bends most."""
_FOCUS = {Kind.LOSS: ON_THE_CURVE, Kind.SCORE: ON_THE_CURVE, Kind.RATE: ON_EVERYTHING}


def _last_step(status: RunStatus) -> float | None:
    """Where the forecast is drawn to."""
    if status.state is State.FINISHED or status.step is None:
        return None
    final, horizon = status.forecast.final, None
    if final is not None:
        horizon = final.step if math.isfinite(final.step) else UNPLANNED_REACH * status.step
    return max(status.total_steps, horizon or 0) if status.total_steps else horizon


def _band(status: RunStatus, name: str) -> Band | None:
    forecast, last = series_forecast(status, name), _last_step(status)
    if forecast is None or forecast.step is None or forecast.final is None or last is None:
        return None
    step = forecast.step + (min(forecast.final.step, last) - forecast.step) * _AHEAD
    rows = forecast.band(step) if step[-1] > step[0] else None
    return None if rows is None else Band(step, *rows)


def _metric_named(status: RunStatus, name: str) -> Metric | None:
    return next((it for it in status.curves.every_metric if it.name == name), None) if status.curves else None


def _curve_of(status: RunStatus, series: Series) -> Curve:
    """On the axis of the run's metric, and as far as the status knows it."""
    if metric := _metric_named(status, series.name):
        # Rows that belong to other series may hold zeros for this one. NaN is left for the chart to skip.
        has_placeholders = 0 < len(metric.measured) < np.count_nonzero(np.isfinite(metric.curve.loss))
        return metric.measured if has_placeholders else metric.curve
    if status.series is None or status.curves is None or status.step is None:
        return Curve(series.value, series.step)
    curve = curve_on_axis(status.run, series, status.series)
    is_of_the_past = status.step < status.series.step[-1] and status.series.abandoned is None
    return curve.until(status.curves.step) if is_of_the_past else curve


def line_of(status: RunStatus, name: str) -> Line | None:
    """One of the run's series, with its forecast if it has one."""
    series = status.run.series.get(name)
    if series is None or not len(curve := _curve_of(status, series)):
        return None
    return Line(plain(name), curve.step, curve.loss, forecast=_band(status, name))


def _best(status: RunStatus) -> tuple[Mark, Dot] | None:
    """The checkpoint to keep or else the best value, once the run has gone past it."""
    forecast = status.forecast
    metric = _metric_named(status, forecast.deciding.name)
    label, step = "best checkpoint", status.checkpoint_step
    if step is None:
        label, step = "best", forecast.deciding.best_step
    if metric is None or step is None or forecast.verdict is Verdict.STUCK or step >= metric.measured.step[-1]:
        return None
    has_got_worse = forecast.trend is Trend.WORSENING or forecast.verdict is Verdict.OVERFITTING
    # One batch's training loss is only luck.
    if metric.role == "train" and status.checkpoint_step is None and not has_got_worse:
        return None
    return Mark(label, step, Event.BEST), Dot(step, float(np.interp(step, metric.measured.step, metric.measured.loss)))


def _restarts(status: RunStatus) -> list[float]:
    run, curves = status.run, status.curves
    if curves is None or status.series is None or run.training_loss is None or not status.points:
        return []
    scale = run.scale(run.training_loss, status.series)
    earlier = [step * scale for step in run.earlier_restarts if step * scale <= curves.step]
    return earlier if curves.resumed_at is None else [*earlier, curves.resumed_at]


def _present(status: RunStatus, step: float) -> Mark:
    if status.state is State.STOPPED:
        return Mark("stopped", step, Event.STOP)
    if status.state.over:
        return Mark(status.state, step)
    return Mark("stop", step, Event.STOP) if status.forecast.stop else Mark("now", step)


def _marks(status: RunStatus) -> list[Mark]:
    marks = []
    if status.state is not State.FINISHED and status.step is not None:
        marks.append(_present(status, status.step))
        if status.total_steps:
            marks.append(Mark("plan", status.total_steps))
    deadline = status.deadline
    # A plan that fits is reached first.
    if deadline is not None and deadline.step is not None and not deadline.fits:
        marks.append(Mark("deadline", deadline.step))
    if best := _best(status):
        marks.append(best[0])
    marks += [Mark("restart", step, Event.RESTART) for step in _restarts(status)]
    if decision := status.forecast.decision:
        marks += [Mark("regime", step, Event.REGIME) for step in decision.regime.changes]
    return marks


def _baseline_lines(status: RunStatus, name: str) -> list[Line]:
    comparison, score = status.baseline, status.forecast.score
    if comparison and name != status.metric:
        comparison = comparison.score if score and score.name == name else None
    if comparison is None or not (curve := comparison.curve):
        return []
    return [Line("baseline", curve.step, curve.loss, ink=BASELINE_INK, dashed=True, tag="B", is_reference=True)]


def plot_of(status: RunStatus, name: str) -> Plot | None:
    """One series, with all that belongs on its axis of values."""
    line = line_of(status, name)
    if line is None:
        return None
    is_metric = name == status.metric
    target = status.policy.target if is_metric else None
    best = _best(status) if name == status.forecast.deciding.name else None
    return Plot(
        lines=[line, *_baseline_lines(status, name)],
        level=None if target is None else Level("target", target),
        best=best[1] if best else None,
        focus=ON_THE_CURVE if is_metric else _FOCUS.get(status.run.series[name].kind, ON_THE_SPIKES),
    )


def chart_from(status: RunStatus, plots: Sequence[Plot | None]) -> Chart:
    """These plots on the run's axis, with its marks."""
    return Chart(
        plots=[plot for plot in plots if plot is not None],
        title=plain(status.run.name),
        unit=status.unit or "step",
        marks=_marks(status),
        last_step=_last_step(status),
        seconds_per_step=status.seconds_per_step,
    )


def _training_line(status: RunStatus) -> Line | None:
    """If it can share the metric's axis of values."""
    curves, current = status.curves, status.forecast.current
    if curves is None or curves.training_loss is None or curves.metric.role != "validation" or not current:
        return None
    train = line_of(status, curves.training_loss.name)
    ratio = abs(float(train.value[-1]) / current) if train else 0.0
    if train is None or ratio < _COMPARABLE[0] or ratio > _COMPARABLE[1]:
        return None
    return replace(train, label="train", ink=TRAINING_INK, dashed=True)


def main_series(status: RunStatus, shown: str | None = None) -> str:
    """`shown` if the run has it, else its metric, else any series."""
    if shown is not None and shown in status.run.series:
        return shown
    return status.metric or next(iter(status.run.series), "")


def _main_plot(status: RunStatus, train: Line | None) -> Plot | None:
    plot = plot_of(status, main_series(status))
    return replace(plot, lines=[*plot.lines, train]) if plot and train else plot


def chart_of(status: RunStatus, shown: str | None = None) -> Chart:
    """The judged metric with its forecast or, if `shown` names another series, that one."""
    name = main_series(status, shown)
    if name != status.metric:
        return chart_from(status, [plot_of(status, name)])
    # The baseline takes the place of the training loss, so that the chart stays calm.
    train = None if _baseline_lines(status, name) else _training_line(status)
    return chart_from(status, [_main_plot(status, train)])


def stack_of(status: RunStatus, shown: str | None = None) -> Chart:
    """The metric, the score, the learning rate and the gradient norm, as far as they are logged, and `shown`."""
    run, curves, train = status.run, status.curves, _training_line(status)
    below: list[Metric | Series | None] = [run.series.get(shown or "")]
    if curves is not None:
        below.append(curves.score)
        if train is None:
            below.append(curves.training_loss if curves.metric.role != "train" else curves.validation_loss)
    below += [run.best(Kind.RATE), run.best(Kind.GRADIENT)]
    names = dict.fromkeys(it.name for it in below if it is not None and it.name != main_series(status))
    return chart_from(status, [_main_plot(status, train), *(plot_of(status, name) for name in names)])

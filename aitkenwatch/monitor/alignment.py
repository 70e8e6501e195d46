"""Puts a run's series, and its learning rate, on the step axis of one of them."""

import numpy as np

from aitkenwatch.engine import Curve
from aitkenwatch.engine.curves.schedule import named_rate
from aitkenwatch.logs import Run, Series
from aitkenwatch.logs.model.names import Kind
from aitkenwatch.logs.model.points import Floats

_MOST_RATE_POINTS = 4096
"""A rate is smooth, so a longer log of it is thinned before it is interpolated."""


def _points(run: Run, series: Series, onto: Series) -> tuple[Floats, Floats]:
    """Steps on the other series' axis, and values, without a stretch that the run gave up."""
    scale = run.scale(series, onto)
    step = series.step if scale == 1 else series.step * scale
    if series.abandoned is None:
        return step, series.value
    return np.delete(step, series.abandoned), np.delete(series.value, series.abandoned)


def curve_on_axis(run: Run, series: Series, onto: Series) -> Curve:
    step, value = _points(run, series, onto)
    ends_at_zero = series.kind is Kind.LOSS and len(value) > 0 and value[-1] == 0
    if ends_at_zero and (gradient := run.best(Kind.GRADIENT)):
        # Some trainers log a loss of 0 for a stretch in which every loss was NaN; the gradient norm tells.
        broken_steps = gradient.step[~np.isfinite(gradient.value)]
        value = np.where((value == 0) & np.isin(step, broken_steps), np.nan, value)
    return Curve(value, step)


def _rate_preference(rate: Series) -> tuple[int, bool]:
    """Of several parameter groups, a bias group may start high and fall while the others warm up."""
    starts_high = bool(rate.value[0] > rate.value[min(len(rate) - 1, 2)])
    return -len(rate).bit_length(), starts_high


def _logged_rate(run: Run, metric: Series, step: Floats) -> Floats | None:
    rates = [series for series in run.series.values() if series.kind is Kind.RATE]
    if not rates:
        return None
    rate_step, rate = _points(run, min(rates, key=_rate_preference), metric)
    if not (rate > 0).all():
        # Rows that belong to other series may hold NaN for the rate.
        rate_step, rate = rate_step[np.isfinite(rate)], rate[np.isfinite(rate)]
    if not len(rate):
        return None
    if len(rate_step) == len(step) > 0 and rate_step[-1] == step[-1]:
        return rate
    every = len(rate) // _MOST_RATE_POINTS + 1
    ending_at_the_last = slice((len(rate) - 1) % every, None, every)
    return np.asarray(np.interp(step, rate_step[ending_at_the_last], rate[ending_at_the_last]))


def _warm_up_end(run: Run, metric: Series, plan: float | None) -> float | None:
    facts = run.facts
    if facts.warm_up_epochs and facts.epochs and plan:
        return facts.warm_up_epochs / facts.epochs * plan
    return facts.warm_up_steps if metric.unit == "step" else None


def _configured_rate(run: Run, metric: Series, step: Floats, plan: float | None) -> Floats | None:
    """Where no rate is logged, a warm-up that the config states stands in for it."""
    end = _warm_up_end(run, metric, plan)
    if not end or not len(step):
        return None
    warming = (step + 1) / (end + 1)
    decay = named_rate(run.facts.schedule, (step - end) / (plan - end)) if plan and plan > end else None
    if decay is not None:
        return np.where(step < end, warming, decay)
    return warming if step[-1] < end else None


def with_rate(curve: Curve, run: Run, metric: Series, plan: float | None) -> Curve:
    """The curve is on the metric's axis."""
    rate = _logged_rate(run, metric, curve.step)
    if rate is None:
        rate = _configured_rate(run, metric, curve.step, plan)
    return curve if rate is None else Curve(curve.loss, curve.step, rate)

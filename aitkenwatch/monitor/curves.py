"""From a run's series to the engine's curves: chooses the metric, and lines the other series up on its axis."""

import numpy as np

from aitkenwatch.engine import Curve, Metric, RunCurves
from aitkenwatch.engine.curves.direction import Mode
from aitkenwatch.engine.curves.schedule import named_rate
from aitkenwatch.logs import Run, Series
from aitkenwatch.logs.model.names import Kind, is_share, words
from aitkenwatch.logs.model.points import Floats
from aitkenwatch.monitor.settings import Settings

_MOST_RATE_POINTS = 4096
"""A rate is smooth, so a longer log of it is thinned before it is interpolated."""
_MOST_SCORES = 6
_PERCENT = 100.0


def choose_metric(run: Run, settings: Settings) -> Series | None:
    """None when the run has no series to judge, or not the one that was asked for."""
    return run.find(settings.metric) if settings.metric else run.metric


def _points(run: Run, series: Series, onto: Series) -> tuple[Floats, Floats]:
    """Steps on the other series' axis, and values, without a stretch that the run gave up."""
    scale = run.scale(series, onto)
    step = series.step if scale == 1 else series.step * scale
    if series.abandoned is None:
        return step, series.value
    return np.delete(step, series.abandoned), np.delete(series.value, series.abandoned)


def _curve(run: Run, series: Series, onto: Series) -> Curve:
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
    if not len(rate):
        return None
    if len(rate_step) == len(step) and rate_step[-1] == step[-1]:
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


def _metric(run: Run, series: Series, settings: Settings, plan: float | None) -> Metric:
    curve = _curve(run, series, series)
    rate = _logged_rate(run, series, curve.step)
    if rate is None:
        rate = _configured_rate(run, series, curve.step, plan)
    named_to_rise = not {"reward", "accuracy", "acc"}.isdisjoint(words(series.name)[:2])
    rises = series.kind is Kind.SCORE or (named_to_rise and series.kind is not Kind.LOSS)
    mode: Mode = "max" if rises else "min"
    return Metric(
        Curve(curve.loss, curve.step, rate),
        role="validation" if series.role == "validation" else "train",
        mode=settings.mode or mode,
        ceiling=_PERCENT if is_share(series.name) else None,
    )


def _scores(run: Run, metric: Series) -> tuple[Metric, ...]:
    """The validation scores that can veto a stop. One may have saturated, as mAP50 does, while another climbs."""
    scores = [series for series in run.series.values() if series.kind is Kind.SCORE and series.role == "validation"]
    headline = [series for series in scores if not series.rank] or scores
    chosen = sorted(headline, key=lambda series: len(series.name))[:_MOST_SCORES]
    others = [series for series in chosen if series is not metric]
    return tuple(Metric(_curve(run, series, metric), role="validation", mode="max") for series in others)


def curves_of(run: Run, series: Series, settings: Settings) -> RunCurves:
    """The run with this series as its metric. Someone who names the metric wants it judged by itself."""
    plan = settings.total_steps or run.plan_for(series)
    metric = _metric(run, series, settings, plan)
    training = run.training_loss
    resumed_at = None
    if training is not None and run.resumed_at is not None:
        resumed_at = run.resumed_at * run.scale(training, series)
    # The training loss is evidence for a validation curve, and its NaN ends any run.
    if training is series or (metric.role, metric.mode) == ("train", "min"):
        training = None
    is_default_loss = not settings.metric and series.kind is Kind.LOSS
    game = run.progress_blind if is_default_loss else None
    validation = run.validation_loss if is_default_loss and series.role != "validation" else None
    return RunCurves(
        metric=metric,
        train=_curve(run, training, series) if training else None,
        scores=() if settings.metric else _scores(run, series),
        total_steps=plan,
        schedule=run.facts.schedule,
        resumed_at=resumed_at,
        unfinished_metric_points=series.provisional,
        unfinished_train_points=training.provisional if training else 0,
        game=game,
        reward_name=run.reward.name if game and run.reward else None,
        sparse_validation_name=validation.name if validation else None,
    )

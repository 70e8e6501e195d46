"""From a decision to its figures."""

import math
from dataclasses import replace

import numpy as np

from aitkenwatch.engine.curves.controls import RATE
from aitkenwatch.engine.curves.curve import Curve
from aitkenwatch.engine.curves.regimes import Phase
from aitkenwatch.engine.curves.run_curves import Metric
from aitkenwatch.engine.curves.smoothing import median
from aitkenwatch.engine.result import Estimate, Forecast, SeriesForecast
from aitkenwatch.engine.stopping.decision import Decision
from aitkenwatch.engine.stopping.reasons import reason_for, why_no_limit
from aitkenwatch.engine.stopping.rules import Assessment
from aitkenwatch.engine.stopping.target import target_of
from aitkenwatch.engine.stopping.verdict import Trend, Verdict

_RECENT_INTERVALS = 64
"""The logging interval is the median of this many, so that it follows a change."""
_ROUNDING = 1e-6


def comparable_points(decision: Decision, metric: Metric, now: Assessment | None) -> Curve:
    """The losses among which a best is chosen. A loss from before it changed its meaning is no rival to the rest."""
    regime = decision.regime
    changed_meaning = regime.phase is Phase.NEW_REGIME and regime.cause != RATE and metric.role != "score"
    if now is None or not changed_meaning:
        return metric.loss
    return metric.loss.since(now.metric.loss.step[0])


def _so_far(decision: Decision, metric: Metric, now: Assessment | None) -> SeriesForecast:
    """What needs no forecast."""
    so_far = SeriesForecast(name=metric.name, direction=metric.direction)
    if len(metric.curve):
        so_far = replace(so_far, step=float(metric.curve.step[-1]))
    points = comparable_points(decision, metric, now)
    if not len(points):
        return so_far
    best_step = float(points.step[points.loss.argmin()])
    best = float(metric.measured.loss[metric.measured.step.searchsorted(best_step)])
    latest = float(metric.curve.loss[-1])
    has_a_value_now = decision.failure is None and decision.missing_since is None
    so_far = replace(so_far, best=best, best_step=best_step)
    if not has_a_value_now:
        return replace(so_far, current=latest if decision.failure and math.isfinite(latest) else None)
    if not decision.run.finished:
        return replace(so_far, current=float(metric.measured.loss[-1]))
    end = float(metric.measured.step[-1])
    return replace(
        so_far,
        current=float(metric.measured.loss[-1]),
        final=Estimate.exactly(metric.final, end),
        final_best=Estimate.exactly(best, end),
    )


def _current(metric: Metric, now: Assessment) -> float:
    """A spike is left out of the forecast, but it is still where the run stands."""
    if now.metric.loss.step[-1] >= metric.loss.step[-1]:
        return now.metric.direction.turn(now.prediction.current)
    return metric.direction.turn(float(metric.smoothed.loss(metric.smoothed.level)))


def _series_forecast(decision: Decision, metric: Metric, now: Assessment | None) -> SeriesForecast:
    so_far = _so_far(decision, metric, now)
    if now is None or so_far.best is None:
        return so_far
    prediction, direction = now.prediction, now.metric.direction
    limit = None
    if prediction.limit_known:
        limit = Estimate.of(direction.turn(prediction.band(np.array([math.inf]))[:, 0]), math.inf)
    final_best = np.minimum(prediction.final_best, direction.turn(so_far.best))
    return replace(
        so_far,
        step=float(max(metric.loss.step[-1], now.metric.loss.step[-1])),
        current=_current(metric, now),
        final=so_far.final or Estimate.of(direction.turn(prediction.ending), prediction.horizon),
        final_best=so_far.final_best or Estimate.of(direction.turn(final_best), prediction.horizon),
        limit=limit,
        prediction=prediction,
        direction=direction,
    )


def _last_useful_step(now: Assessment) -> float | None:
    """Where the target is met or, with none, where the gain still to come falls under the tolerance."""
    prediction = now.prediction
    if now.target is not None:
        return prediction.step_reaching(now.target, math.inf if prediction.plan is None else prediction.plan)
    settled = prediction.step_reaching(prediction.likely_best + now.tolerance, prediction.horizon)
    return prediction.plan if settled is None else settled


def _steps_remaining(decision: Decision, interval: float) -> float | None:
    run, now = decision.run, decision.of_metric
    if run.finished or decision.verdict.stop:
        return None if decision.verdict is Verdict.TARGET_UNREACHABLE else 0.0
    last = None if now is None else _last_useful_step(now)
    if now is None or last is None:
        return None
    deciding = decision.deciding
    if now.target is None and deciding is not None and deciding is not now and deciding.improving:
        last = max(last, _last_useful_step(deciding) or last)
    step, plan = float(run.metric.curve.step[-1]), now.prediction.plan
    # Gains show only at logged points.
    remaining = math.ceil(max(last - step, 0.0) / interval - _ROUNDING) * interval
    return remaining if plan is None else min(remaining, max(plan - step, 0.0))


def forecast_of(decision: Decision, stage: float | None = None) -> Forecast:
    """`stage` is the steps in a stage; by default the interval between points."""
    run, now = decision.run, decision.of_metric
    of_metric = _series_forecast(decision, run.metric, now)
    of_score = None
    if run.score is not None:
        of_score = of_metric if run.score is run.metric else _series_forecast(decision, run.score, decision.of_score)

    recent_steps = run.metric.measured.step[-_RECENT_INTERVALS - 1 :]
    interval = median(np.diff(recent_steps)) if len(recent_steps) > 1 else 1.0
    steps_remaining = _steps_remaining(decision, interval)
    stages_remaining = None
    if steps_remaining is not None:
        stages_remaining = math.ceil(steps_remaining / (stage or interval) - _ROUNDING)
    has_a_choice = not run.finished and decision.failure is None
    target = target_of(decision)

    return Forecast(
        **vars(of_metric),
        verdict=decision.verdict,
        reason=reason_for(decision, target),
        target=target,
        score=of_score,
        judged_by_score=decision.by_score if now else run.deciding_metric is not run.metric,
        risk=decision.deciding.risk if decision.deciding and has_a_choice else None,
        tolerance=None if now is None else now.tolerance,
        limit_reason=why_no_limit(of_metric.prediction),
        steps_remaining=steps_remaining,
        stages_remaining=stages_remaining,
        trend=Trend.ORDINARY if now is None else now.trend,
        regime_start=decision.regime.start if decision.regime.phase is Phase.NEW_REGIME else None,
        missing_since=decision.missing_since,
        history_used=0 if now is None else now.prediction.history_used,
        worth_acting_on=decision.worth_acting_on,
        decision=decision,
    )

"""Replays a finished run: how good would forecasts and stops have been?"""

import math
from dataclasses import dataclass, replace

import numpy as np

from aitkenwatch import aitken
from aitkenwatch.engine.curves.curve import MIN_POINTS, Curve
from aitkenwatch.engine.curves.run_curves import Metric, RunCurves
from aitkenwatch.engine.curves.smoothing import PARTS, part_means
from aitkenwatch.engine.figures import forecast_of
from aitkenwatch.engine.result import Estimate
from aitkenwatch.engine.stopping.failures import missing_since
from aitkenwatch.engine.stopping.policy import StopPolicy
from aitkenwatch.engine.stopping.verdict import Verdict

CUTS = (0.2, 0.4, 0.6, 0.8)
FEWEST_POINTS = MIN_POINTS + 2
"""Derived: enough that the last cut has a forecast."""
_LAST_VALUE_PART = 20
"""What a person reads off a smoothed chart is about the mean of its last twentieth."""
_AITKEN_STAGES = 6


@dataclass(frozen=True)
class CutForecast:
    """The final value as it was forecast at one cut, beside two simple baselines."""

    cut: float
    final: Estimate
    last_value: float
    plain_aitken: float


@dataclass(frozen=True)
class Stop:
    step: float
    verdict: Verdict
    saved: float
    """The share of the steps not run."""
    cost: float
    """How much better than its best until then the score, or else the metric, later became, as a share of that best."""


@dataclass(frozen=True)
class Backtest:
    final: float
    forecasts: list[CutForecast]
    stop: Stop | None


def relative_error(predicted: float, true: float) -> float:
    """The miss over the mean size of the two, so at most 2."""
    return 2 * abs(predicted - true) / (abs(predicted) + abs(true) or 1.0)


def _last_value(seen: Curve) -> float:
    return float(seen.loss[-max(1, len(seen) // _LAST_VALUE_PART) :].mean())


def _plain_aitken(seen: Curve, end: float) -> float:
    """The textbook estimator on a few block means; the last value where it fails."""
    stages = part_means(seen, (seen.step[-1] - seen.step[0]) / _AITKEN_STAGES)
    if len(stages) < 3:
        return _last_value(seen)
    stages_ahead = (end - stages.step[-1]) / (stages.step[-1] - stages.step[-2])
    final = aitken.estimate(stages.loss[-3:], "aitken").error_at(2 + stages_ahead)[-1]
    if not np.isfinite(final):
        return _last_value(seen)
    return max(float(final), min(0.0, stages.loss.min()))


def _cost_of_stopping(metric: Metric, step: float) -> float:
    loss = metric.loss
    seen = len(loss.until(step))
    if not 0 < seen < len(loss):
        return 0.0
    width = (loss.step[-1] - loss.step[0]) / PARTS
    before = float(part_means(loss[:seen], width).loss.min())
    after = float(part_means(loss[seen:], width).loss.min())
    return max(before - after, 0.0) / (abs(metric.direction.turn(before)) or 1.0)


def _first_stop(run: RunCurves, policy: StopPolicy) -> Stop | None:
    curve = run.metric.curve
    for part in range(1, PARTS):
        step = curve.step_at(part / PARTS)
        verdict = policy.decide(run.until(step)).verdict
        if verdict.stop:
            last_step = float(curve.until(step).step[-1])
            cost = _cost_of_stopping(run.deciding_metric, step)
            return Stop(step=last_step, verdict=verdict, saved=1 - part / PARTS, cost=cost)
    return None


def _forecasts(run: RunCurves, policy: StopPolicy) -> list[CutForecast]:
    curve = run.metric.measured
    end = float(curve.step[-1])
    forecasts = []
    for cut in CUTS:
        step = curve.step_at(cut)
        if final := forecast_of(policy.decide(run.until(step))).at(end):
            seen = curve.until(step)
            forecasts.append(
                CutForecast(cut=cut, final=final, last_value=_last_value(seen), plain_aitken=_plain_aitken(seen, end))
            )
    return forecasts


def backtest(run: RunCurves, policy: StopPolicy) -> Backtest | None:
    """Replay a run with its last step as its plan. None when it is too short."""
    if len(run.metric.measured) < FEWEST_POINTS:
        return None
    run = replace(run, total_steps=float(run.metric.curve.step[-1]))
    stop = _first_stop(run, policy)
    if missing_since(run.metric) is not None:
        return Backtest(final=math.nan, forecasts=[], stop=stop)
    return Backtest(final=run.metric.final, forecasts=_forecasts(run, policy), stop=stop)

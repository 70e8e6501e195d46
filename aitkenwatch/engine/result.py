"""What `forecast` returns: a decision and its figures, in the metric's own unit."""

import math
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from aitkenwatch.aitken.family import Floats
from aitkenwatch.engine.curves.direction import Direction
from aitkenwatch.engine.curves.regimes import Phase
from aitkenwatch.engine.curves.smoothing import median
from aitkenwatch.engine.model.prediction import Prediction
from aitkenwatch.engine.stopping.decision import Decision
from aitkenwatch.engine.stopping.reasons import reason_for, why_no_limit
from aitkenwatch.engine.stopping.rules import Assessment
from aitkenwatch.engine.stopping.verdict import Trend, Verdict

_RECENT_INTERVALS = 64
"""The logging interval is the median of this many, so that it follows a change."""
_ROUNDING = 1e-6


@dataclass(frozen=True)
class Estimate:
    """A value with its 90% interval. `step` is infinite for a limit."""

    value: float
    low: float
    high: float
    step: float

    @staticmethod
    def of(band: Floats, step: float) -> "Estimate":
        low, value, high = sorted(band.tolist())
        return Estimate(value=value, low=low, high=high, step=step)

    @staticmethod
    def exactly(value: float, step: float) -> "Estimate":
        return Estimate(value=value, low=value, high=value, step=step)


@dataclass(frozen=True, kw_only=True)
class Forecast:
    """Figures are in the metric's own unit and on its own step axis; None means unknown or out of reach."""

    verdict: Verdict
    reason: str
    step: float | None = None
    current: float | None = None
    """The smoothed level now."""
    final: Estimate | None = None
    limit: Estimate | None = None
    limit_reason: str | None = why_no_limit(None)
    """Why there is no limit."""
    steps_remaining: float | None = None
    stages_remaining: int | None = None
    tolerance: float | None = None
    best: float | None = None
    best_step: float | None = None
    trend: Trend = Trend.ORDINARY
    regime_start: float | None = None
    """The step of the last lasting change in what is being trained."""
    missing_since: float | None = None
    """The step since which the metric has had no real value, if that has lasted."""
    history_used: int = 0
    worth_acting_on: bool = True
    """False for a stop that comes so near the plan that the run should be left to finish."""
    prediction: Prediction | None = field(default=None, repr=False, compare=False)
    direction: Direction = field(default=Direction(), repr=False)

    @property
    def stop(self) -> bool:
        return self.verdict.stop

    def band(self, steps: ArrayLike) -> Floats | None:
        """Rows of low, middle and high values at steps from now on."""
        if self.prediction is None:
            return None
        losses = self.prediction.band(np.asarray(steps, dtype=np.float64))
        return np.sort(self.direction.turn(losses), axis=0)

    def at(self, step: float) -> Estimate | None:
        """The value expected at a step; None for a step that has passed."""
        if self.final is not None and step == self.final.step:
            return self.final
        lies_ahead = self.step is not None and step >= self.step
        if not lies_ahead or (math.isinf(step) and self.limit is None):
            return None
        band = self.band([step])
        return None if band is None else Estimate.of(band[:, 0], step)

    def steps_to(self, target: float) -> float | None:
        """Steps from now until the forecast reaches `target`, past the plan if need be."""
        if self.prediction is None or self.step is None:
            return None
        reached = self.prediction.step_reaching(self.direction.turn(float(target)))
        return None if reached is None else max(reached - self.step, 0.0)


def _last_useful_step(now: Assessment) -> float | None:
    """Where the target is met or, with none, where the gain still to come falls under the tolerance."""
    prediction = now.prediction
    if now.target is not None:
        return prediction.step_reaching(now.target, math.inf if prediction.plan is None else prediction.plan)
    settled = prediction.step_reaching(prediction.likely_best + now.tolerance, prediction.horizon)
    return prediction.plan if settled is None else settled


def _steps_remaining(decision: Decision, now: Assessment, interval: float) -> float | None:
    run, plan = decision.run, now.prediction.plan
    if run.finished:
        return 0.0
    if decision.verdict.stop:
        return None if decision.verdict is Verdict.TARGET_UNREACHABLE else 0.0
    last = _last_useful_step(now)
    if last is None:
        return None
    step = float(run.metric.loss.step[-1])
    # Gains show only at logged points.
    remaining = math.ceil(max(last - step, 0.0) / interval - _ROUNDING) * interval
    return remaining if plan is None else min(remaining, max(plan - step, 0.0))


def _without_prediction(decision: Decision) -> Forecast:
    metric = decision.run.metric
    step = float(metric.curve.step[-1]) if len(metric.curve) else None
    is_current = len(metric.measured) > 0 and decision.missing_since is None and not decision.verdict.stop
    return Forecast(
        verdict=decision.verdict,
        reason=reason_for(decision),
        step=step,
        current=float(metric.measured.loss[-1]) if is_current else None,
        steps_remaining=0.0 if decision.verdict.stop else None,
        stages_remaining=0 if decision.verdict.stop else None,
        missing_since=decision.missing_since,
        direction=metric.direction,
    )


def forecast_of(decision: Decision, stage: float | None = None) -> Forecast:
    """`stage` is the steps in a stage; by default the interval between points."""
    now = decision.assessment
    if now is None:
        return _without_prediction(decision)
    prediction, direction = now.prediction, now.metric.direction
    curve = decision.run.metric.measured
    step = float(curve.step[-1])

    if decision.run.finished:
        final = Estimate.exactly(curve.final(), step)
    else:
        final = Estimate.of(direction.turn(prediction.ending), prediction.horizon)
    limit = None
    if prediction.limit_known:
        limit = Estimate.of(direction.turn(prediction.band(np.array([math.inf]))[:, 0]), math.inf)
    interval = median(np.diff(curve.step[-_RECENT_INTERVALS - 1 :]))
    steps_remaining = _steps_remaining(decision, now, interval)
    stages_remaining = None
    if steps_remaining is not None:
        stages_remaining = math.ceil(steps_remaining / (stage or interval) - _ROUNDING)
    # A spike is left out of the forecast, but it is still where the run stands.
    in_a_spike = now.metric.loss.step[-1] < step
    smoothed = decision.run.metric.smoothed
    current = decision.run.metric.direction.turn(float(smoothed.loss(smoothed.level)))

    return Forecast(
        verdict=decision.verdict,
        reason=reason_for(decision),
        step=step,
        current=current if in_a_spike else direction.turn(prediction.current),
        final=final,
        limit=limit,
        limit_reason=why_no_limit(prediction),
        steps_remaining=steps_remaining,
        stages_remaining=stages_remaining,
        tolerance=now.tolerance,
        best=direction.turn(prediction.best),
        best_step=prediction.features.best_step,
        trend=now.trend,
        regime_start=decision.regime.start if decision.regime.phase is Phase.NEW_REGIME else None,
        history_used=prediction.history_used,
        worth_acting_on=decision.worth_acting_on,
        prediction=prediction,
        direction=direction,
    )

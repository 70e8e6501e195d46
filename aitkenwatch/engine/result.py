"""What `forecast` returns. Figures are in each series' own unit; None means unknown or out of reach."""

import math
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from aitkenwatch.aitken.family import Floats
from aitkenwatch.engine.curves.direction import Direction, Mode
from aitkenwatch.engine.model.chances import chance_of_meeting
from aitkenwatch.engine.model.prediction import Prediction
from aitkenwatch.engine.stopping.decision import Decision
from aitkenwatch.engine.stopping.reasons import why_no_limit
from aitkenwatch.engine.stopping.target import TargetChance
from aitkenwatch.engine.stopping.verdict import Trend, Verdict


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
class SeriesForecast:
    """Where one series stands, and where it is going."""

    name: str = ""
    step: float | None = None
    current: float | None = None
    """The smoothed level now."""
    best: float | None = None
    """The best value logged."""
    best_step: float | None = None
    final: Estimate | None = None
    final_best: Estimate | None = None
    """What the best value logged will be by the horizon."""
    limit: Estimate | None = None
    prediction: Prediction | None = field(default=None, repr=False, compare=False)
    direction: Direction = field(default=Direction(), repr=False)

    @property
    def mode(self) -> Mode:
        return "max" if self.direction.rises else "min"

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


@dataclass(frozen=True, kw_only=True)
class Forecast(SeriesForecast):
    """The metric's forecast, and the verdict on its run."""

    verdict: Verdict
    reason: str
    target: TargetChance | None = None
    score: SeriesForecast | None = None
    judged_by_score: bool = False
    risk: float | None = None
    """The chance that stopping now gives up more than the tolerance: of the score, if the run is judged by one."""
    tolerance: float | None = None
    """For the metric, as an amount."""
    limit_reason: str | None = why_no_limit(None)
    """Why there is no limit."""
    steps_remaining: float | None = None
    stages_remaining: int | None = None
    trend: Trend = Trend.ORDINARY
    regime_start: float | None = None
    """The step of the last lasting change in what is being trained."""
    missing_since: float | None = None
    """The step since which the metric has had no real value, if that has lasted."""
    history_used: int = 0
    worth_acting_on: bool = True
    """False for a stop that comes so near the plan that the run should be left to finish."""
    decision: Decision | None = field(default=None, repr=False, compare=False)
    """The grounds behind the figures."""

    @property
    def deciding(self) -> SeriesForecast:
        """The forecast of the series by which the run is judged."""
        return self.score if self.judged_by_score and self.score else self

    @property
    def stop(self) -> bool:
        return self.verdict.stop

    def chance_of_target_by(self, step: float) -> float | None:
        """That the target has been met by a step that lies ahead. A run goes no further than its plan."""
        target, prediction = self.target, self.prediction
        if target is None or target.chance is None:
            return None
        if prediction is None or target.met or self.final is None or self.final.step == self.step:
            return target.chance
        chance = chance_of_meeting(prediction, self.direction.turn(target.value), min(step, prediction.plan or step))
        return min(chance, target.chance) if step <= prediction.horizon else max(chance, target.chance)

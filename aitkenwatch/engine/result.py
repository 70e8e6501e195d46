"""What `forecast` returns."""

import math
from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np
from numpy.typing import ArrayLike

from aitkenwatch.aitken.family import Floats
from aitkenwatch.engine.curves.orientation import Orientation
from aitkenwatch.engine.model.projection import Projection


class Verdict(StrEnum):
    TOO_EARLY = "too-early"
    IMPROVING = "improving"
    PLATEAU = "plateau"
    CONVERGED = "converged"
    OVERFITTING = "overfitting"
    DIVERGED = "diverged"
    TARGET_REACHED = "target-reached"
    TARGET_UNREACHABLE = "target-unreachable"

    @property
    def stop(self) -> bool:
        return self not in (Verdict.TOO_EARLY, Verdict.IMPROVING, Verdict.PLATEAU)


class Trend(StrEnum):
    """What the curve has been doing. It is advice for a person, and never a stop."""

    ORDINARY = "ordinary"
    STUCK = "stuck"
    WORSENING = "worsening"


@dataclass(frozen=True)
class Estimate:
    """A value with its 90% interval. `step` is infinite for a limit."""

    value: float
    low: float
    high: float
    step: float


@dataclass(frozen=True)
class Forecast:
    """Figures are in the metric's own unit and on its own step axis; None means unknown or out of reach."""

    verdict: Verdict
    reason: str
    step: float | None = None
    current: float | None = None
    """The smoothed level now."""
    final: Estimate | None = None
    limit: Estimate | None = None
    limit_reason: str | None = "there are too few points"
    """Why there is no limit."""
    steps_remaining: float | None = None
    stages_remaining: int | None = None
    tolerance: float | None = None
    best: float | None = None
    best_step: float | None = None
    trend: Trend = Trend.ORDINARY
    history_used: int = 0
    projection: Projection | None = field(default=None, repr=False, compare=False)
    orientation: Orientation = field(default=Orientation(), repr=False)

    @property
    def stop(self) -> bool:
        return self.verdict.stop

    def band(self, steps: ArrayLike) -> Floats | None:
        """Rows of low, middle and high values at steps from now on."""
        if self.projection is None:
            return None
        return np.sort(self.orientation.turn(self.projection.band(np.asarray(steps, dtype=np.float64))), axis=0)

    def at(self, step: float) -> Estimate | None:
        """The value expected at a step; None for a step that has passed."""
        if self.final is not None and step == self.final.step:
            return self.final
        if self.step is None or not step >= self.step or (math.isinf(step) and self.limit is None):
            return None
        band = self.band([step])
        return None if band is None else Estimate(float(band[1, 0]), float(band[0, 0]), float(band[2, 0]), step)

    def steps_to(self, target: float) -> float | None:
        """Steps from now until the forecast reaches `target`, past the plan if need be."""
        if self.projection is None or self.step is None:
            return None
        reached = self.projection.step_reaching(self.orientation.turn(float(target)))
        return None if reached is None else max(reached - self.step, 0.0)

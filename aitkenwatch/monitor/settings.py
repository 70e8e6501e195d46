"""What the user asked for."""

from dataclasses import dataclass, field, replace
from typing import Literal

from aitkenwatch.engine import Forecaster, StopPolicy, Tolerance
from aitkenwatch.logs import ReadOptions


@dataclass(frozen=True)
class Settings:
    reading: ReadOptions = field(default_factory=ReadOptions)
    metric: str | None = None
    mode: Literal["min", "max"] | None = None
    tolerance: Tolerance = field(default_factory=Tolerance)
    target: float | None = None
    total_steps: float | None = None
    stage: float | None = None
    baseline: str | None = None
    """The name or the path of the run that the others are compared with."""
    deadline: float | None = None
    """When time runs out, in seconds since the epoch."""
    prune: bool = False
    """Whether a sweep may stop its runs."""
    keep: int = 1
    """How many of a sweep's best settings are never pruned."""
    same_task: bool = False
    """The user's word that the runs of a sweep can be compared, where their names and configs leave a doubt."""
    poll_seconds: float | None = None
    forecaster: Forecaster | None = None
    """One with other parameters than those shipped, as cross-validation needs."""

    def without_questions(self) -> "Settings":
        """All that a verdict may depend on."""
        return replace(self, baseline=None, deadline=None)

    def policy(self, forecaster: Forecaster) -> StopPolicy:
        return StopPolicy(tolerance=self.tolerance, target=self.target, forecaster=forecaster)

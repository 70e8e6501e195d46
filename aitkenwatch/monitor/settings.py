"""What the user asked for."""

from dataclasses import dataclass, field
from typing import Literal

from aitkenwatch.engine import Forecaster, Tolerance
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
    poll_seconds: float | None = None
    forecaster: Forecaster | None = None
    """One with other parameters than those shipped, as cross-validation needs."""

"""What the pruners of every tuning framework share."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral, Real

import numpy as np

from aitkenwatch.engine import Curve, Metric
from aitkenwatch.engine.curves.direction import Mode
from aitkenwatch.sweep import Progress, Trial


class _Reported(Metric):
    """A value that is reported to a tuner is meant, unlike a zero or a repeat that a logger may have filled in."""

    @cached_property
    def measured(self) -> Curve:
        return self.curve.finite()


@dataclass(frozen=True)
class PruningOptions:
    total_steps: float | None
    keep: int
    warm_up_steps: float

    def __post_init__(self) -> None:
        total_steps = self.total_steps
        if total_steps is not None and not (isinstance(total_steps, Real) and 0 < total_steps < math.inf):
            raise ValueError(f"total_steps must be a positive number or None, not {total_steps!r}")
        if not (isinstance(self.keep, Integral) and self.keep >= 1):
            raise ValueError(f"keep must be a whole number from 1 up, not {self.keep!r}")
        if not (isinstance(self.warm_up_steps, Real) and 0 <= self.warm_up_steps < math.inf):
            raise ValueError(f"warm_up_steps must be a number from 0 up, not {self.warm_up_steps!r}")

    def trial(self, key: str, reports: Mapping[float, float], name: str, mode: Mode, progress: Progress) -> Trial:
        """`reports` holds the ranked value at each step."""
        steps = sorted(reports)
        counts_from_zero = steps[:2] in ([0], [0, 1])
        curve = Curve([reports[step] for step in steps], step=np.array(steps) + counts_from_zero)
        return Trial(
            key=key,
            metric=_Reported(curve, role="score", mode=mode, name=name),
            progress=progress,
            total_steps=self.total_steps,
            warm_up_steps=self.warm_up_steps,
        )

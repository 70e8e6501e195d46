"""What a sweep is told about each of its runs."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property

import numpy as np

from aitkenwatch.aitken.family import Floats
from aitkenwatch.engine import Curve, Estimate, Metric
from aitkenwatch.engine.curves.smoothing import median

Param = str | int | float | bool | None

WORST = 1e30
"""Stands for no value. No real one is worse, and its square is still a number."""
_RECENT_INTERVALS = 16


class Progress(StrEnum):
    LIVE = "live"
    FINISHED = "finished"
    """It ran for as long as it was meant to."""
    CUT_SHORT = "cut short"
    """It was pruned, stopped or lost."""


@dataclass(frozen=True, eq=False)
class Trial:
    """One run of a sweep. Pass the same object again while the run is unchanged: it keeps what is derived from it."""

    key: str
    metric: Metric
    """The series that the sweep is ranked by. Its curve carries the learning rate, if that is logged."""
    progress: Progress = Progress.LIVE
    total_steps: float | None = None
    training_loss: Curve | None = None
    """On the metric's step axis."""
    params: Mapping[str, Param] = field(default_factory=dict)
    final_best: Estimate | None = None
    """The engine's forecast, in the metric's own unit."""
    warm_up_steps: float = 0.0
    """Where a config gives it. A logged rate that is still rising counts too."""
    laid: dict[tuple[float, int], Floats] = field(default_factory=dict, init=False, repr=False)
    """Its latest row in a table, by horizon and count of columns."""

    @property
    def live(self) -> bool:
        return self.progress is Progress.LIVE

    @property
    def sign(self) -> int:
        """Multiplying by it turns the metric into a loss, and back."""
        return -1 if self.metric.mode == "max" else 1

    @cached_property
    def settled(self) -> Metric:
        """A number that is only half written must not be what stops a job."""
        return self.metric.without_unfinished_points() if self.live and self.metric.unfinished_points else self.metric

    @cached_property
    def loss(self) -> Curve:
        """Its real points, turned so that lower is better."""
        measured = self.settled.measured
        return measured.with_values(np.minimum(np.maximum(self.sign * measured.loss, -WORST), WORST))

    @cached_property
    def best(self) -> float:
        """As a loss."""
        return float(self.loss.loss.min(initial=WORST))

    @cached_property
    def step(self) -> float:
        steps = self.settled.curve.step
        return float(steps[-1]) if len(steps) else 0.0

    @cached_property
    def interval(self) -> float | None:
        """The steps from one point to the next."""
        steps = self.settled.curve.step[-_RECENT_INTERVALS:]
        if len(steps) > 1:
            return median(steps[1:] - steps[:-1])
        return self.step if self.step > 0 else None

    @cached_property
    def result(self) -> Estimate | None:
        """Its `final_best`: what it reached if it is over, and else the forecast."""
        if self.live:
            return self.final_best
        if not len(self.loss):
            return None
        return Estimate.exactly(self.sign * self.best, float(self.loss.step[self.loss.loss.argmin()]))

    @cached_property
    def expected(self) -> float:
        """What it is ranked by, as a loss."""
        return self.best if self.result is None else self.sign * self.result.value

    @cached_property
    def lot(self) -> int:
        """A fixed random number, by which every process draws the same sample of a large sweep."""
        return zlib.crc32(self.key.encode(errors="backslashreplace"))

    def until(self, step: float, progress: Progress = Progress.LIVE) -> "Trial":
        """The trial as it stood at an earlier step, without the forecast that was made later."""
        return replace(
            self,
            metric=self.metric.until(step),
            training_loss=None if self.training_loss is None else self.training_loss.until(step),
            progress=progress,
            final_best=None,
        )

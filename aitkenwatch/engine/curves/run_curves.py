"""Everything that the engine is told about one run. A callback can fill it in with no file and no monitor."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from aitkenwatch.engine.curves.curve import Curve
from aitkenwatch.engine.curves.direction import Direction, Mode

Role = Literal["train", "validation"]


@dataclass(frozen=True, eq=False)
class Metric:
    """One series as it was logged, and what is known of its meaning."""

    curve: Curve
    role: Role = "train"
    mode: Mode = "min"
    ceiling: float | None = None
    """The value that it cannot pass, if it rises."""

    @cached_property
    def direction(self) -> Direction:
        return Direction.of(self.curve, self.mode, self.ceiling)

    @cached_property
    def loss(self) -> Curve:
        """Its finite points, turned so that lower is better."""
        return self.direction.as_loss(self.curve.finite())

    def until(self, step: float) -> "Metric":
        return replace(self, curve=self.curve.until(step))


@dataclass(frozen=True, eq=False)
class RunCurves:
    """All the curves share the metric's step axis."""

    metric: Metric
    train: Curve | None = None
    """The training loss, where the metric is something else."""
    scores: tuple[Metric, ...] = ()
    """Validation scores."""
    history: Sequence[Curve] = ()
    """The metric's complete curves in similar runs."""
    total_steps: float | None = None
    schedule: str | None = None
    """The learning-rate schedule, where a config names it."""
    resumed_at: float | None = None
    unfinished_metric_points: int = 0
    unfinished_train_points: int = 0
    """How many of the last points come from a line that may not be complete."""
    game: str | None = None
    """`reinforcement-learning` or `GAN`, if the metric is the loss of one, which need not fall."""
    reward_name: str | None = None
    sparse_validation_name: str | None = None
    """The validation loss, if the run logs one but has too few points of it to be judged by."""
    reason_to_go_on: str | None = None
    """The caller's own veto, as a clause."""

    @property
    def training_loss(self) -> Curve | None:
        if self.metric.role == "train" and self.metric.mode == "min":
            return self.metric.curve
        return self.train

    def until(self, step: float) -> "RunCurves":
        """The run as it stood at an earlier step."""
        had_resumed = self.resumed_at is not None and self.resumed_at <= step
        return replace(
            self,
            metric=self.metric.until(step),
            train=None if self.train is None else self.train.until(step),
            scores=tuple(score.until(step) for score in self.scores),
            resumed_at=self.resumed_at if had_resumed else None,
            unfinished_metric_points=0,
            unfinished_train_points=0,
        )

    def without_unfinished_line(self) -> "RunCurves":
        curve = self.metric.curve.without_last(self.unfinished_metric_points)
        return replace(
            self,
            metric=replace(self.metric, curve=curve),
            train=None if self.train is None else self.train.without_last(self.unfinished_train_points),
            unfinished_metric_points=0,
            unfinished_train_points=0,
        )

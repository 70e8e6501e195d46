"""Everything that the engine is told about one run. A callback can fill it in with no file and no monitor."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from aitkenwatch.engine.curves.curve import MIN_POINTS, Curve
from aitkenwatch.engine.curves.direction import Direction, Mode
from aitkenwatch.engine.curves.placeholders import real_loss_points, real_score_points
from aitkenwatch.engine.curves.smoothing import Smoothed, smooth, without_fresh_spike

Role = Literal["train", "validation", "score"]
"""A training loss, a validation loss, or any other measure of how good the model is."""
Game = Literal["reinforcement-learning", "GAN"]


@dataclass(frozen=True, eq=False)
class Metric:
    """One series as it was logged, and what is known of its meaning."""

    curve: Curve
    role: Role = "train"
    mode: Mode = "min"
    ceiling: float | None = None
    """The value that it cannot pass, if it rises."""
    name: str = "loss"
    known: bool = True
    """False if its role or mode is a guess. A guess may hold a stop back, but never cause one."""
    is_mixed: bool = False
    """Whether it is not `known` because two jobs seem to have written it in turns."""
    held_out: bool = True
    """False for a score that may be measured on the training data, and so cannot speak for the run."""
    as_logged: bool = False
    """Takes placeholders for points, for a rough forecast where there are too few real ones."""
    unfinished_points: int = 0
    """How many of its last points come from a line that may not be complete."""

    @cached_property
    def measured(self) -> Curve:
        """Its points that are neither NaN nor placeholders."""
        if self.as_logged:
            return self.curve.finite()
        if self.role == "score" or self.mode == "max":
            return real_score_points(self.curve, rises=self.mode == "max")
        return real_loss_points(self.curve, validation=self.role == "validation")

    @cached_property
    def direction(self) -> Direction:
        return Direction.of(self.measured, self.mode, self.ceiling)

    @cached_property
    def loss(self) -> Curve:
        """Its measured points, turned so that lower is better."""
        return self.direction.as_loss(self.measured)

    @property
    def has_enough(self) -> bool:
        return len(self.measured) >= MIN_POINTS

    @cached_property
    def smoothed(self) -> Smoothed:
        """Only for a metric that has enough points."""
        return smooth(without_fresh_spike(self.loss))

    @property
    def is_exact(self) -> bool:
        """Whether its later half has no noise, so that its last value is its level and smoothing would only lag."""
        late = self.loss.loss[len(self.loss) // 2 :]
        return self.has_enough and bool(late[-1] < late[-2] and (late[1:] <= late[:-1]).all())

    @property
    def final(self) -> float:
        """Where it ended, if it is complete."""
        return float(self.measured.loss[-1]) if self.is_exact else self.measured.final()

    def until(self, step: float) -> "Metric":
        return replace(self, curve=self.curve.until(step), unfinished_points=0)

    def since(self, step: float) -> "Metric":
        return replace(self, curve=self.curve.since(step))

    def without_unfinished_points(self) -> "Metric":
        return replace(self, curve=self.curve.without_last(self.unfinished_points), unfinished_points=0)


@dataclass(frozen=True, eq=False)
class Control:
    """A logged series that may be something which the trainer sets, such as a loss weight or a sparsity."""

    name: str
    curve: Curve
    known: bool = True
    """Whether its name says so. Otherwise only its smoothness does."""


@dataclass(frozen=True, eq=False)
class RunCurves:
    """All the curves share the metric's step axis."""

    metric: Metric
    others: tuple[Metric, ...] = ()
    """Its other losses and validation measures. Of each role, the one that matters most comes first."""
    controls: tuple[Control, ...] = ()
    history: Sequence[Curve] = ()
    """The metric's complete curves in similar runs."""
    score_history: Sequence[Curve] = ()
    """The same for the score."""
    total_steps: float | None = None
    schedule: str | None = None
    """The learning-rate schedule, where a config names it."""
    unit: str = "step"
    """What the axis counts."""
    finished: bool = False
    resumed_at: float | None = None
    metric_was_chosen: bool = False
    """Someone who names the metric wants the run judged by it alone."""
    game: Game | None = None
    """If the run is one, its losses need not fall."""
    reason_to_go_on: str | None = None
    """The caller's own veto, as a clause."""

    @property
    def every_metric(self) -> tuple[Metric, ...]:
        return (self.metric, *self.others)

    @cached_property
    def _first_known(self) -> dict[Role, Metric]:
        return {metric.role: metric for metric in reversed(self.every_metric) if metric.known}

    @property
    def training_loss(self) -> Metric | None:
        return self._first_known.get("train")

    @property
    def validation_loss(self) -> Metric | None:
        return self._first_known.get("validation")

    @property
    def score(self) -> Metric | None:
        return self._first_known.get("score")

    @property
    def deciding_metric(self) -> Metric:
        """People keep the checkpoint with the best score, so a run that has one is judged by it."""
        score = self.score
        if score is None or self.metric_was_chosen or not (score.held_out and score.has_enough):
            return self.metric
        return score

    @property
    def measures(self) -> list[Metric]:
        """All that is measured on held-out data, or may be."""
        return [metric for metric in self.every_metric if metric.role != "train"]

    @cached_property
    def step(self) -> float:
        """The last step that any of its metrics has logged."""
        return max(float(metric.curve.step[-1]) for metric in self.every_metric if len(metric.curve))

    @property
    def share_done(self) -> float | None:
        """Of the plan, if there is one."""
        if self.total_steps is None:
            return None
        return self.step / self.total_steps if self.total_steps > 0 else 1.0

    def about(self, other: Metric) -> "RunCurves":
        """The same run, with another of its series as the metric."""
        if other is self.metric:
            return self
        rest = tuple(metric for metric in self.every_metric if metric is not other)
        history = self.score_history if other is self.score else ()
        return replace(self, metric=other, others=rest, history=history, score_history=())

    def beside(self, finished_runs: Sequence["RunCurves"]) -> "RunCurves":
        """With these runs, which have the same metric, as its history."""
        name = self.score.name if self.score else None
        scores = [run.score for run in finished_runs if run.score and run.score.name == name]
        return replace(
            self,
            history=tuple(run.metric.measured for run in finished_runs),
            score_history=tuple(score.measured for score in scores),
        )

    def with_each_metric(self, change: Callable[[Metric], Metric]) -> "RunCurves":
        return replace(self, metric=change(self.metric), others=tuple(map(change, self.others)))

    def until(self, step: float) -> "RunCurves":
        """The run as it stood at an earlier step."""
        had_resumed = self.resumed_at is not None and self.resumed_at <= step
        return replace(
            self,
            metric=self.metric.until(step),
            others=tuple(metric.until(step) for metric in self.others),
            controls=tuple(Control(it.name, it.curve.until(step), known=it.known) for it in self.controls),
            resumed_at=self.resumed_at if had_resumed else None,
            finished=False,
        )

"""What the monitor publishes. Nothing in a snapshot changes afterwards."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import NamedTuple

from aitkenwatch.engine import Forecast, RunCurves, StopPolicy, forecast_of
from aitkenwatch.logs import Problem, ProblemKind, Run, Series
from aitkenwatch.monitor.comparison import Comparison
from aitkenwatch.monitor.deadline import AtDeadline
from aitkenwatch.monitor.place import Place, Sweep
from aitkenwatch.monitor.plan import PlanChange
from aitkenwatch.stop_files import Record


class State(StrEnum):
    RUNNING = "running"
    SILENT = "silent"
    FINISHED = "finished"
    ENDED = "ended"
    CRASHED = "crashed"
    STOPPED = "stopped"

    @property
    def over(self) -> bool:
        return self in (State.FINISHED, State.ENDED, State.CRASHED, State.STOPPED)


class Stopped(NamedTuple):
    """A stop that was honoured, in the terms of the run's log."""

    time: float
    step: float | None
    verdict: str | None
    reason: str
    checkpoint: str | None
    """The one that the job wrote as it stopped, which need not be the best."""
    steps_saved: float | None
    seconds_saved: float | None
    """The part of the plan that was not run."""


@dataclass(frozen=True, eq=False, kw_only=True)
class RunStatus:
    key: str
    run: Run
    state: State
    forecast: Forecast
    policy: StopPolicy
    series: Series | None = None
    """The metric, as it was read."""
    curves: RunCurves | None = None
    """What the policy was asked about. Like `series`, None for a run with nothing to judge."""
    metric_checkpoint: str | None = None
    score_checkpoint: str | None = None
    """The saved checkpoints at which the metric and the score are best."""
    checkpoint_step: float | None = None
    """Where the one to keep was saved, on the metric's axis."""
    stage: float | None = None
    seconds_per_step: float | None = None
    grew: bool = False
    """Whether this monitor has seen the run log something new."""
    problems: tuple[Problem, ...] = ()
    place: Place | None = None
    """None for a run that has no rival."""
    was_overruled: bool = False
    """Whether it has been launched again since a verdict stopped it."""
    record: Record | None = None
    """Why a `stopped` run stopped, and what it saved."""
    baseline: Comparison | None = None
    """None also for the baseline itself."""
    deadline: AtDeadline | None = None
    plan_change: PlanChange | None = None

    @property
    def metric(self) -> str | None:
        return self.series.name if self.series else None

    @property
    def unit(self) -> str | None:
        return self.series.unit if self.series else None

    @property
    def points(self) -> int:
        return len(self.curves.metric.curve) if self.curves else 0

    @property
    def step(self) -> float | None:
        return float(self.curves.metric.curve.step[-1]) if self.curves and self.points else None

    @property
    def total_steps(self) -> float | None:
        return self.curves.total_steps if self.curves else None

    @property
    def notes(self) -> list[Problem]:
        """Its problems, for a place that shows the deadline too."""
        return [problem for problem in self.problems if problem.kind is not ProblemKind.PLAN_WILL_NOT_FIT]

    @property
    def overrides_its_plan(self) -> bool:
        """Whether the settings give another plan than one that its logs or configs state."""
        return self.plan_change is not None and self.plan_change.own_plan is not None

    @property
    def stopped(self) -> Stopped | None:
        if self.record is None or self.state is not State.STOPPED:
            return None
        # The job counts its steps in its own way, and the plan is on the log's axis.
        step = self.curves.step if self.curves and self.points else None
        saved = None if step is None or self.total_steps is None else max(self.total_steps - step, 0.0)
        return Stopped(
            time=self.record.time,
            step=self.record.step if step is None else step,
            verdict=self.record.verdict,
            reason=self.record.reason,
            checkpoint=self.record.saved,
            steps_saved=saved,
            seconds_saved=None if saved is None or not self.seconds_per_step else saved * self.seconds_per_step,
        )

    @property
    def checkpoint(self) -> str | None:
        """The one to keep."""
        return self.score_checkpoint if self.forecast.judged_by_score else self.metric_checkpoint

    @property
    def should_stop(self) -> bool:
        return self.state is State.RUNNING and self.forecast.stop

    def as_of(self, step: float) -> "RunStatus":
        """The run as it stood at an earlier step."""
        if self.curves is None or self.step is None or step >= self.step:
            return self
        curves = self.curves.until(step)
        forecast = forecast_of(self.policy.decide(curves), self.stage)
        return replace(
            self,
            state=State.RUNNING,
            curves=curves,
            forecast=forecast,
            metric_checkpoint=None,
            score_checkpoint=None,
            checkpoint_step=None,
            place=None,
            baseline=None,
            deadline=None,
            plan_change=None,
        )

    def _seconds(self, steps: float | None) -> float | None:
        if steps is None or self.seconds_per_step is None or self.state.over:
            return None
        return max(steps, 0.0) * self.seconds_per_step

    @property
    def seconds_remaining(self) -> float | None:
        return self._seconds(self.forecast.steps_remaining)

    @property
    def seconds_to_plan(self) -> float | None:
        if self.total_steps is None or self.step is None:
            return None
        return self._seconds(self.total_steps - self.step)


@dataclass(frozen=True)
class Snapshot:
    runs: Mapping[str, RunStatus] = field(default_factory=dict)
    problems: tuple[Problem, ...] = ()
    loading: tuple[int, int] | None = None
    """Files read and files found, while the first reading goes on."""
    sweeps: Mapping[str, Sweep] = field(default_factory=dict)
    """By name."""
    baseline_key: str | None = None
    """It is not among the runs if the baseline lies outside the watched paths."""

    @property
    def baseline_problem(self) -> str | None:
        """Why the baseline that was asked for was not found, as a sentence."""
        sentence = next((it.sentence for it in self.problems if it.kind is ProblemKind.NO_BASELINE), None)
        return sentence and sentence[0].upper() + sentence[1:]

    @property
    def file_problems(self) -> tuple[Problem, ...]:
        return tuple(problem for problem in self.problems if problem.kind is not ProblemKind.NO_BASELINE)

    def by_name(self) -> list[RunStatus]:
        return sorted(self.runs.values(), key=lambda status: status.run.name)

    def sweep_of(self, status: RunStatus) -> Sweep | None:
        return self.sweeps.get(status.place.sweep) if status.place else None

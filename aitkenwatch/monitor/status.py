"""What the monitor publishes. Nothing in a snapshot changes afterwards."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum

from aitkenwatch.engine import Curve, Forecast
from aitkenwatch.logs import Problem, Run
from aitkenwatch.monitor.subject import Subject


class State(StrEnum):
    RUNNING = "running"
    SILENT = "silent"
    FINISHED = "finished"
    ENDED = "ended"

    @property
    def over(self) -> bool:
        return self in (State.FINISHED, State.ENDED)


class Standing(StrEnum):
    """A run's place among those beside it. It is advice, and never a stop."""

    WINNER = "likely winner"
    CONTENDER = "too close to call"
    BEHIND = "cannot catch the leader"


@dataclass(frozen=True, eq=False)
class RunStatus:
    key: str
    run: Run
    state: State
    subject: Subject | None
    forecast: Forecast
    history: tuple[Curve, ...] = ()
    seconds_per_step: float | None = None
    grew: bool = False
    """Whether this monitor has seen the run log something new."""
    problems: tuple[str, ...] = ()

    @property
    def metric(self) -> str | None:
        return self.subject.series.name if self.subject else None

    @property
    def step(self) -> float | None:
        return float(self.subject.curve.step[-1]) if self.subject and len(self.subject.curve) else None

    @property
    def total_steps(self) -> float | None:
        return self.subject.total_steps if self.subject else None

    @property
    def should_stop(self) -> bool:
        return self.state is State.RUNNING and self.forecast.stop

    def as_of(self, step: float) -> "RunStatus":
        """The run as it stood at an earlier step."""
        if self.subject is None or self.step is None or step >= self.step:
            return self
        subject = self.subject.until(step)
        return replace(self, state=State.RUNNING, subject=subject, forecast=subject.forecast(self.history))

    def _seconds(self, steps: float | None) -> float | None:
        if steps is None or self.seconds_per_step is None or self.state.over:
            return None
        return max(steps, 0.0) * self.seconds_per_step

    @property
    def seconds_remaining(self) -> float | None:
        return self._seconds(self.forecast.steps_remaining)

    @property
    def seconds_to_plan(self) -> float | None:
        return None if self.total_steps is None or self.step is None else self._seconds(self.total_steps - self.step)


@dataclass(frozen=True)
class Snapshot:
    runs: Mapping[str, RunStatus] = field(default_factory=dict)
    problems: tuple[Problem, ...] = ()
    loading: tuple[int, int] | None = None
    """Files read and files found, while the first reading goes on."""

    def by_name(self) -> list[RunStatus]:
        return sorted(self.runs.values(), key=lambda status: status.run.name)

"""From files to snapshots, a slice of time at a time. A report and a live monitor both run this."""

import math
import os
import time
from collections.abc import Iterable
from dataclasses import dataclass, field

from aitkenwatch.engine import Curve, Forecast, Verdict
from aitkenwatch.logs import Run, Workspace
from aitkenwatch.logs.model.names import Kind
from aitkenwatch.monitor.activity import Activity, reached_plan
from aitkenwatch.monitor.history import History
from aitkenwatch.monitor.settings import Settings
from aitkenwatch.monitor.status import RunStatus, Snapshot, State
from aitkenwatch.monitor.subject import Subject, subject_of


@dataclass(eq=False)
class _Watched:
    run: Run
    subject: Subject | None = None
    finished: bool = False
    state: State = State.RUNNING
    activity: Activity = field(default_factory=Activity)


def _no_metric(run: Run, settings: Settings) -> str:
    names = ", ".join(list(run.series)[:8]) + (", ..." if len(run.series) > 8 else "")
    if settings.metric:
        return f"has no series named {settings.metric}; --metric takes one of {names}"
    return f"has no loss; name a series with --metric ({names})"


def _warnings(run: Run) -> list[str]:
    gradient, training = run.best(Kind.GRADIENT), run.training_loss
    found = []
    if gradient and len(gradient) > 1 and not any(map(math.isfinite, gradient.value[-2:])):
        found.append(f"{gradient.name} is not a number: the loss may be hiding NaN steps")
    if training and len(training) > 2 and not training.value[-3:].any():
        found.append(f"{training.name} is exactly 0, which some trainers log in place of NaN")
    return found


class Tracker:
    def __init__(self, paths: Iterable[str], settings: Settings, once: bool = False) -> None:
        self.settings = settings
        self.workspace = Workspace(paths, settings.reading, once)
        self.snapshot = Snapshot(loading=(0, 0))
        self._history = History(settings, self.workspace.roots)
        self._watched: dict[str, _Watched] = {}
        self._unforecast: set[str] = set()

    @property
    def busy(self) -> bool:
        return self.workspace.busy or self._history.busy or bool(self._unforecast)

    def assess(self, key: str, settings: Settings | None = None) -> RunStatus:
        """A run's status under the tracker's settings, or under others for a what-if."""
        watched = self._watched[key]
        run, problems = watched.run, [*watched.run.problems, *_warnings(watched.run)]
        subject, pace = watched.subject, watched.activity.seconds_per_step
        if settings is not None:
            subject = subject_of(run, settings)
            if pace and subject and watched.subject:
                pace /= run.scale(watched.subject.series, subject.series)
        if subject is None:
            problems.append(why := _no_metric(run, settings or self.settings))
            result = Forecast(Verdict.TOO_EARLY, f"It {why}.")
            return RunStatus(key, run, watched.state, None, result, (), None, watched.activity.grew, tuple(problems))
        history = self._history.beside(key, subject.series.name) if self._looks_ahead(watched, subject) else ()
        result = subject.forecast(history)
        return RunStatus(
            key, run, watched.state, subject, result, history, pace or None, watched.activity.grew, tuple(problems)
        )

    def history_for(self, status: RunStatus) -> tuple[Curve, ...]:
        """The finished runs beside a run, even if it is over itself."""
        return self._history.beside(status.key, status.metric or "")

    @staticmethod
    def _looks_ahead(watched: _Watched, subject: Subject | None) -> bool:
        return (
            subject is not None and not watched.finished and (not watched.state.over or subject.total_steps is not None)
        )

    def _settle(self, key: str, now: float) -> set[str]:
        """Bring a run's state up to date. Returns its folder if that changes the history of the runs there."""
        watched = self._watched.get(key)
        if watched is not None:
            watched.state = watched.activity.state(watched.finished, now)
        over = watched.subject if watched is not None and watched.state.over else None
        return {os.path.dirname(key)} if self._history.update(key, over) else set()

    def advance(self, seconds: float = math.inf, review_states: bool = False) -> bool:
        """Work for about this long. Says whether there is a new snapshot."""
        deadline, now, statuses = time.monotonic() + seconds, time.time(), dict(self.snapshot.runs)
        reading = self.workspace.busy
        changed = self.workspace.advance(seconds / 2) if reading else set()
        folders: set[str] = set()
        for key in changed:
            run = self.workspace.runs.get(key)
            if run is None or not run.series:
                self._watched.pop(key, None)
                self._unforecast.discard(key)
                statuses.pop(key, None)
            elif not self.workspace.is_catching_up(key):
                watched = self._watched.setdefault(key, _Watched(run))
                watched.run, watched.subject = run, subject_of(run, self.settings)
                watched.finished = reached_plan(run, watched.subject)
                watched.activity.observe(run, watched.subject, now)
                self._unforecast.add(key)
            folders |= self._settle(key, now)
        for key, watched in self._watched.items() if review_states else ():
            if watched.activity.state(watched.finished, now) is not watched.state:
                folders |= self._settle(key, now)
                self._unforecast.add(key)
        looking = [key for key in self._unforecast if self._looks_ahead(self._watched[key], self._watched[key].subject)]
        folders |= self._history.look_outside(looking, seconds / 4)
        for key, status in statuses.items() if folders else ():
            ahead = os.path.dirname(key) in folders and self._looks_ahead(self._watched[key], status.subject)
            if ahead and status.history != self._history.beside(key, status.metric or ""):
                self._unforecast.add(key)
        forecast_any = bool(self._unforecast)
        for key in sorted(self._unforecast, key=lambda key: (key in statuses, -self._watched[key].run.modified)):
            statuses[key] = self.assess(key)
            self._unforecast.discard(key)
            if time.monotonic() > deadline:
                break
        before = self.snapshot
        problems = tuple(self.workspace.problems()) if reading or review_states else before.problems
        loading = self.workspace.file_counts if before.loading and self.busy else None
        if changed or forecast_any or (problems, loading) != (before.problems, before.loading):
            self.snapshot = Snapshot(statuses, problems, loading)
        return self.snapshot is not before


def read_once(paths: list[str], settings: Settings) -> Tracker:
    tracker = Tracker(paths, settings, once=True)
    tracker.advance()
    return tracker


def snapshot_of(paths: list[str], settings: Settings) -> Snapshot:
    """Read and forecast everything once."""
    return read_once(paths, settings).snapshot

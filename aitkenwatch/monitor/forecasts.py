"""Every run's status under one set of settings. It forecasts again only the runs that have changed."""

import os
import time

from aitkenwatch.engine import Forecaster, RunCurves
from aitkenwatch.engine.stopping.policy import RUNS_AT_ONCE
from aitkenwatch.monitor.history import History
from aitkenwatch.monitor.settings import Settings
from aitkenwatch.monitor.status import RunStatus
from aitkenwatch.monitor.sweeps import Sweeps
from aitkenwatch.monitor.watched import WatchedRun

_SECONDS_FOR_A_RUN = 0.002
"""Measured: about what one of a batch costs. It keeps a batch within its slice of time."""


class Forecasts:
    """`put` and `remove` the runs that changed, then `update_history`, `forecast_until` and rank the `sweeps`."""

    def __init__(self, settings: Settings, roots: list[str], forecaster: Forecaster) -> None:
        self.settings = settings
        self.policy = settings.policy(forecaster)
        self.watched: dict[str, WatchedRun] = {}
        self.history = History(settings, roots, forecaster)
        self.sweeps = Sweeps(settings)
        self.due: set[str] = set()
        """The keys of the runs to forecast."""
        self._statuses: dict[str, RunStatus] = {}

    @property
    def busy(self) -> bool:
        return self.history.busy or bool(self.due)

    def put(self, watched: WatchedRun) -> None:
        self.watched[watched.key] = watched
        self.due.add(watched.key)

    def remove(self, key: str) -> None:
        self.watched.pop(key, None)
        self._statuses.pop(key, None)
        self.sweeps.remove(key)
        self.due.discard(key)

    def _with_history(self, watched: WatchedRun) -> RunCurves | None:
        finished_runs = self.history.beside(watched) if watched.looks_ahead else ()
        return watched.curves.beside(finished_runs) if watched.curves and finished_runs else watched.curves

    def status_of(self, watched: WatchedRun) -> RunStatus:
        return watched.status(self._with_history(watched))

    def _statuses_of(self, keys: list[str]) -> list[RunStatus]:
        curves = {key: self._with_history(self.watched[key]) for key in keys}
        judged = {key: run for key, run in curves.items() if run is not None}
        try:
            decisions = dict(zip(judged, self.policy.decide_all(list(judged.values())), strict=True))
        except Exception:
            # Each is then decided by itself, which lays the fault on the run that has it.
            decisions = {}
        return [self.watched[key].status(curves[key], decisions.get(key)) for key in keys]

    def status_under(self, key: str, settings: Settings) -> RunStatus:
        """With no place in a sweep."""
        return self.status_of(self.watched[key].under(settings, time.time()))

    def review_states(self, now: float) -> set[str]:
        """The runs whose state has changed with the passing of time alone."""
        changed = {key for key, watched in self.watched.items() if watched.review_state(now)}
        self.due |= changed
        return changed

    def _folder_of(self, key: str) -> str:
        """A run that has gone is known only by its key, which is where it was first found."""
        return os.path.dirname(self.watched[key].run.location if key in self.watched else key)

    def _teacher(self, key: str) -> WatchedRun | None:
        """A run that was pruned does not show how runs end, although with no plan its log would pass for whole."""
        watched = self.watched.get(key)
        has_a_plan = watched is not None and watched.curves is not None and watched.curves.total_steps is not None
        return None if self.sweeps.was_pruned(key) and not has_a_plan else watched

    def update_history(self, keys: set[str], seconds: float) -> None:
        """Tell the history of these runs, and forecast again those whose own history has changed."""
        folders = {self._folder_of(key) for key in keys if self.history.update(key, self._teacher(key))}
        looking_ahead = [key for key in self.due if self.watched[key].looks_ahead]
        folders |= self.history.look_outside(looking_ahead, seconds)
        if not folders:
            return
        for key, status in self._statuses.items():
            watched = self.watched[key]
            if self._folder_of(key) not in folders or not watched.looks_ahead or status.curves is None:
                continue
            if status.curves.history != status.curves.beside(self.history.beside(watched)).history:
                self.due.add(key)

    def forecast_until(self, moment: float) -> None:
        """On the monotonic clock. At least one run is forecast."""

        def new_then_freshest(key: str) -> tuple[bool, float]:
            return key in self._statuses, -self.watched[key].run.modified

        due = sorted(self.due, key=new_then_freshest)
        while due:
            affordable = (moment - time.monotonic()) / _SECONDS_FOR_A_RUN
            count = int(min(max(affordable, 1), RUNS_AT_ONCE))
            keys, due = due[:count], due[count:]
            for status in self._statuses_of(keys):
                self._statuses[status.key] = status
                self.sweeps.update(status)
                self.due.discard(status.key)
            if time.monotonic() > moment:
                return

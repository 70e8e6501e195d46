"""From files to snapshots, a slice of time at a time. A report and a live monitor both run this."""

import math
import os
import time
from collections.abc import Iterable
from dataclasses import replace

from aitkenwatch.engine import Forecaster, RunCurves
from aitkenwatch.logs import Workspace
from aitkenwatch.monitor.history import History
from aitkenwatch.monitor.settings import Settings
from aitkenwatch.monitor.status import RunStatus, Snapshot
from aitkenwatch.monitor.sweeps import Sweeps
from aitkenwatch.monitor.watched import WatchedRun

_READING_SHARE = 0.5
_HISTORY_SHARE = 0.25
"""Of a slice of time. Forecasting gets the rest, and always at least one run."""


class Tracker:
    def __init__(self, paths: Iterable[str], settings: Settings, once: bool = False) -> None:
        self.settings = settings
        self.workspace = Workspace(paths, settings.reading, once)
        self.snapshot = Snapshot(loading=(0, 0))
        self._forecaster = settings.forecaster or Forecaster()
        self._history = History(settings, self.workspace.roots, self._forecaster)
        self.sweeps = Sweeps(settings)
        self._watched: dict[str, WatchedRun] = {}
        self._statuses: dict[str, RunStatus] = {}
        self._unforecast: set[str] = set()

    @property
    def busy(self) -> bool:
        return self.workspace.busy or self._history.busy or bool(self._unforecast)

    def _status_of(self, watched: WatchedRun) -> RunStatus:
        return watched.status(self._history.beside(watched) if watched.looks_ahead else ())

    def what_if(self, key: str, settings: Settings) -> RunStatus:
        """A run's status under other settings than the tracker's."""
        supposed = self._status_of(self._watched[key].under(settings, time.time()))
        return replace(supposed, place=self.snapshot.runs[key].place)

    def history_for(self, key: str) -> list[RunCurves]:
        """The finished runs beside a run, even if it is over itself."""
        return self._history.beside(self._watched[key])

    def _take_in(self, key: str, now: float) -> None:
        run = self.workspace.runs.get(key)
        if run is None or not run.series:
            self._watched.pop(key, None)
            self._statuses.pop(key, None)
            self.sweeps.remove(key)
            self._unforecast.discard(key)
        elif not self.workspace.is_catching_up(key):
            if key not in self._watched:
                self._watched[key] = WatchedRun(key, run, self.settings, self._forecaster)
            self._watched[key].update(run, now)
            self._unforecast.add(key)

    def _review_states(self, now: float) -> set[str]:
        """The runs whose state has changed with the passing of time alone."""
        changed = {key for key, watched in self._watched.items() if watched.review_state(now)}
        self._unforecast |= changed
        return changed

    def _folder_of(self, key: str) -> str:
        """A run that has gone is known only by its key, which is where it was first found."""
        return os.path.dirname(self._watched[key].run.location if key in self._watched else key)

    def _teacher(self, key: str) -> WatchedRun | None:
        """A run that was pruned does not show how runs end, although with no plan its log would pass for whole."""
        return None if self.sweeps.was_pruned(key) else self._watched.get(key)

    def _update_history(self, keys: set[str], seconds: float) -> None:
        """Tell the history of these runs, and forecast again those whose own history has changed."""
        folders = {self._folder_of(key) for key in keys if self._history.update(key, self._teacher(key))}
        looking_ahead = [key for key in self._unforecast if self._watched[key].looks_ahead]
        folders |= self._history.look_outside(looking_ahead, seconds)
        if not folders:
            return
        for key, status in self._statuses.items():
            watched = self._watched[key]
            if self._folder_of(key) not in folders or not watched.looks_ahead or status.curves is None:
                continue
            if status.curves.history != status.curves.beside(self._history.beside(watched)).history:
                self._unforecast.add(key)

    def _forecast_until(self, deadline: float) -> None:
        def new_then_freshest(key: str) -> tuple[bool, float]:
            return key in self._statuses, -self._watched[key].run.modified

        for key in sorted(self._unforecast, key=new_then_freshest):
            self._statuses[key] = self._status_of(self._watched[key])
            self.sweeps.update(self._statuses[key])
            self._unforecast.discard(key)
            if time.monotonic() > deadline:
                return

    def advance(self, seconds: float = math.inf, review_states: bool = False, rank: bool = True) -> bool:
        """Work for about this long. Says whether there is a new snapshot. Without `rank`, sweeps wait their turn."""
        deadline = time.monotonic() + seconds
        now = time.time()
        reading = self.workspace.busy
        changed = self.workspace.advance(_READING_SHARE * seconds) if reading else set()
        for key in changed:
            self._take_in(key, now)
        if review_states:
            changed |= self._review_states(now)
        self._update_history(changed, _HISTORY_SHARE * seconds)
        runs_changed = bool(changed or self._unforecast)
        self._forecast_until(deadline)
        # A sweep that is half read would be judged without some of its runs.
        if rank and not self.busy:
            runs_changed |= self.sweeps.rank()

        before = self.snapshot
        problems = tuple(self.workspace.problems()) if reading or review_states else before.problems
        loading = self.workspace.file_counts if before.loading and self.busy else None
        if runs_changed or (problems, loading) != (before.problems, before.loading):
            self.snapshot = Snapshot(
                runs=dict(self.sweeps.statuses), problems=problems, loading=loading, sweeps=self.sweeps.by_name
            )
        return self.snapshot is not before


def read_once(paths: list[str], settings: Settings) -> Tracker:
    tracker = Tracker(paths, settings, once=True)
    tracker.advance()
    return tracker


def snapshot_of(paths: list[str], settings: Settings) -> Snapshot:
    """Read and forecast everything once."""
    return read_once(paths, settings).snapshot

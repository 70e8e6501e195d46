"""From files to snapshots, a slice of time at a time. A report and a live monitor both run this."""

import math
import time
from collections.abc import Iterable
from functools import partial

from aitkenwatch.engine import Forecaster, RunCurves
from aitkenwatch.logs import Workspace
from aitkenwatch.monitor.answers import Answers
from aitkenwatch.monitor.forecasts import Forecasts
from aitkenwatch.monitor.settings import Settings
from aitkenwatch.monitor.status import RunStatus, Snapshot
from aitkenwatch.monitor.watched import WatchedRun
from aitkenwatch.monitor.what_ifs import WhatIfs

_READING_SHARE = 0.5
_HISTORY_SHARE = 0.25
"""Of a slice of time. Forecasting gets the rest, and always at least one run."""


class Tracker:
    def __init__(self, paths: Iterable[str], settings: Settings, once: bool = False) -> None:
        self.settings = settings
        self.workspace = Workspace(paths, settings.reading, once)
        self.snapshot = Snapshot(loading=(0, 0))
        self._forecaster = settings.forecaster or Forecaster()
        self.forecasts = Forecasts(settings, self.workspace.roots, self._forecaster)
        self.sweeps = self.forecasts.sweeps
        open_tracker = partial(Tracker, once=once)
        self._answers = Answers(settings, self.forecasts, open_tracker)
        self._what_ifs = WhatIfs(self.forecasts, self.workspace.roots, self._forecaster, open_tracker)

    @property
    def _is_forecasting(self) -> bool:
        return self.workspace.busy or self.forecasts.busy

    @property
    def busy(self) -> bool:
        return self._is_forecasting or self._answers.busy

    def supposing(self, settings: Settings) -> Snapshot:
        """All the runs under other settings, for display. Only what has changed since the last call is worked out."""
        return self._what_ifs.of_all(self.snapshot, settings)

    def what_if(self, key: str, settings: Settings) -> RunStatus:
        """One run under other settings, for display."""
        return self._what_ifs.of_one(key, settings, self._answers)

    def history_for(self, key: str) -> list[RunCurves]:
        """The finished runs beside a run, even if it is over itself."""
        return self.forecasts.history.beside(self.forecasts.watched[key])

    def _take_in(self, key: str, now: float) -> None:
        run = self.workspace.runs.get(key)
        if run is None or not run.series:
            self.forecasts.remove(key)
        elif not self.workspace.is_catching_up(key):
            watched = self.forecasts.watched.get(key) or WatchedRun(key, run, self.settings, self._forecaster)
            watched.update(run, now)
            self.forecasts.put(watched)

    def advance(self, seconds: float = math.inf, review_states: bool = False, rank: bool = True) -> bool:
        """Work for about this long. Says whether there is a new snapshot. Without `rank`, sweeps wait their turn."""
        slice_ends = time.monotonic() + seconds
        now = time.time()
        before, reading = self.snapshot, self.workspace.busy
        changed = self.workspace.advance(_READING_SHARE * seconds) if reading else set()
        for key in changed:
            self._take_in(key, now)
        if review_states:
            changed |= self.forecasts.review_states(now)
            self._what_ifs.poll_is_due = True
        self.forecasts.update_history(changed, _HISTORY_SHARE * seconds)
        runs_changed = bool(changed or self.forecasts.due)
        self.forecasts.forecast_until(slice_ends)
        # A sweep that is half read would be judged without some of its runs, and a baseline might not be found.
        if (rank and not self._is_forecasting) or self.sweeps.names_a_lost_run:
            runs_changed |= self.sweeps.rank()
        if not (before.loading and self._is_forecasting):
            runs_changed |= self._answers.find_baseline(_READING_SHARE * seconds, poll=review_states)

        problems = tuple(self.workspace.problems()) if reading or review_states else before.file_problems
        loading = self.workspace.file_counts if before.loading and self.busy else None
        if loading and self.settings.baseline is not None:
            # A run is announced once, and so not before it can be compared.
            self.snapshot = Snapshot(problems=problems, loading=loading)
        elif runs_changed or (problems, loading) != (before.file_problems, before.loading):
            runs, sweeps = dict(self.sweeps.statuses), self.sweeps.by_name
            self.snapshot = self._answers.added_to(
                Snapshot(runs=runs, problems=problems, loading=loading, sweeps=sweeps)
            )
        return self.snapshot is not before


def read_once(paths: list[str], settings: Settings) -> Tracker:
    tracker = Tracker(paths, settings, once=True)
    tracker.advance()
    return tracker


def snapshot_of(paths: list[str], settings: Settings) -> Snapshot:
    """Read and forecast everything once."""
    return read_once(paths, settings).snapshot

"""Chooses the finished runs that may sharpen a live run's forecast."""

import os
import time
from bisect import bisect_left
from collections.abc import Iterable
from typing import NamedTuple

from aitkenwatch.engine import Forecaster, RunCurves
from aitkenwatch.logs import Workspace
from aitkenwatch.monitor.neighbours import workspace_beside
from aitkenwatch.monitor.settings import Settings
from aitkenwatch.monitor.watched import COMPLETE, WatchedRun

MOST_RUNS = 8
"""Each costs a forecast, and more add little."""
_OUTSIDE_POLL_SECONDS = 60.0


class _Family(NamedTuple):
    """Runs that may learn from each other."""

    folder: str
    metric: str


def _ran_to_its_end(run: RunCurves, ends: list[float], plan: float | None) -> bool:
    """With no plan of its own, it must be as long as our plan or, with none, as another run or the longest."""
    if run.total_steps is not None or run.step >= COMPLETE * (plan or max(ends)):
        return True
    return plan is None and ends.count(run.step) > 1


def _family_of(watched: WatchedRun) -> _Family:
    return _Family(os.path.dirname(watched.run.location), watched.series.name if watched.series else "")


def _nearest(names: list[str], name: str, count: int) -> list[str]:
    """Of sorted names, those around this one: a sweep's similar runs have similar names."""
    start = bisect_left(names, name) - count // 2
    start = max(min(start, len(names) - count), 0)
    return names[start : start + count]


class History:
    """The runs that are over, by folder and metric. Those beside a watched path are read too."""

    def __init__(self, settings: Settings, roots: list[str], forecaster: Forecaster) -> None:
        self._settings = settings
        self._roots = set(roots)
        self._forecaster = forecaster
        self._members: dict[str, tuple[_Family, RunCurves]] = {}
        self._sorted_keys: dict[_Family, list[str]] = {}
        self._outside: dict[str, Workspace] = {}
        self._next_poll = 0.0

    def update(self, key: str, watched: WatchedRun | None) -> bool:
        """Take note of a run or, with None, of its absence. Says whether the history changed."""
        before = None
        if key in self._members:
            family, before = self._members.pop(key)
            self._sorted_keys[family].remove(key)
        curves = watched.finished_curves if watched else None
        if watched and curves is not None:
            family = _family_of(watched)
            self._members[key] = family, curves
            keys = self._sorted_keys.setdefault(family, [])
            keys.insert(bisect_left(keys, key), key)
        return curves is not before

    def beside(self, watched: WatchedRun) -> list[RunCurves]:
        keys = self._sorted_keys.get(_family_of(watched), [])
        near = _nearest(keys, watched.key, MOST_RUNS + (watched.key in self._members))
        runs = [self._members[key][1] for key in near if key != watched.key][:MOST_RUNS]
        ends = [run.step for run in runs]
        plan = watched.curves.total_steps if watched.curves else None
        return [run for run in runs if _ran_to_its_end(run, ends, plan)]

    @property
    def busy(self) -> bool:
        return any(workspace.busy for workspace in self._outside.values())

    def _outside_run(self, folder: str, key: str, now: float) -> WatchedRun | None:
        workspace = self._outside[folder]
        run = workspace.runs.get(key)
        if run is None or os.path.dirname(key) != folder or workspace.is_catching_up(key):
            return None
        watched = WatchedRun(key, run, self._settings, self._forecaster)
        watched.update(run, now)
        return watched

    def look_outside(self, keys: Iterable[str], seconds: float) -> set[str]:
        """Read beside those of these runs that are watched paths themselves. Returns the folders that changed."""
        for root in self._roots.intersection(keys):
            if os.path.dirname(root) not in self._outside:
                self._outside[os.path.dirname(root)] = workspace_beside(root, self._roots, self._settings.reading)
        now = time.time()
        polling = now > self._next_poll
        if polling:
            self._next_poll = now + _OUTSIDE_POLL_SECONDS
        changed = set()
        for folder, workspace in self._outside.items():
            if polling and not workspace.busy:
                workspace.check()
            due = workspace.advance(seconds) if workspace.busy else set()
            if polling:
                # A run that was live may have ended since, with no change to its files.
                due |= workspace.runs.keys() - self._members.keys()
            for key in due:
                if self.update(key, self._outside_run(folder, key, now)):
                    changed.add(folder)
        return changed

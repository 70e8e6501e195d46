"""Chooses the finished runs that may sharpen a live run's forecast."""

import os
import time
from bisect import bisect_left
from collections.abc import Iterable

from aitkenwatch.engine import Curve
from aitkenwatch.logs import Workspace
from aitkenwatch.monitor.activity import Activity, reached_plan
from aitkenwatch.monitor.neighbours import workspace_beside
from aitkenwatch.monitor.settings import Settings
from aitkenwatch.monitor.subject import Subject, subject_of

MOST_RUNS = 8
_OUTSIDE_SECONDS = 60.0


def _nearest(names: list[str], name: str, count: int) -> list[str]:
    """Of sorted names, those around this one: a sweep's similar runs have similar names."""
    start = min(max(bisect_left(names, name) - count // 2, 0), max(len(names) - count, 0))
    return names[start : start + count]


class History:
    """The runs that are over, by folder and metric. Those beside a watched path are read too."""

    def __init__(self, settings: Settings, roots: list[str]) -> None:
        self._settings, self._roots = settings, set(roots)
        self._subjects: dict[str, Subject] = {}
        self._shelves: dict[tuple[str, str], list[str]] = {}
        self._outside: dict[str, Workspace] = {}
        self._next_look = 0.0

    def update(self, key: str, subject: Subject | None) -> bool:
        """Note a run that is over or, with None, one that is not. Says whether anything changed."""
        before = self._subjects.pop(key, None)
        if before is not None:
            self._shelves[os.path.dirname(key), before.series.name].remove(key)
        if subject is not None:
            self._subjects[key] = subject
            shelf = self._shelves.setdefault((os.path.dirname(key), subject.series.name), [])
            shelf.insert(bisect_left(shelf, key), key)
        return before is not subject

    def beside(self, key: str, metric: str) -> tuple[Curve, ...]:
        shelf = self._shelves.get((os.path.dirname(key), metric), [])
        near = [other for other in _nearest(shelf, key, MOST_RUNS + (key in self._subjects)) if other != key]
        return tuple(self._subjects[other].curve for other in near[:MOST_RUNS])

    @property
    def busy(self) -> bool:
        return any(workspace.busy for workspace in self._outside.values())

    def look_outside(self, keys: Iterable[str], seconds: float) -> set[str]:
        """Read beside those of these runs that are watched paths themselves. Returns the folders that changed."""
        for root in self._roots.intersection(keys):
            if os.path.dirname(root) not in self._outside:
                self._outside[os.path.dirname(root)] = workspace_beside(root, self._roots, self._settings.reading)
        changed, now = set(), time.time()
        again = now > self._next_look
        self._next_look = now + _OUTSIDE_SECONDS if again else self._next_look
        for parent, workspace in self._outside.items():
            if again and not workspace.busy:
                workspace.check()
            keys = workspace.advance(seconds) if workspace.busy else set()
            for key in keys | (workspace.runs.keys() - self._subjects.keys() if again else set()):
                run, subject = workspace.runs.get(key), None
                if run and os.path.dirname(key) == parent and not workspace.is_catching_up(key):
                    activity, subject = Activity(), subject_of(run, self._settings)
                    activity.observe(run, subject, now)
                    subject = subject if activity.state(reached_plan(run, subject), now).over else None
                if self.update(key, subject):
                    changed.add(parent)
        return changed

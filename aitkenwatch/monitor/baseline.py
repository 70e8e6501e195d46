"""Finds the run that `--baseline` means, among the watched runs or outside them, and holds the others against it."""

import os
from collections.abc import Callable, Collection
from dataclasses import replace
from pathlib import Path

from aitkenwatch.logs.model.problems import short_list
from aitkenwatch.monitor.comparison import Comparison, Side, compare
from aitkenwatch.monitor.status import RunStatus


class NoBaseline(Exception):
    """The message is a clause that says why."""


def on_disk(path: str) -> str:
    """The file that a run such as `study.db/trial-3` is in, or else the path itself."""
    return next((str(parent) for parent in Path(path).parents if os.path.isfile(parent)), path)


def _ambiguous(asked: str, paths: Collection[str]) -> NoBaseline:
    return NoBaseline(f"{asked} is ambiguous: give the path of one of {short_list(sorted(paths))}")


def _at_path(asked: str, statuses: Collection[RunStatus]) -> RunStatus | None:
    location = os.path.abspath(asked)
    return next((it for it in statuses if location in (it.key, it.run.location)), None)


def _among_watched(asked: str, statuses: Collection[RunStatus]) -> RunStatus | None:
    """By its path, its name or the end of its name. None leaves it to be looked for on the disk."""
    at_path = _at_path(asked, statuses)
    if at_path is not None and (os.path.isabs(asked) or asked.startswith(os.curdir)):
        return at_path
    name = asked.rstrip("/")
    named = [it for it in statuses if it.run.name == name]
    if not named and at_path is None:
        named = [it for it in statuses if it.run.name.endswith(f"/{name}")]
    meant = {it.key: it for it in (*named, at_path) if it is not None}
    if len(meant) > 1:
        raise _ambiguous(asked, [_as_a_path(it.run.path) for it in meant.values()])
    return next(iter(meant.values()), None)


def _as_a_path(path: str) -> str:
    """In a form that cannot be taken for a name."""
    return path if os.path.isabs(path) or path.startswith(os.curdir) else os.path.join(os.curdir, path)


def _as_watched(status: RunStatus, watched: Collection[RunStatus]) -> RunStatus:
    """A log file, a link or a folder around a single run may be another way to name one that is watched already."""
    real = os.path.realpath(status.run.location)
    # A log that has its folder to itself is known by that folder.
    for location in (real, os.path.dirname(real)) if os.path.isfile(real) else (real,):
        for other in watched:
            is_a_namesake = os.path.basename(other.run.location) == os.path.basename(location)
            may_hold_it = location == real or not other.run.shares_folder
            if is_a_namesake and may_hold_it and os.path.realpath(other.run.location) == location:
                return other
    return status


def baseline_among(asked: str, watched: Collection[RunStatus], outside: list[RunStatus]) -> RunStatus:
    """`outside` are the runs that were read from `asked` as a path, if it is one."""
    if on_disk(asked) != asked or (len(outside) > 1 and _at_path(asked, outside)):
        outside = [it for it in outside if it is _at_path(asked, outside)]
    meant = {_as_watched(outside[0], watched)} if len(outside) == 1 else set(outside)
    if (named := _among_watched(asked, watched)) is not None:
        meant.add(named)
    if len(meant) > 1:
        raise _ambiguous(asked, [_as_a_path(it.run.path) for it in meant])
    if meant:
        return meant.pop()
    if os.path.exists(on_disk(asked)):
        raise NoBaseline(f"{asked} holds no training log")
    names = short_list(sorted(it.run.name for it in watched))
    raise NoBaseline(f"{asked} is neither a path nor the name of a run" + (f" ({names})" if names else ""))


def is_a_watched_path(asked: str, watched: Collection[RunStatus]) -> bool:
    return _at_path(asked, watched) is not None


def _side(status: RunStatus) -> Side | None:
    return None if status.curves is None else Side(status.curves.metric, status.forecast, status.state.over)


class Baseline:
    """The baseline at one moment."""

    def __init__(self, status: RunStatus, about: Callable[[str], RunStatus]) -> None:
        """`about` gives its status with another of its series as the metric."""
        self.status = status
        self._about = about
        self._by_metric = {status.metric: status}

    def _compared(self, status: RunStatus, ours: Side) -> Comparison:
        name, metric = self.status.run.name, ours.metric.name
        if metric not in self._by_metric and metric in self.status.run.series:
            self._by_metric[metric] = self._about(metric)
        other = self._by_metric.get(metric)
        theirs = _side(other) if other else None
        if other is None or theirs is None:
            return Comparison(name=name, problem=f"the baseline does not log {metric}")
        if other.unit != status.unit:
            return Comparison(name=name, problem=f"this run counts {status.unit}s, and the baseline {other.unit}s")
        if theirs.metric.mode != ours.metric.mode:
            problem = f"{metric} is taken to rise in one and to fall in the other (--metric with --mode settles it)"
            return Comparison(name=name, problem=problem)
        return compare(name, ours, theirs)

    def beside(self, status: RunStatus) -> RunStatus:
        """The status with its comparison. The baseline has none with itself."""
        ours = _side(status)
        if ours is None or status.key == self.status.key:
            return status
        return replace(status, baseline=self._compared(status, ours))

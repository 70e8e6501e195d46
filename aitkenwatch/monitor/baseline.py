"""Finds the run that `--baseline` means, among the watched runs or outside them, and holds the others against it."""

import os
from collections.abc import Callable, Collection, Hashable
from dataclasses import replace
from pathlib import Path

from aitkenwatch.engine import Metric, SeriesForecast, Verdict
from aitkenwatch.logs import Run, Series
from aitkenwatch.logs.model.names import without_role, words
from aitkenwatch.logs.model.problems import short_list
from aitkenwatch.monitor.comparison import Comparison, Side, compare
from aitkenwatch.monitor.status import RunStatus

_TEST_SET = frozenset(("test", "testing", "tst", "tel"))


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


def _side(status: RunStatus, metric: Metric, forecast: SeriesForecast) -> Side:
    has_failed = status.forecast.verdict is Verdict.DIVERGED and status.forecast.final is None
    return Side(metric, forecast, is_over=status.state.over, has_failed=has_failed)


def _metric_side(status: RunStatus) -> Side | None:
    return None if status.curves is None else _side(status, status.curves.metric, status.forecast)


def _score_side(status: RunStatus) -> Side | None:
    """None where the user chose the metric, or the score cannot speak for the run."""
    curves, forecast = status.curves, status.forecast.score
    if curves is None or curves.score is None or forecast is None or curves.score is curves.metric:
        return None
    return _side(status, curves.score, forecast) if curves.score.held_out and not curves.metric_was_chosen else None


def _what_it_measures(series: Series) -> Hashable:
    """Alike for `val_loss`, `val/loss` and `eval_loss`. A test set has the role of validation, but is other data."""
    return series.role, without_role(series.name), _TEST_SET.isdisjoint(words(series.name))


def _counterpart(ours: Series, theirs: Run) -> str | None:
    """Their series of the same name or else the only one that spells it another way."""
    if ours.name in theirs.series:
        return ours.name
    alike = [it.name for it in theirs.series.values() if _what_it_measures(it) == _what_it_measures(ours)]
    return alike[0] if len(alike) == 1 else None


class Baseline:
    """The baseline at one moment."""

    def __init__(self, status: RunStatus, about: Callable[[str], RunStatus]) -> None:
        """`about` gives its status with another of its series as the metric."""
        self.status = status
        self._about = about
        self._by_metric = {status.metric: status}

    def _about_counterpart(self, ours: Series) -> RunStatus | None:
        metric = _counterpart(ours, self.status.run)
        if metric is not None and metric not in self._by_metric:
            self._by_metric[metric] = self._about(metric)
        return None if metric is None else self._by_metric[metric]

    def _compared(self, status: RunStatus, ours: Side) -> Comparison:
        name, metric = self.status.run.name, ours.metric.name
        other = self._about_counterpart(status.run.series[metric])
        theirs = _metric_side(other) if other else None
        if other is None or theirs is None:
            return Comparison(name=name, problem=f"the baseline does not log {metric}")
        if other.unit != status.unit:
            return Comparison(name=name, problem=f"this run counts {status.unit}s, and the baseline {other.unit}s")
        if theirs.metric.mode != ours.metric.mode:
            problem = f"{metric} is taken to rise in one and to fall in the other (--metric with --mode settles it)"
            return Comparison(name=name, problem=problem)
        return compare(name, ours, theirs)

    def _scores_compared(self, status: RunStatus) -> Comparison | None:
        ours, theirs = _score_side(status), _score_side(self.status)
        if ours is None or theirs is None or status.unit != self.status.unit or ours.metric.mode != theirs.metric.mode:
            return None
        if _counterpart(status.run.series[ours.metric.name], self.status.run) != theirs.metric.name:
            return None
        comparison = compare(self.status.run.name, ours, theirs)
        return None if comparison.lead is None else comparison

    def beside(self, status: RunStatus) -> RunStatus:
        """The status with its comparison. The baseline has none with itself."""
        ours = _metric_side(status)
        if ours is None or status.key == self.status.key:
            return status
        comparison = replace(self._compared(status, ours), score=self._scores_compared(status))
        return replace(status, baseline=comparison)

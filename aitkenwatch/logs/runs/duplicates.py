"""Finds the runs that are logged in more than one format."""

import os
from collections import defaultdict

import numpy as np

from aitkenwatch.logs.formats import TEXT, trust_rank
from aitkenwatch.logs.model.names import Kind, meaning_of
from aitkenwatch.logs.model.points import Floats
from aitkenwatch.logs.runs.layout import Layout, Location, RunLog

Duplicates = dict[Location, Location]
"""For each location that repeats another's run, that other location."""

COMPARED_POINTS = 12
"""Tuned: neighbours whose losses agree for this many points are one run."""
_COMPARED_LOSSES = 6
"""Tuned: the main loss is among a log's first few, and a log may have hundreds."""
_NEAR_LEVELS = 4
"""Tuned: as deep as `lightning_logs/version_0/...` lies below the folder that a job was launched in."""
_MOST_PAIRS = 200
"""Tuned: a folder with more pairs of logs than this holds a sweep, and comparing them all would take too long."""
_RELATIVE_MARGIN = 1e-3
"""Derived: a console may print four significant digits."""
_ABSOLUTE_MARGIN = 6e-5
"""Derived: just over the rounding of a console's four decimals."""


def _losses(run_logs: list[RunLog]) -> list[Floats]:
    losses = []
    for run_log in run_logs:
        for (name, _), series in run_log.log.series.items():
            if series.count > 1 and meaning_of(name).kind is Kind.LOSS:
                losses.append(series.points().value)
                if len(losses) == _COMPARED_LOSSES:
                    return losses
    return losses


def _start_alike(ours: Floats, theirs: Floats, most: int | None) -> bool:
    if ours[0] == ours[1]:
        # A constant is no evidence.
        return False
    count = min(len(ours[:most]), len(theirs))
    return np.allclose(ours[:count], theirs[:count], rtol=_RELATIVE_MARGIN, atol=_ABSOLUTE_MARGIN, equal_nan=True)


def same_numbers(one: list[RunLog], other: list[RunLog], most: int | None = COMPARED_POINTS) -> bool:
    """Whether two logs hold the same loss, whatever they call it and however they count steps."""
    theirs = _losses(other)
    return any(_start_alike(ours, loss, most) for ours in _losses(one) for loss in theirs)


def _trust(location: Location) -> int:
    return trust_rank(location.format)


def _one_of_each_format(locations: list[Location]) -> bool:
    return len({location.format for location in locations}) == len(locations)


def _obviously_one(location: Location, other: Location, in_folder: list[Location]) -> bool:
    """Whether two logs are the only ones of their formats in a folder, and neither names a run of its own."""
    plainly_named = all(it.is_generic and it.format is not TEXT for it in (location, other))
    return plainly_named and other in in_folder and _one_of_each_format(in_folder)


class _Neighbours:
    """Pairs each location with those in its folder or a little below it."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._duplicates: Duplicates = {}
        self._paired: set[Location] = set()
        self._within: defaultdict[str, list[Location]] = defaultdict(list)
        self._near: defaultdict[str, list[Location]] = defaultdict(list)
        for location in layout:
            folder = location.folder
            self._within[folder].append(location)
            for _ in range(_NEAR_LEVELS):
                self._near[folder].append(location)
                folder = os.path.dirname(folder)

    def duplicates(self) -> Duplicates:
        for folder, locations in self._within.items():
            if len(locations) * len(self._near[folder]) > _MOST_PAIRS:
                continue
            for location in sorted(locations, key=_trust):
                if location in self._duplicates:
                    continue
                if location.format is TEXT:
                    self._follow(location)
                else:
                    self._lead(location)
        return self._duplicates

    def _match(self, location: Location, other: Location) -> bool:
        if _obviously_one(location, other, self._within[location.folder]):
            return True
        return same_numbers(self._layout[location], self._layout[other])

    def _follow(self, console: Location) -> None:
        """Console output lands wherever the job was launched, so it follows a run and never leads one."""
        for other in self._near[console.folder]:
            if other.format is not TEXT and self._match(console, other):
                self._duplicates[console] = other
                self._paired |= {console, other}
                return

    def _lead(self, leader: Location) -> None:
        formats = {leader.format}
        for other in self._near[leader.folder]:
            if other.format not in formats and other not in self._paired and self._match(leader, other):
                self._duplicates[other] = leader
                self._paired |= {leader, other}
                formats.add(other.format)


def _by_first_values(layout: Layout) -> list[list[Location]]:
    """The sets of locations that have a loss with the same first two values, in single precision."""
    alike: defaultdict[bytes, list[Location]] = defaultdict(list)
    with np.errstate(over="ignore"):
        for location, run_logs in layout.items():
            openings = [loss[:2].astype(np.float32).tobytes() for loss in _losses(run_logs)]
            for opening in dict.fromkeys(openings):
                alike[opening].append(location)
    return list(alike.values())


def _among_strangers(layout: Layout) -> Duplicates:
    """Pair locations anywhere, such as `runs/a` and `wandb/run-1`, that alone in their formats hold the same loss."""
    duplicates: Duplicates = {}
    for candidates in _by_first_values(layout):
        leader, *others = sorted(candidates, key=_trust)
        if leader in duplicates or not _one_of_each_format(candidates):
            continue
        for other in others:
            if other not in duplicates and same_numbers(layout[leader], layout[other], most=None):
                duplicates[other] = leader
    return duplicates


def duplicates_in(layout: Layout) -> Duplicates:
    if len({location.format for location in layout}) < 2:
        return {}
    neighbours = _Neighbours(layout).duplicates()
    rest = {location: run_logs for location, run_logs in layout.items() if location not in neighbours}
    return neighbours | _among_strangers(rest)

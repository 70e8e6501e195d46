"""Finds the logs that are copies of one job. A wrong match could stop the wrong job, so any doubt gives none."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import combinations, pairwise
from typing import NamedTuple

from aitkenwatch.logs.formats import TEXT, Holds, trust_rank
from aitkenwatch.logs.formats.file_names import is_job_output, job_name
from aitkenwatch.logs.model.sources import Link
from aitkenwatch.logs.runs.comparisons import Comparisons
from aitkenwatch.logs.runs.locations import Layout, Location

_Pair = tuple[Location, Location]

_NEAR_LEVELS = 4
"""Tuned: as deep as `lightning_logs/version_0/...` lies below the folder that a job was launched in."""
_MOST_PAIRS = 200
"""Tuned: a folder with more pairs of logs than this holds a sweep, and comparing them all would take too long."""
_BESIDE, _BELOW, _APART = range(3)


class Copy(NamedTuple):
    location: Location
    link: Link


def _is_below(lower: Location, upper: Location) -> bool:
    is_inside = lower.folder.startswith(os.path.join(upper.folder, ""))
    return is_inside and lower.folder.count("/", len(upper.folder)) < _NEAR_LEVELS


def _distance(one: Location, other: Location) -> int:
    if one.folder == other.folder:
        return _BESIDE
    return _BELOW if _is_below(one, other) or _is_below(other, one) else _APART


def _components(pairs: Iterable[_Pair]) -> list[list[Location]]:
    members: dict[Location, list[Location]] = {}
    for one, other in pairs:
        ours, theirs = members.setdefault(one, [one]), members.setdefault(other, [other])
        if ours is not theirs:
            ours += theirs
            members.update(dict.fromkeys(theirs, ours))
    return [component for location, component in members.items() if location == component[0]]


class _Jobs:
    """Starts with a job for each location, and joins them: first by name, then by numbers, the nearest first."""

    def __init__(self, layout: Layout, comparisons: Comparisons) -> None:
        self._layout = layout
        self._comparisons = comparisons
        self._within: defaultdict[str, list[Location]] = defaultdict(list)
        for location in layout:
            self._within[location.folder].append(location)
        self._outputs = {it for it, logs in layout.items() if it.format is TEXT and is_job_output(logs[0].file.name)}
        self._job_of = {location: [location] for location in layout}
        self._links: dict[Location, Link] = {}

    def copies(self) -> dict[Location, list[Copy]]:
        for component in _components(self._named_alike()):
            self._join(component, Link.NAME)
        matches = self._matches()
        for distance in (_BESIDE, _BELOW, _APART):
            near = (pair for pair in matches if _distance(*pair) <= distance)
            for component in _components((self._job_of[one][0], self._job_of[other][0]) for one, other in near):
                if len(component) > 1 and not self._is_ambiguous(component):
                    self._join(component, Link.NUMBERS)
        found = {}
        for location, job in self._job_of.items():
            if location == job[0]:
                leader, *others = job
                found[leader] = [Copy(other, self._links[other]) for other in others]
        return found

    def _join(self, locations: list[Location], link: Link) -> None:
        job = [member for location in locations for member in self._job_of[location]]

        def precedence(location: Location) -> tuple[object, ...]:
            # Console output lands wherever the job was launched, so it follows a run and never leads one.
            is_inner = any(other.format is not TEXT and _is_below(location, other) for other in job)
            is_text = location.format is TEXT
            return is_text, location in self._outputs, is_inner, trust_rank(location.format), location[:2]

        job = sorted(job, key=precedence)
        self._job_of.update(dict.fromkeys(job, job))
        for location in job[1:]:
            self._links.setdefault(location, link)

    def _named_alike(self) -> Iterator[_Pair]:
        """`a.log` and `a.log.json`; or plain names like `metrics.csv`, each alone in its format."""
        for locations in self._within.values():
            if len(locations) == 1 or self._layout[locations[0]][0].log.label:
                continue
            by_name = defaultdict(list)
            for location in locations:
                if location.stem:
                    by_name[job_name(self._layout[location][0].file.name)].append(location)
            for namesakes in by_name.values():
                yield from pairwise(namesakes)
            structured = [location for location in locations if location.format is not TEXT]
            if len({location.format for location in structured}) == len(structured):
                yield from pairwise(location for location in structured if location.is_generic)

    def _are_rivals(self, one: Location, other: Location) -> bool:
        """Whether two logs that hold the same numbers are two jobs with one seed, and not one that writes both."""
        if one.format is not other.format:
            return False
        if (one in self._outputs) != (other in self._outputs):
            return False
        if one.folder != other.folder or not one.stem or self._layout[one][0].log.label:
            return True
        if one.format is TEXT:
            return not (one.is_generic or other.is_generic)
        return not (one.is_generic and other.is_generic)

    def _is_ambiguous(self, leaders: list[Location]) -> bool:
        jobs = [self._job_of[leader] for leader in leaders]
        pairs = ((one, other) for ours, theirs in combinations(jobs, 2) for one in ours for other in theirs)
        return any(self._are_rivals(one, other) for one, other in pairs)

    def _neighbours(self) -> Iterator[_Pair]:
        below = defaultdict(list)
        for location in self._layout:
            folder = location.folder
            for _ in range(_NEAR_LEVELS - 1):
                folder = folder.rpartition("/")[0]
                if folder in self._within:
                    below[folder].append(location)
        for folder, locations in self._within.items():
            if len(locations) ** 2 <= _MOST_PAIRS:
                yield from combinations(locations, 2)
            if len(locations) * len(below[folder]) <= _MOST_PAIRS:
                yield from ((location, other) for location in locations for other in below[folder])

    def _strangers(self) -> Iterator[_Pair]:
        """Such as `runs/a` with `wandb/run-1` or `logs/slurm-1.out`."""
        sorts = {location: (location.format, location in self._outputs) for location in self._layout}
        ((commonest, count),) = Counter(sorts.values()).most_common(1)
        if count < len(sorts):
            asking = {location for location, sort in sorts.items() if sort != commonest}
            for pair in self._comparisons.opening_alike(self._layout, asking):
                # A `train.log` far from the other is at home in its own folder.
                is_at_home = any(it.format is TEXT and it.is_generic and it not in self._outputs for it in pair)
                if not is_at_home or _distance(*pair) != _APART or not self._outputs.isdisjoint(pair):
                    yield pair

    def _matches(self) -> list[_Pair]:
        matches = []
        seen = set()
        for one, other in (*self._neighbours(), *self._strangers()):
            pair = frozenset((one, other))
            if pair in seen or self._job_of[one] is self._job_of[other] or self._are_rivals(one, other):
                continue
            seen.add(pair)
            if self._comparisons.same(self._layout[one], self._layout[other]):
                matches.append((one, other))
        return matches


def duplicates_in(layout: Layout, comparisons: Comparisons) -> dict[Location, list[Copy]]:
    """For each job, the location that leads it and the others."""
    formats = {location.format for location in layout}
    if len(layout) < 2 or (len(formats) == 1 and formats.pop().holds is not Holds.RUN):
        return {location: [] for location in layout}
    return _Jobs(layout, comparisons).copies()

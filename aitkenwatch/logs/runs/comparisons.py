"""Compares logs by their numbers, and remembers the outcomes so as to notice when one no longer holds."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from aitkenwatch.logs.model.log import Log
from aitkenwatch.logs.model.names import Kind
from aitkenwatch.logs.model.series import Series
from aitkenwatch.logs.runs.agreement import Agreement, Compared, agreement_of, compared_in
from aitkenwatch.logs.runs.attempts import main_loss
from aitkenwatch.logs.runs.contents import Contents, contents_of
from aitkenwatch.logs.runs.locations import Layout, Location, RunLog
from aitkenwatch.logs.runs.restarts import Stitcher
from aitkenwatch.logs.runs.run_series import Stitchers

OPENING_POINTS = 12
"""Tuned: logs that lie far apart are compared only if this many of their first values are about the same."""
_RELATIVE_MARGIN = 1e-3
"""Derived: a console may print four significant digits."""
_ABSOLUTE_MARGIN = 6e-4
"""Derived: just over the rounding of a console's three decimals."""
_MOST_ALIKE = 16
"""Tuned: among more logs than this that open alike, no match could be told from the others."""


def _as_written(log: Log) -> list[Series]:
    """Where a rounded epoch repeats, a run keeps only some of the points, and another log may have them all."""
    key = main_loss(log)
    if key is None or log.series[key].rising:
        return []
    step, value, *_ = log.series[key].points()
    if (step[1:] < step[:-1]).any():
        return []
    value = value[: (log.settled_counts or {}).get(key)]
    rows = np.arange(1.0, len(value) + 1)
    return [Series(name=key[0], role="train", kind=Kind.LOSS, unit="row", step=rows, value=value)]


def curves_in(contents: Contents) -> list[Compared]:
    return compared_in([*contents.series.values(), *_as_written(contents.logs[-1].log)])


class _Side:
    """The curves of one location, as its files now stand."""

    def __init__(self, run_logs: list[RunLog]) -> None:
        self.run_logs = run_logs
        self._stitchers: Stitchers = defaultdict(Stitcher)
        self._counted = -1
        self._curves: list[Compared] = []

    @property
    def point_count(self) -> int:
        return sum(run_log.log.point_count for run_log in self.run_logs)

    @property
    def curves(self) -> list[Compared]:
        if self._counted != self.point_count:
            self._curves = curves_in(contents_of(self.run_logs, self._stitchers))
            self._counted = self.point_count
        return self._curves


class _Pair:
    def __init__(self, one: _Side, other: _Side) -> None:
        self.sides = one, other
        self.agreement = Agreement.UNRELATED
        self._counted = -1

    def update(self) -> bool:
        """Whether they are the same."""
        one, other = self.sides
        count = one.point_count + other.point_count
        if count != self._counted:
            self.agreement = agreement_of(one.curves, other.curves)
            self._counted = count
        return self.agreement is Agreement.SAME


class Comparisons:
    """Call `begin` before each grouping. What the last one worked out is reused, and all that is older is dropped."""

    def __init__(self) -> None:
        self._sides: dict[tuple[Log, ...], _Side] = {}
        self._pairs: dict[tuple[_Side, _Side], _Pair] = {}
        self._last_sides = self._sides
        self._last_pairs = self._pairs
        self._open_pairs: defaultdict[str, list[_Pair]] = defaultdict(list)
        """By path, the pairs that more points could join or part."""

    def begin(self) -> None:
        self._last_sides, self._sides = self._sides, {}
        self._last_pairs, self._pairs = self._pairs, {}
        self._open_pairs = defaultdict(list)

    def _side(self, run_logs: list[RunLog]) -> _Side:
        logs = tuple(run_log.log for run_log in run_logs)
        if logs not in self._sides:
            self._sides[logs] = self._last_sides.get(logs) or _Side(run_logs)
        return self._sides[logs]

    def same(self, one: list[RunLog], other: list[RunLog]) -> bool:
        sides = self._side(one), self._side(other)
        pair = self._pairs[sides] = self._last_pairs.get(sides) or _Pair(*sides)
        is_same = pair.update()
        if pair.agreement is not Agreement.UNRELATED:
            for run_log in (*one, *other):
                self._open_pairs[run_log.file.path].append(pair)
        return is_same

    def are_overturned_by(self, changed: set[str]) -> bool:
        """Whether new points in these files have parted two logs that were the same, or the reverse."""
        pairs = {pair for path in changed & self._open_pairs.keys() for pair in self._open_pairs[path]}
        return any((pair.agreement is Agreement.SAME) != pair.update() for pair in pairs)

    def opening_alike(self, layout: Layout, asking: set[Location]) -> Iterator[tuple[Location, Location]]:
        """For each location that is asking, those anywhere whose first values are about its own."""
        owners, openings = [], []
        for location, run_logs in layout.items():
            first_of_role = {curve.series.role: curve for curve in reversed(self._side(run_logs).curves)}
            for curve in first_of_role.values():
                owners.append(location)
                openings.append(curve.value[:OPENING_POINTS])
        table = np.full((len(owners), OPENING_POINTS), np.nan)
        for row, opening in enumerate(openings):
            table[row, : len(opening)] = np.where(np.isfinite(opening), opening, np.nan)
        margin = _ABSOLUTE_MARGIN + _RELATIVE_MARGIN * np.abs(table)
        # Runs with one seed share their first value, so the second is the one to sort by.
        order = table[:, 1].argsort()
        second = table[order, 1]
        with np.errstate(over="ignore"):
            starts = second.searchsorted(table[:, 1] - margin[:, 1])
            ends = second.searchsorted(table[:, 1] + margin[:, 1], "right")
        for row, location in enumerate(owners):
            if location in asking and ends[row] - starts[row] > 1:
                near = order[starts[row] : ends[row]]
                with np.errstate(over="ignore"):
                    alike = near[~(np.abs(table[near] - table[row]) > margin[row]).any(axis=1)]
                if len(alike) <= _MOST_ALIKE:
                    yield from ((location, owners[other]) for other in alike.tolist())

"""One metric of a run, and how the axes of two of them relate."""

from dataclasses import dataclass

import numpy as np

from aitkenwatch.logs.model.names import Kind, Role
from aitkenwatch.logs.model.options import MAX_STEP
from aitkenwatch.logs.model.track import Floats, Unit

ENOUGH_POINTS = 8
_SAME_PACE = (0.4, 2.5)
"""Tuned: two counters within this ratio of each other count the same thing, and one is merely logged later."""


@dataclass(eq=False, slots=True)
class Series:
    """One metric, with rising steps. Treat the arrays as read-only."""

    name: str
    role: Role | None
    kind: Kind
    unit: Unit
    step: Floats
    value: Floats
    wall: Floats | None = None
    """Seconds, where they are logged."""
    epoch: Floats | None = None
    rank: int = 0
    abandoned: slice | None = None
    """Points from a stretch that the run gave up when it resumed from an earlier step."""
    provisional: int = 0
    """How many of the last points come from a line that may not be complete."""

    def __len__(self) -> int:
        return len(self.step)

    @property
    def has_enough(self) -> bool:
        enough_at_first = np.count_nonzero(np.isfinite(self.value[: 4 * ENOUGH_POINTS])) >= ENOUGH_POINTS
        return bool(enough_at_first or np.count_nonzero(np.isfinite(self.value)) >= ENOUGH_POINTS)

    @property
    def gap(self) -> float:
        """The usual number of steps between points, lately."""
        gaps = np.sort(np.diff(self.step[-9:]))
        return float(gaps[len(gaps) // 2]) if len(gaps) else 1.0


def _step_ratio(series: Series, onto: Series) -> float:
    """The ratio of two series' steps at the last moment that both have reached, or else at their ends."""
    if series.wall is not None and onto.wall is not None and series.wall[0] < series.wall[-1]:
        moment = min(series.wall[-1], onto.wall[-1])
        theirs = series.step[max(int(series.wall.searchsorted(moment, "right")) - 1, 0)]
        ours = onto.step[max(int(onto.wall.searchsorted(moment, "right")) - 1, 0)]
        if theirs > 0 and ours > 0:
            return float(ours) / float(theirs)
    return float(onto.step[-1]) / float(series.step[-1])


def _may_count_evaluations(one: Series, other: Series) -> bool:
    """Event files call every counter a step. One that goes 1, 2, 3 and lags far behind the other may count epochs."""
    gaps = one.gap, other.gap
    far_apart = abs(one.step[-1] - other.step[-1]) > 2 * max(gaps)
    return bool(far_apart and min(gaps) == 1 and min(one.step[0], other.step[0]) <= 1)


def scale(series: Series, onto: Series) -> float:
    """What to multiply one series' steps by to put them on another's axis: 1 unless, say, one counts epochs."""
    if series is onto or not series.step[-1] or not onto.step[-1]:
        return 1.0
    same_unit = series.unit == onto.unit != "row"
    if same_unit and not _may_count_evaluations(series, onto):
        return 1.0
    ratio = _step_ratio(series, onto)
    return 1.0 if not 0 < ratio < MAX_STEP or (same_unit and _SAME_PACE[0] < ratio < _SAME_PACE[1]) else ratio

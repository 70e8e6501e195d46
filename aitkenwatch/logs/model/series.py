"""One metric of a run, and how the axes of two of them relate."""

from dataclasses import KW_ONLY, dataclass
from operator import sub

import numpy as np

from aitkenwatch.logs.model.limits import MAX_STEP
from aitkenwatch.logs.model.names import Kind, Role
from aitkenwatch.logs.model.points import Floats, Unit

ENOUGH_POINTS = 8
"""Tuned: with fewer finite points than this, a series shows too little of a curve to judge a run by."""
_FIRST_POINTS = 4 * ENOUGH_POINTS
"""These nearly always hold enough, which spares a pass over a long series."""
_RECENT_GAPS = 8
"""Tuned: enough that one odd gap, as at a resume, is not the median."""
_SAME_PACE = (0.4, 2.5)
"""Tuned: two counters within this ratio of each other count the same thing, and one is merely logged later."""
_MOST_GAPS_BEHIND = 2
"""Tuned: series on one axis end within this many of their gaps of each other."""


@dataclass(eq=False, slots=True)
class Series:
    """One metric, with rising steps. Treat it as read-only: freezing it would slow a large sweep by a tenth."""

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
    """Among series of one kind, the lowest is the best candidate."""
    _: KW_ONLY
    abandoned: slice | None = None
    """Points from a stretch that the run gave up when it resumed from an earlier step."""
    provisional: int = 0
    """How many of the last points come from a line that may not be complete."""
    has_foreign_steps: bool = False
    """Whether its steps count something that no plan is stated in, such as calls to a logger."""
    is_mixed: bool = False
    """Whether two jobs or models seem to have written it in turns."""

    def __len__(self) -> int:
        return len(self.step)

    @property
    def has_enough(self) -> bool:
        if np.count_nonzero(np.isfinite(self.value[:_FIRST_POINTS])) >= ENOUGH_POINTS:
            return True
        return bool(np.count_nonzero(np.isfinite(self.value)) >= ENOUGH_POINTS)

    @property
    def gap(self) -> float:
        """The usual number of steps between points, lately."""
        steps: list[float] = self.step[-_RECENT_GAPS - 1 :].tolist()
        gaps = sorted(map(sub, steps[1:], steps))
        return gaps[len(gaps) // 2] if gaps else 1.0


def _step_at(moment: float, wall: Floats, step: Floats) -> float:
    latest = int(wall.searchsorted(moment, "right")) - 1
    return float(step[max(latest, 0)])


def _step_ratio(series: Series, onto: Series) -> float:
    """The ratio of two series' steps at the last moment that both have reached, or else at their ends."""
    if series.wall is not None and onto.wall is not None and series.wall[0] < series.wall[-1]:
        moment = min(series.wall[-1], onto.wall[-1])
        theirs = _step_at(moment, series.wall, series.step)
        ours = _step_at(moment, onto.wall, onto.step)
        if theirs > 0 and ours > 0:
            return ours / theirs
    return float(onto.step[-1]) / float(series.step[-1])


def _may_count_evaluations(one: Series, other: Series) -> bool:
    """Event files call every counter a step. One that goes 1, 2, 3 and lags far behind the other may count epochs."""
    gaps = one.gap, other.gap
    far_apart = abs(one.step[-1] - other.step[-1]) > _MOST_GAPS_BEHIND * max(gaps)
    counts_by_one = min(gaps) == 1 and min(one.step[0], other.step[0]) <= 1
    return bool(far_apart and counts_by_one)


def scale(series: Series, onto: Series) -> float:
    """What to multiply one series' steps by to put them on another's axis: 1 unless, say, one counts epochs."""
    if series is onto or not series.step[-1] or not onto.step[-1]:
        return 1.0
    same_unit = series.unit == onto.unit != "row"
    if same_unit and not _may_count_evaluations(series, onto):
        return 1.0
    ratio = _step_ratio(series, onto)
    if same_unit and _SAME_PACE[0] < ratio < _SAME_PACE[1]:
        return 1.0
    return ratio if 0 < ratio < MAX_STEP else 1.0

"""Whether one series holds the values of two jobs, or two models, that write to one log in turns."""

import numpy as np

from aitkenwatch.logs.model.points import Points

_WINDOW_POINTS = 24
"""Tuned: enough to see turns being taken, and few enough that a curve's own fall does not close the gap."""
_FEWEST_REPEATS = 4
_FEWEST_TURNS = 7
"""Chosen: a resume repeats steps once, and a spike leaves its level and returns once."""
_MOST_JOBS = 6
"""Derived: each then has four turns in the window."""
_GAP_IN_NOISES = 4.0
"""Tuned: the ranks of one job differ by their noise, which leaves no gap this wide among their values."""


def is_mixed(points: Points) -> bool:
    """Of points in the order written: whether steps keep repeating while the value swaps between two levels."""
    repeats = (points.step[1:] <= points.step[:-1]).nonzero()[0] + 1
    if len(repeats) < _FEWEST_REPEATS:
        return False
    end = repeats[-1] + 1
    start = max(end - _WINDOW_POINTS, 0)
    values = points.value[start:end]
    values = values[np.isfinite(values)]
    if repeats[-_FEWEST_REPEATS] <= start or len(values) <= _FEWEST_TURNS:
        return False

    # Halved, so that no difference overflows.
    values = values / 2
    ordered = np.sort(values)
    gaps = ordered[1:] - ordered[:-1]
    is_high = values > ordered[gaps.argmax()]
    if np.count_nonzero(is_high[1:] != is_high[:-1]) < _FEWEST_TURNS:
        return False
    within_a_level = np.concatenate([np.diff(values[is_high]), np.diff(values[~is_high])])
    # With more than two jobs a level may hold several, but each job's turn comes round.
    between_turns = [values[jobs:] - values[:-jobs] for jobs in range(3, _MOST_JOBS + 1)]
    noise = min(float(np.median(np.abs(moves))) for moves in (within_a_level, *between_turns))
    return bool(gaps.max() / _GAP_IN_NOISES > noise)

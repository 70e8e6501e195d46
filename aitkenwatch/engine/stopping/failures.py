"""Failures that need no forecast to be seen."""

import numpy as np

from aitkenwatch.engine.curves.curve import MIN_POINTS, Curve

LASTING_NAN = 3
"""Tuned: the fewest NaN points in a row that count as lasting."""
_LONG_LOG_PART = 200
_MOST_NAN_NEEDED = 10
"""Tuned: a long log needs a two-hundredth of its points to be NaN, but never more than ten."""
_TIMES_SURVIVED = 3
"""Tuned: mixed precision skips bad batches and goes on, so a stretch must far outlast those that were survived."""


def nan_since(curve: Curve) -> float | None:
    """The step since which the curve has been NaN or infinite, if that has lasted."""
    if len(curve) < LASTING_NAN or np.isfinite(curve.loss[-LASTING_NAN:]).any():
        return None
    finite = np.flatnonzero(np.isfinite(curve.loss))
    if not len(finite):
        return float(curve.step[0]) if len(curve) >= MIN_POINTS else None
    first_bad = finite[-1] + 1
    longest_survived = int(np.diff(finite, prepend=-1).max()) - 1
    for_its_length = min(len(curve) // _LONG_LOG_PART, _MOST_NAN_NEEDED)
    needed = max(LASTING_NAN, _TIMES_SURVIVED * longest_survived, for_its_length)
    return float(curve.step[first_bad]) if len(curve) - first_bad >= needed else None

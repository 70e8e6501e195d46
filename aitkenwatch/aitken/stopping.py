"""The paper's stopping rules. Each gives, for every stage, whether the rule says stop there."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from aitkenwatch.aitken.estimators import Estimates

Flags = NDArray[np.bool_]

WINDOW_SHARE = 0.75
"""The diagnostics look at the stages from this share of the run to its end."""
MIN_WINDOW_STAGE = 20
GAMMA_SLACK = 1e-6
"""On geometric data gamma is rounding error of either sign, so `index > 0` needs this much room."""


def _held(flags: Flags, stages: int) -> Flags:
    if stages < 1:
        raise ValueError(f"hold must be at least 1, not {stages}")
    position = np.arange(len(flags))
    last_failure = np.maximum.accumulate(np.where(flags, -1, position))
    return position - last_failure >= stages


def naive_rule(errors: ArrayLike, tolerance: float, hold: int = 1) -> Flags:
    """The last change was under the tolerance. On slow sequences this stops far too early."""
    return _held(np.abs(np.diff(np.asarray(errors, dtype=np.float64), prepend=np.nan)) < tolerance, hold)


def limit_rule(estimates: Estimates, tolerance: float, hold: int = 5) -> Flags:
    """The limit has been within the tolerance, with a positive rate index, for `hold` stages in a row.

    This is the Aitken rule or the invariant rule, according to the estimates' method. During transients an
    estimate sweeps past the error itself, so prefer `window_rule`.
    """
    return _held((np.abs(estimates.remaining) < tolerance) & (estimates.gamma > -GAMMA_SLACK), hold)


def is_settled(gain: float, limit_range: float, tolerance: float) -> bool:
    """The window rule's test at one stage, given the gain to come and how far its estimate has lately moved."""
    return gain < tolerance and limit_range < tolerance / 2


def window_rule(estimates: Estimates, tolerance: float) -> Flags:
    """The limit is within the tolerance, and has moved by under half of it over the last quarter of the stages.

    No rule foresees that training will leave a plateau: the limit is that of the present regime.
    """
    stop = estimates.remaining < tolerance
    stop[:MIN_WINDOW_STAGE] = False
    for position in np.flatnonzero(stop):
        limits = estimates.limit[int(WINDOW_SHARE * position) : position + 1]
        stop[position] = is_settled(estimates.remaining[position], float(np.ptp(limits)), tolerance)
    return stop


def first_stage_of(stop: Flags, first_stage: int = 0) -> int | None:
    """The first stage at which a rule says stop; None if it never does."""
    return first_stage + int(stop.argmax()) if stop.any() else None

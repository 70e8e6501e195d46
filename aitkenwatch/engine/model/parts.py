"""A run's best level is its lowest mean over a fortieth of its steps, so that one lucky batch cannot set it."""

import numpy as np

from aitkenwatch.engine.curves.curve import Curve
from aitkenwatch.engine.curves.smoothing import PARTS, block_means

_UNPLANNED_LENGTH = 2
_LONGEST_LENGTH = 10
"""Tuned: the length, in runs so far, that is cut into PARTS. A distant plan would leave too few parts behind us."""
_ROUNDING = 1e-9


def _levels(curve: Curve, width: float, count: int) -> Curve:
    """The mean loss of each of the first `count` parts that holds a point, at the step of its middle point."""
    last_steps = curve.step[0] + width * np.arange(1 + _ROUNDING, count + 0.5)
    # A part with no point would repeat an edge.
    edges = np.array([*dict.fromkeys([0, *curve.step.searchsorted(last_steps, side="right").tolist()])])
    middles = (edges[:-1] + edges[1:]) // 2
    return curve[middles].with_values(block_means(curve.loss[: edges[-1]], edges))


def _parts_done(seen: Curve, width: float) -> int:
    """The last part counts once half of it has been logged, or if the next point will fall outside it."""
    interval = (seen.step[-1] - seen.step[-2]) * (1 - _ROUNDING)
    return max(1, int((seen.step[-1] - seen.step[0] + max(interval, width / 2)) / width))


def levels_so_far(seen: Curve, plan: float | None) -> Curve:
    steps = float(seen.step[-1] - seen.step[0])
    length = _UNPLANNED_LENGTH * steps if plan is None else min(plan - seen.step[0], _LONGEST_LENGTH * steps)
    return _levels(seen, length / PARTS, _parts_done(seen, length / PARTS))


def gain_given_up(seen: Curve, whole: Curve) -> float | None:
    """How far the best level after the cut lay under the best before it. None if no part came after it."""
    width = float(whole.step[-1] - whole.step[0]) / PARTS
    levels = _levels(whole, width, PARTS)
    done = len(_levels(whole, width, _parts_done(seen, width)))
    if done >= len(levels):
        return None
    return float(levels.loss[:done].min() - levels.loss[done:].min())

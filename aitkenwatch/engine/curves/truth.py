"""What a complete curve really did, in the terms in which it was forecast."""

import numpy as np

from aitkenwatch.aitken.family import Floats
from aitkenwatch.engine.curves.curve import Curve
from aitkenwatch.engine.model.features import Situation


def true_heights(situation: Situation, whole: Curve) -> Floats:
    """The height of the mean loss around each knot; NaN for knots past the end of the curve."""
    steps = situation.knot_steps
    half_width = 0.01 * (steps - situation.stages.origin)
    inside = steps <= whole.step[-1] + 1e-9 * situation.stages.span
    heights = np.full(len(steps), np.nan)
    starts, ends = whole.step.searchsorted([steps - half_width, steps + half_width])
    for knot in np.flatnonzero(inside):
        if ends[knot] - starts[knot] > 2:
            heights[knot] = whole.loss[starts[knot] : ends[knot]].mean()
        else:
            near = slice(max(starts[knot] - 1, 0), ends[knot] + 1)
            heights[knot] = np.interp(steps[knot], whole.step[near], whole.loss[near])
    if situation.planned:
        heights[-1] = whole.final()
    return situation.stages.height(heights)

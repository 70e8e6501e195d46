"""What a complete curve really did, in the terms in which it was forecast."""

import numpy as np

from aitkenwatch.aitken.family import Floats
from aitkenwatch.engine.curves.curve import FINAL_SHARE, Curve
from aitkenwatch.engine.curves.smoothing import Smoothed

_FEWEST_TO_AVERAGE = 3
_STEP_ROUNDING = 1e-9


def true_losses(seen: Smoothed, whole: Curve, steps: Floats) -> Floats:
    """The mean loss around each step, over as wide a stretch as a final value's; NaN past the end of the curve."""
    half_width = FINAL_SHARE / 2 * (steps - seen.origin)
    starts, ends = whole.step.searchsorted([steps - half_width, steps + half_width])
    inside = steps <= whole.step[-1] + _STEP_ROUNDING * seen.span
    losses = np.full(len(steps), np.nan)
    for place in np.flatnonzero(inside):
        start, end = starts[place], ends[place]
        if end - start >= _FEWEST_TO_AVERAGE:
            losses[place] = whole.loss[start:end].mean()
        else:
            near = slice(max(start - 1, 0), end + 1)
            losses[place] = np.interp(steps[place], whole.step[near], whole.loss[near])
    return losses

"""Which way a stretch of a curve is moving, and whether that is more than its noise."""

import math
from operator import mul
from typing import NamedTuple

import numpy as np

from aitkenwatch.engine.curves.curve import Curve
from aitkenwatch.engine.curves.smoothing import even_blocks

CLEAR_SIGMAS = 2.5
"""Tuned: a movement of this many standard errors is clear. Noise alone makes one in a hundred or so."""
_BLOCKS = 12
"""Tuned: neighbouring points share their noise, so a line is fitted to this many means and no more."""
_FEWEST_POINTS = 4
"""Derived: a line through fewer leaves too little to measure the noise by."""
_FEW_POINTS_PENALTY = 2.0
"""Derived: `1 + 2 / freedom` is about how much wider Student's distribution is than the normal at CLEAR_SIGMAS."""


class Fall(NamedTuple):
    """How far a straight line through a stretch falls from end to end. A rise is a negative fall."""

    amount: float
    error: float
    """The standard error."""

    @property
    def at_least(self) -> float:
        return self.amount - CLEAR_SIGMAS * self.error

    @property
    def at_most(self) -> float:
        return self.amount + CLEAR_SIGMAS * self.error

    @property
    def is_clear(self) -> bool:
        """Whether it has moved at all, either way."""
        return self.at_least > 0 or self.at_most < 0


def _centred(values: list[float], unit: float) -> list[float]:
    mean = math.fsum(values) / len(values)
    return [(value - mean) / unit for value in values]


def fall_of(curve: Curve) -> Fall:
    """The curve must be finite."""
    if len(curve) < _FEWEST_POINTS:
        return Fall(amount=float(curve.loss[0] - curve.loss[-1]) if len(curve) else 0.0, error=math.inf)
    blocks = min(len(curve), _BLOCKS)
    starts, _, sizes = even_blocks(len(curve), blocks)
    # From here on in Python's own numbers, which are quicker than arrays of a dozen.
    steps: list[float] = (np.add.reduceat(curve.step - curve.step[0], starts) / sizes).tolist()
    levels: list[float] = (np.add.reduceat(curve.loss, starts) / sizes).tolist()
    # Working in units of the largest value keeps the squares of huge or tiny losses finite.
    unit = max(map(abs, levels)) or 1.0
    position = _centred(steps, unit=float(curve.step[-1] - curve.step[0]))
    level = _centred(levels, unit=unit)
    spread = sum(map(mul, position, position))
    slope = sum(map(mul, position, level)) / spread
    residual = math.dist(level, [slope * place for place in position])
    freedom = blocks - 2
    error = residual / math.sqrt(spread * freedom)
    return Fall(amount=-slope * unit, error=error * (1 + _FEW_POINTS_PENALTY / freedom) * unit)


def last_share(curve: Curve, share: float, fewest: int = _FEWEST_POINTS) -> Curve:
    """The points in this last share of the steps, or the last `fewest` if those are more."""
    if not len(curve):
        return curve
    first = int(curve.step.searchsorted(curve.step_at(1 - share)))
    return curve[max(min(first, len(curve) - fewest), 0) :]

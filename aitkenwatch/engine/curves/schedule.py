"""What the learning rate has done, and what it will probably do."""

from dataclasses import dataclass

import numpy as np

from aitkenwatch.aitken.family import Floats
from aitkenwatch.engine.curves.stages import GRID, POSITIONS

SCHEDULES = ("constant", "linear", "cosine", "step", "wsd")
"""Names for `schedule`; wsd is warm-up, stable, then a decay at the end."""
AHEAD = (np.arange(8) + 0.5) / 8
"""Where the future rate is given, as shares of the way from now to the horizon."""
SPENT = 0.03
"""Tuned: under this share of its peak, what is left of a decay no longer moves the loss."""


@dataclass(frozen=True)
class Schedule:
    """Rates are shares of the peak."""

    shape: str
    """One of SCHEDULES, `warm-up` or `other`."""
    rate: float
    future: Floats
    """The rate expected at AHEAD."""
    peak_position: float
    misfits: tuple[float, float]
    """How far the decay so far is from a straight line and from a cosine."""

    @property
    def decaying(self) -> bool:
        """Whether a smooth decay is under way and has yet to finish."""
        return self.shape in ("linear", "cosine", "other") and self.rate > SPENT


def named_rate(name: str | None, progress: Floats) -> Floats | None:
    """The rate that a named schedule implies at these shares of the plan, where the name is enough to tell."""
    if name == "linear":
        return np.maximum(1 - progress, 0.0)
    if name == "cosine":
        return np.asarray((1 + np.cos(np.pi * np.clip(progress, 0, 1))) / 2)
    return np.ones_like(progress) if name == "constant" else None


def _fit_decay(fallen: Floats, progress: Floats, name: str, planned: bool) -> tuple[float, float]:
    """The depth of a decay of this shape, and its misfit as a share of the fall so far."""
    template = 1 - progress if name == "linear" else (1 + np.cos(np.pi * progress)) / 2
    template = 1 - template
    depth = float(template @ fallen / max(template @ template, 1e-300))
    miss = fallen - (min(depth, 1.0) if planned else depth) * template
    return depth, float(np.sqrt(miss @ miss / max(fallen @ fallen, 1e-300)))


def infer_schedule(rate: Floats, reach: float, planned: bool) -> Schedule:
    """Read a schedule from the rate on the grid. The horizon lies at `reach` lengths of the run so far."""
    now, peak = float(rate[-1]), int(rate.argmax())
    steady = np.full(len(AHEAD), now)
    if now > 1.005 * rate[-GRID // 16] and now > rate[-2] and peak == GRID - 1:
        return Schedule("warm-up", now, steady, 1.0, (1.0, 1.0))
    start = POSITIONS[peak]
    fallen = rate[peak] - rate[peak:]
    if fallen[-1] < 1e-4 and fallen.max() < 0.05:
        return Schedule("constant", now, steady, start, (1.0, 1.0))
    future = 1 + (reach - 1) * AHEAD
    progress = (POSITIONS[peak:] - start) / (reach - start)
    fits = {name: _fit_decay(fallen, progress, name, planned) for name in ("linear", "cosine")}
    misfits = fits["linear"][1], fits["cosine"][1]
    name = "linear" if misfits[0] < misfits[1] else "cosine"
    ahead = named_rate(name, (future - start) / (reach - start))
    if ahead is not None and min(misfits) < 0.1:
        return Schedule(name, now, np.maximum(rate[peak] - fits[name][0] * (1 - ahead), 0.0), start, misfits)
    moves = np.diff(fallen) > 1e-9
    if moves.mean() < 0.5 and not moves[-GRID // 8 :].all():
        return Schedule("step", now, steady, start, misfits)
    slope = min(float(rate[-1] - rate[-1 - GRID // 16]) * 16, 0.0)
    return Schedule("other", now, now * np.exp(slope / max(now, 1e-9) * (future - 1)), start, misfits)

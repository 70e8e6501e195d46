"""What the learning rate has done, and what it will probably do."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from aitkenwatch.aitken.family import Floats
from aitkenwatch.engine.curves.smoothing import GRID, POSITIONS

SCHEDULES = ("constant", "linear", "cosine", "step", "wsd", "plateau", "restarts", "one-cycle")
"""Names for `schedule`; wsd is warm-up, stable, then a decay at the end, and plateau lowers the rate when stuck."""
AHEAD = (np.arange(8) + 0.5) / 8
"""Where the future rate is given, as shares of the way from now to the horizon."""
SPENT = 0.03
"""Tuned: under this share of its peak, what is left of a decay no longer moves the loss."""

_LATELY = GRID // 16
"""Tuned: the stretch of the grid over which the rate's present slope is measured."""
_WARMING_GROWTH = 1.005
"""Tuned: a rate that has lately grown by this factor is warming up, and is not just rounded differently."""
_HELD_FALL = 1e-4
_HELD_DIP = 0.05
"""Tuned: a constant rate is now within the first share of its peak, and has never left it by the second."""
_GOOD_FIT = 0.1
"""Tuned: a shape fits if it misses by under this share of the fall so far."""
_TINY = 1e-9
_KEPT_SCHEDULES = 128
"""Chosen: a run's loss and its score have the same one, and a batch has fewer runs than this."""


@dataclass(frozen=True)
class Schedule:
    """Rates are shares of the peak."""

    shape: str
    """One of SCHEDULES, `warm-up` or `other`."""
    rate: float
    future: Floats
    """The rate expected at AHEAD."""
    peak_position: float
    linear_misfit: float = 1.0
    cosine_misfit: float = 1.0
    """How far the decay so far is from each shape, as a share of the fall."""

    @property
    def decaying(self) -> bool:
        """Whether a smooth decay is under way and has yet to finish."""
        return self.shape in ("linear", "cosine", "other") and self.rate > SPENT

    @property
    def held_after_warm_up(self) -> bool:
        return self.shape == "constant" and self.peak_position > POSITIONS[0]


class _Decay(NamedTuple):
    shape: str
    depth: float
    misfit: float


def _decayed(shape: str, progress: Floats) -> Floats:
    """The share of the peak rate that a linear or cosine decay has left at these shares of its length."""
    if shape == "linear":
        return np.maximum(1 - progress, 0.0)
    return np.asarray((1 + np.cos(np.pi * np.clip(progress, 0, 1))) / 2)


def named_rate(name: str | None, progress: Floats) -> Floats | None:
    """The rate that a named schedule implies at these shares of the plan, where the name is enough to tell."""
    if name in ("linear", "cosine"):
        return _decayed(name, progress)
    if name == "constant":
        return np.ones_like(progress)
    return None


def _fit_decay(shape: str, fallen: Floats, progress: Floats, planned: bool) -> _Decay:
    template = 1 - _decayed(shape, progress)
    depth = float(template @ fallen / max(float(template @ template), 1e-300))
    # By the end of its plan a rate can fall to zero and no further.
    possible_depth = min(depth, 1.0) if planned else depth
    miss = fallen - possible_depth * template
    return _Decay(shape, depth, misfit=float(np.sqrt(miss @ miss / max(float(fallen @ fallen), 1e-300))))


def _is_warming_up(rate: Floats) -> bool:
    at_peak = rate.argmax() == GRID - 1
    return bool(at_peak and rate[-1] > _WARMING_GROWTH * rate[-_LATELY])


def _falls_in_steps(fallen: Floats) -> bool:
    moves = np.diff(fallen) > _TINY
    return bool(moves.mean() < 0.5 and not moves[-2 * _LATELY :].all())


def _continued(rate: Floats, ahead: Floats) -> Floats:
    """An exponential decay at the present pace, at these positions."""
    slope = min(float(rate[-1] - rate[-1 - _LATELY]) * GRID / _LATELY, 0.0)
    return np.asarray(rate[-1] * np.exp(slope / max(rate[-1], _TINY) * (ahead - 1)))


def infer_schedule(rate: Floats, reach: float, planned: bool) -> Schedule:
    """Read a schedule from the rate on the grid. The horizon lies at `reach` lengths of the run so far."""
    return _schedule_in(rate.tobytes(), reach, planned)


@lru_cache(maxsize=_KEPT_SCHEDULES)
def _schedule_in(rate_bytes: bytes, reach: float, planned: bool) -> Schedule:
    rate = np.frombuffer(rate_bytes)
    now = float(rate[-1])
    steady = np.full(len(AHEAD), now)
    if _is_warming_up(rate):
        return Schedule("warm-up", now, future=steady, peak_position=1.0)
    peak = int(rate.argmax())
    start = POSITIONS[peak]
    fallen = rate[peak] - rate[peak:]
    if fallen[-1] < _HELD_FALL and fallen.max() < _HELD_DIP:
        return Schedule("constant", now, future=steady, peak_position=start)

    ahead = 1 + (reach - 1) * AHEAD
    progress = (POSITIONS[peak:] - start) / (reach - start)
    linear = _fit_decay("linear", fallen, progress, planned)
    cosine = _fit_decay("cosine", fallen, progress, planned)
    best = linear if linear.misfit < cosine.misfit else cosine
    if best.misfit < _GOOD_FIT:
        left = _decayed(best.shape, (ahead - start) / (reach - start))
        shape, future = best.shape, np.maximum(rate[peak] - best.depth * (1 - left), 0.0)
    elif _falls_in_steps(fallen):
        shape, future = "step", steady
    else:
        shape, future = "other", _continued(rate, ahead)
    return Schedule(shape, now, future, peak_position=start, linear_misfit=linear.misfit, cosine_misfit=cosine.misfit)

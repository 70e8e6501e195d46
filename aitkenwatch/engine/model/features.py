"""One series at one moment, measured in the terms that the model uses. Fitting and forecasting both start here."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from aitkenwatch.aitken.family import Floats
from aitkenwatch.engine.curves.curve import Curve
from aitkenwatch.engine.curves.direction import Direction
from aitkenwatch.engine.curves.run_curves import Role, RunCurves
from aitkenwatch.engine.curves.schedule import Schedule, infer_schedule, named_rate
from aitkenwatch.engine.curves.smoothing import GRID, POSITIONS, Smoothed, block_means
from aitkenwatch.engine.model.parts import levels_so_far

UNPLANNED_REACH = 4.0
"""With no plan, the horizon is this many times the steps so far."""
KNOTS = np.array([0.0, 0.08, 0.2, 0.36, 0.53, 0.7, 0.86, 1.0])
"""Where the forecast curve is given: shares of the way to the horizon, in the logarithm of the step."""
OUTLINE_EDGES = np.array([0, 4, 12, 28, 48, 72, 96, 120, 144, 164, 184, 200, 214, 226, 236, 244, 251, GRID])
"""Tuned: stretches of the grid that are narrow at the start, where a curve is steep, and at the present."""
LATER_HALF = slice(7, None)
"""The stretches of an outline that lie in the later half of the run so far."""
LARGEST_UNITS = 9.0
"""Units pass through sinh, which makes this some 4,000 times the scale."""

_SCALE_AT_PLAN = 0.1
_SCALE_PER_LOG_REACH = 0.6
_SCALE_PER_NOISE = 0.4
_LEAST_SCALE = 3e-4
"""Tuned: the change to expect is a share of the later half's range that grows with the horizon, plus some noise."""
_ROOM_FOR_DECAY = 1.05
"""Tuned: with less of the plan left than this reach gives, a decay that has not begun is not coming."""
_LEAST_REACH = 1 + 1e-9
_LARGEST_FACTOR = 1e13
"""Derived: a loss is held within this factor of the present one, which keeps its logarithm and its square finite."""
_LARGEST_LOSS = 1e304
_STALE_SHARE = 0.5
"""Tuned: a series that has logged nothing for this share of the run is no evidence."""


@dataclass(frozen=True)
class Features:
    """A *change* is a loss measured from the present level, and *units* are changes in the network's own measure."""

    smoothed: Smoothed
    role: Role
    direction: Direction
    reach: float
    """The horizon, in lengths of the run so far."""
    planned: bool
    rate: Floats | None
    """The learning rate at POSITIONS, logged or implied by a named schedule, as a share of its peak."""
    named_schedule: str | None
    outline: Floats
    """Mean heights between OUTLINE_EDGES, from the present level."""
    scale: float
    """The change that is ordinary for this curve over this horizon."""
    parts: Curve
    """Its levels so far."""

    @cached_property
    def schedule(self) -> Schedule | None:
        return None if self.rate is None else infer_schedule(self.rate, self.reach, self.planned)

    @cached_property
    def _above_floor(self) -> float:
        return float(np.exp(np.clip(self.smoothed.level, -math.log(_LARGEST_LOSS), math.log(_LARGEST_LOSS))))

    @property
    def level(self) -> float:
        """The smoothed loss now."""
        return self.smoothed.floor + self._above_floor

    @cached_property
    def best(self) -> float:
        """The best level so far."""
        return float(self.parts.loss.min())

    @property
    def best_step(self) -> float:
        return float(self.parts.step[self.parts.loss.argmin()])

    @cached_property
    def best_logged(self) -> float:
        return float(self.smoothed.curve.loss.min())

    @property
    def size(self) -> float:
        """The best level in the metric's own terms, which shares are taken of, against the height above the floor."""
        return min(abs(self.direction.turn(self.best)) / self._above_floor, _LARGEST_FACTOR)

    @property
    def decay_likely(self) -> bool:
        """A rate that was warmed up and is still held is usually let down before the plan ends."""
        held = self.schedule is not None and self.schedule.held_after_warm_up
        return held and self.planned and self.reach > _ROOM_FOR_DECAY

    @property
    def knot_steps(self) -> Floats:
        return np.asarray(self.smoothed.origin + self.smoothed.span * self.reach**KNOTS)

    def change_to(self, loss: Floats | float) -> Floats:
        """A logarithm, except for a reward or a signed loss, which no floor may hold back."""
        most = _LARGEST_FACTOR * self._above_floor
        factor = np.minimum(np.maximum(np.subtract(loss, self.smoothed.floor), -most), most) / self._above_floor
        return np.asarray(factor - 1 if self.smoothed.signed else np.log(np.maximum(factor, 1 / _LARGEST_FACTOR)))

    def loss_after(self, change: Floats) -> Floats:
        smoothed = self.smoothed
        if smoothed.signed:
            most = _LARGEST_LOSS / self._above_floor
            return smoothed.floor + self._above_floor * np.minimum(np.maximum(1 + change, -most), most)
        losses = smoothed.loss(smoothed.level + change)
        # A share that has never been negative will not become so.
        is_a_share = self.direction.ceiling > 0 and smoothed.curve.loss.max() <= self.direction.ceiling
        return np.minimum(losses, self.direction.ceiling) if is_a_share else losses

    def units_of(self, change: Floats) -> Floats:
        return np.minimum(np.maximum(np.arcsinh(change / self.scale), -LARGEST_UNITS), LARGEST_UNITS)

    def change_of(self, units: Floats) -> Floats:
        return self.scale * np.sinh(np.minimum(np.maximum(units, -LARGEST_UNITS), LARGEST_UNITS))

    def units_of_gain(self, gain: Floats | float) -> Floats:
        """Where a level that beats the best so far by this amount lies, counted from that best."""
        return self.units_of(self.change_to(self.best - gain) - self.change_to(self.best))


def _rate(run: RunCurves, reach: float, planned: bool) -> Floats | None:
    if (own := run.metric.smoothed.rate) is not None:
        return own
    train = run.training_loss
    if train is not None and train.curve.lr is not None and train.has_enough:
        return train.smoothed.rate
    return named_rate(run.schedule, POSITIONS / reach) if planned else None


def _scale(outline: Floats, noise: float, reach: float) -> float:
    late = outline[LATER_HALF]
    share = _SCALE_AT_PLAN + _SCALE_PER_LOG_REACH * math.log(reach)
    return float((late.max() - late.min()) * share + _SCALE_PER_NOISE * noise + _LEAST_SCALE)


def features_of(run: RunCurves) -> Features:
    """Of the run's metric, which must have enough points."""
    smoothed = run.metric.smoothed
    plan = run.total_steps
    if plan is not None and plan <= smoothed.curve.step[-1]:
        plan = None
    reach = UNPLANNED_REACH if plan is None else max((plan - smoothed.origin) / smoothed.span, _LEAST_REACH)
    outline = block_means(smoothed.grid - smoothed.level, OUTLINE_EDGES)
    return Features(
        smoothed=smoothed,
        role=run.metric.role,
        direction=run.metric.direction,
        reach=reach,
        planned=plan is not None,
        rate=_rate(run, reach, planned=plan is not None),
        named_schedule=run.schedule,
        outline=outline,
        scale=_scale(outline, smoothed.noise, reach),
        parts=levels_so_far(smoothed.curve, plan),
    )


def evidence_of(run: RunCurves) -> dict[Role, Features]:
    """The run's main series of each role but the metric's own."""
    ours = run.metric.smoothed
    evidence = {}
    for other in (run.training_loss, run.validation_loss, run.score):
        if other is None or other.role == run.metric.role or not other.has_enough:
            continue
        if other.smoothed.now > ours.now - _STALE_SHARE * ours.span:
            evidence[other.role] = features_of(run.about(other))
    return evidence

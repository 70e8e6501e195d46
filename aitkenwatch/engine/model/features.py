"""One series at one moment, measured in the terms that the model uses. Fitting and forecasting both start here."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from aitkenwatch.aitken.family import Floats
from aitkenwatch.engine.curves.curve import Curve
from aitkenwatch.engine.curves.direction import Direction
from aitkenwatch.engine.curves.run_curves import Metric, Role, RunCurves
from aitkenwatch.engine.curves.schedule import Schedule, infer_schedule, named_rate
from aitkenwatch.engine.curves.smoothing import GRID, POSITIONS, Smoothed
from aitkenwatch.engine.model.parts import levels_so_far
from aitkenwatch.engine.model.yardstick import LARGEST_FACTOR, LARGEST_LOSS, Yardstick

UNPLANNED_REACH = 4.0
"""With no plan, the horizon is this many times the steps so far."""
KNOTS = np.array([0.0, 0.08, 0.2, 0.36, 0.53, 0.7, 0.86, 1.0])
"""Where the forecast curve is given: shares of the way to the horizon, in the logarithm of the step."""
OUTLINE_EDGES = np.array([0, 4, 12, 28, 48, 72, 96, 120, 144, 164, 184, 200, 214, 226, 236, 244, 251, GRID])
"""Tuned: stretches of the grid that are narrow at the start, where a curve is steep, and at the present."""
LATER_HALF = slice(7, None)
"""The stretches of an outline that lie in the later half of the run so far."""

_OUTLINE_WIDTHS = np.diff(OUTLINE_EDGES)
_SCALE_AT_PLAN = 0.1
_SCALE_PER_LOG_REACH = 0.6
_SCALE_PER_NOISE = 0.4
_LEAST_SCALE = 3e-4
"""Tuned: the change to expect is a share of the later half's range that grows with the horizon, plus some noise."""
_ROOM_FOR_DECAY = 1.05
"""Tuned: with less of the plan left than this reach gives, a decay that has not begun is not coming."""
_LEAST_REACH = 1 + 1e-9
_LARGEST_LOG = math.log(LARGEST_LOSS)
_STALE_SHARE = 0.5
"""Tuned: a series that has logged nothing for this share of the run is no evidence."""


@dataclass(eq=False, kw_only=True)
class Features:
    """A *change* is a loss measured from the present level, and *units* are changes in the network's own measure.

    Treat it as read-only: a frozen class is slower to make, and a sweep makes thousands.
    """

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
    yardstick: Yardstick
    parts: Curve
    """Its levels so far."""
    best: float
    """The best of those."""
    best_step: float
    best_logged: float
    best_logged_step: float

    @cached_property
    def schedule(self) -> Schedule | None:
        return None if self.rate is None else infer_schedule(self.rate, self.reach, self.planned)

    @property
    def level(self) -> float:
        """The smoothed loss now."""
        return self.smoothed.floor + float(self.yardstick.above_floor)

    @property
    def size(self) -> float:
        """The best level in the metric's own terms, which shares are taken of, against the height above the floor."""
        return min(abs(self.direction.turn(self.best)) / float(self.yardstick.above_floor), LARGEST_FACTOR)

    @property
    def decay_likely(self) -> bool:
        """A rate that was warmed up and is still held is usually let down before the plan ends."""
        held = self.schedule is not None and self.schedule.held_after_warm_up
        return held and self.planned and self.reach > _ROOM_FOR_DECAY

    @property
    def horizon(self) -> float:
        return self.smoothed.origin + self.smoothed.span * self.reach

    @property
    def knot_steps(self) -> Floats:
        return np.asarray(self.smoothed.origin + self.smoothed.span * self.reach**KNOTS)

    def change_to(self, loss: Floats | float) -> Floats:
        return self.yardstick.change_to(loss)

    def loss_after(self, change: Floats) -> Floats:
        return self.yardstick.loss_after(change)

    def units_of(self, change: Floats) -> Floats:
        return self.yardstick.units_of(change)

    def change_of(self, units: Floats) -> Floats:
        return self.yardstick.change_of(units)

    def units_of_gain(self, gain: Floats | float) -> Floats:
        """Where a level that beats the best so far by this amount lies, counted from that best."""
        return self.units_of(self.change_to(self.best - gain) - self._change_to_best)

    @cached_property
    def _change_to_best(self) -> Floats:
        return self.change_to(self.best)


def _rate(run: RunCurves, metric: Metric, reach: float, planned: bool) -> Floats | None:
    if (own := metric.smoothed.rate) is not None:
        return own
    train = run.training_loss
    if train is not None and train.curve.lr is not None and train.has_enough:
        return train.smoothed.rate
    return named_rate(run.schedule, POSITIONS / reach) if planned else None


def _scale(outline: Floats, noise: float, reach: float) -> float:
    late: list[float] = outline[LATER_HALF].tolist()
    share = _SCALE_AT_PLAN + _SCALE_PER_LOG_REACH * math.log(reach)
    return (max(late) - min(late)) * share + _SCALE_PER_NOISE * noise + _LEAST_SCALE


def _yardstick(smoothed: Smoothed, direction: Direction, scale: float) -> Yardstick:
    # A share that has never been negative will not become so.
    is_a_share = direction.ceiling > 0 and smoothed.curve.loss.max() <= direction.ceiling
    above_floor = math.exp(min(max(smoothed.level, -_LARGEST_LOG), _LARGEST_LOG))
    return Yardstick(
        signed=smoothed.signed,
        floor=smoothed.floor,
        height=smoothed.level,
        above_floor=above_floor,
        largest_gap=LARGEST_FACTOR * above_floor,
        largest_factor=LARGEST_LOSS / above_floor,
        highest=direction.ceiling if is_a_share else math.inf,
        scale=scale,
    )


def features_of(run: RunCurves, metric: Metric | None = None) -> Features:
    """Of the run's metric or another of its series, which must have enough points."""
    metric = metric or run.metric
    smoothed, plan = metric.smoothed, run.total_steps
    if plan is not None and plan <= smoothed.curve.step[-1]:
        plan = None
    reach = UNPLANNED_REACH if plan is None else max((plan - smoothed.origin) / smoothed.span, _LEAST_REACH)
    outline = np.add.reduceat(smoothed.grid - smoothed.level, OUTLINE_EDGES[:-1]) / _OUTLINE_WIDTHS
    scale = _scale(outline, smoothed.noise, reach)
    parts = levels_so_far(smoothed.curve, plan)
    best_part, best_point = parts.loss.argmin(), smoothed.curve.loss.argmin()
    return Features(
        smoothed=smoothed,
        role=metric.role,
        direction=metric.direction,
        reach=reach,
        planned=plan is not None,
        rate=_rate(run, metric, reach, planned=plan is not None),
        named_schedule=run.schedule,
        outline=outline,
        scale=scale,
        yardstick=_yardstick(smoothed, metric.direction, scale),
        parts=parts,
        best=float(parts.loss[best_part]),
        best_step=float(parts.step[best_part]),
        best_logged=float(smoothed.curve.loss[best_point]),
        best_logged_step=float(smoothed.curve.step[best_point]),
    )


def evidence_in(run: RunCurves) -> list[Metric]:
    """The run's main series of each role but the metric's own."""
    ours = run.metric.smoothed
    evidence = []
    for other in (run.training_loss, run.validation_loss, run.score):
        if other is None or other.role == run.metric.role or not other.has_enough:
            continue
        if other.smoothed.now > ours.now - _STALE_SHARE * ours.span:
            evidence.append(other)
    return evidence

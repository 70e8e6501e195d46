"""A run at one moment, measured in the terms that the model uses. Fitting and forecasting both start here."""

import math
from dataclasses import dataclass

import numpy as np

from aitkenwatch.aitken.family import Floats
from aitkenwatch.engine.curves.curve import Curve
from aitkenwatch.engine.curves.run_curves import RunCurves
from aitkenwatch.engine.curves.schedule import Schedule, infer_schedule, named_rate
from aitkenwatch.engine.curves.smoothing import (
    GRID,
    PARTS,
    POSITIONS,
    Smoothed,
    block_means,
    part_means,
)
from aitkenwatch.engine.curves.truth import true_losses

UNPLANNED_REACH = 4.0
"""With no plan, the horizon is this many times the steps so far."""
KNOTS = np.array([0.0, 0.08, 0.2, 0.36, 0.53, 0.7, 0.86, 1.0])
"""Where the forecast curve is given: shares of the way to the horizon, in the logarithm of the step."""
OUTLINE_EDGES = np.array([0, 4, 12, 28, 48, 72, 96, 120, 144, 164, 184, 200, 214, 226, 236, 244, 251, GRID])
"""Tuned: stretches of the grid that are narrow at the start, where a curve is steep, and at the present."""
LATER_HALF = slice(7, None)
"""The stretches of an outline that lie in the later half of the run so far."""

_SCALE_AT_PLAN = 0.1
_SCALE_PER_LOG_REACH = 0.6
_SCALE_PER_NOISE = 0.4
_LEAST_SCALE = 3e-4
"""Tuned: the change to expect is a share of the later half's range that grows with the horizon, plus some noise."""
_LONGEST_PARTED_REACH = 5.0
_UNPLANNED_PARTED_REACH = 2.0
"""Tuned: the length, in runs so far, that is cut into PARTS. A distant plan would leave too few parts behind us."""
_ROOM_FOR_DECAY = 1.05
"""Tuned: with less of the plan left than this reach gives, a decay that has not begun is not coming."""


@dataclass(frozen=True)
class Features:
    smoothed: Smoothed
    train: Smoothed | None
    """The training loss, beside another metric."""
    validation: bool
    reach: float
    """The horizon, in lengths of the run so far."""
    planned: bool
    rate: Floats | None
    """The learning rate at POSITIONS, logged or implied by a named schedule, as a share of its peak."""
    schedule: Schedule | None
    outline: Floats
    """Mean heights between OUTLINE_EDGES, from the present level."""
    scale: float
    """The change in height that is ordinary for this curve over this horizon: the network's unit."""
    part_width: float
    parts: Curve
    """The mean loss of each `part_width` steps."""

    @property
    def best(self) -> float:
        return float(self.parts.loss.min())

    @property
    def best_step(self) -> float:
        return float(self.parts.step[self.parts.loss.argmin()])

    @property
    def decay_likely(self) -> bool:
        """A rate that was warmed up and is still held is usually let down before the plan ends."""
        held = self.schedule is not None and self.schedule.held_after_warm_up
        return held and self.planned and self.reach > _ROOM_FOR_DECAY

    @property
    def knot_steps(self) -> Floats:
        return np.asarray(self.smoothed.origin + self.smoothed.span * self.reach**KNOTS)

    def true_heights(self, whole: Curve) -> Floats:
        """The heights that the complete curve had at the knots; NaN past its end."""
        losses = true_losses(self.smoothed, whole, self.knot_steps)
        if self.planned:
            losses[-1] = whole.final()
        return self.smoothed.height(losses)


def outline_of(smoothed: Smoothed) -> Floats:
    return block_means(smoothed.grid - smoothed.level, OUTLINE_EDGES)


def scale_of(outline: Floats, noise: float, reach: float) -> float:
    late = outline[LATER_HALF]
    share = _SCALE_AT_PLAN + _SCALE_PER_LOG_REACH * math.log(reach)
    return float((late.max() - late.min()) * share + _SCALE_PER_NOISE * noise + _LEAST_SCALE)


def _smoothed_training(run: RunCurves, now: float) -> Smoothed | None:
    if run.training_loss is None or run.training_loss is run.metric:
        return None
    train = run.training_loss.until(now)
    return train.smoothed if train.has_enough else None


def features_of(run: RunCurves) -> Features:
    """The metric must have enough points."""
    smoothed = run.metric.smoothed
    now = float(smoothed.curve.step[-1])
    train = _smoothed_training(run, now)

    if run.total_steps is not None and run.total_steps > now:
        planned, reach = True, (run.total_steps - smoothed.origin) / smoothed.span
        parted_reach = min(reach, _LONGEST_PARTED_REACH)
    else:
        planned, reach = False, UNPLANNED_REACH
        parted_reach = _UNPLANNED_PARTED_REACH

    rate = smoothed.rate
    if rate is None and train is not None:
        rate = train.rate
    if rate is None and planned:
        rate = named_rate(run.schedule, POSITIONS / reach)

    outline = outline_of(smoothed)
    part_width = smoothed.span * parted_reach / PARTS
    return Features(
        smoothed=smoothed,
        train=train,
        validation=run.metric.role != "train",
        reach=reach,
        planned=planned,
        rate=rate,
        schedule=None if rate is None else infer_schedule(rate, reach, planned),
        outline=outline,
        scale=scale_of(outline, smoothed.noise, reach),
        part_width=part_width,
        parts=part_means(smoothed.curve, part_width),
    )

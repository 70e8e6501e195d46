"""A curve's prospects at one moment: everything that a verdict weighs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from aitkenwatch.aitken.family import Floats
from aitkenwatch.engine.curves.curve import Curve
from aitkenwatch.engine.curves.orientation import Orientation
from aitkenwatch.engine.curves.stages import MIN_POINTS, Stages, stages_of, without_fresh_spike
from aitkenwatch.engine.model.clean import Strided, best_strided, is_smooth
from aitkenwatch.engine.model.features import Situation, situation_of
from aitkenwatch.engine.model.history import sharpen
from aitkenwatch.engine.model.network import predict
from aitkenwatch.engine.model.projection import Projection
from aitkenwatch.engine.stopping.tolerance import Tolerance

FULL_TRUST, NO_TRUST = 0.01, 0.03
"""Tuned: backward errors, as shares of the drop, between which the paper's estimator gives way to the network."""


@dataclass(frozen=True)
class Question:
    """What `forecast` was asked. The curves hold finite losses, turned so that lower is better."""

    curve: Curve
    train: Curve | None
    validation: bool
    total_steps: float | None
    schedule: str | None
    history: Sequence[Curve]
    orientation: Orientation
    tolerance: Tolerance
    target: float | None


@dataclass(frozen=True)
class Outlook:
    situation: Situation
    projection: Projection
    train: Stages | None
    smooth: bool
    limit_known: bool
    history_used: int
    horizon: float
    current: float
    start: float
    """The level at which the run began."""
    tolerance: float
    ending: Floats
    """Low, middle and high at the horizon."""
    best_ahead: Floats
    """Quantiles of the best level between now and the horizon."""
    likely_best: float
    """The lowest point of the middle curve."""


def _trust(clean: Strided | None, situation: Situation) -> float:
    if clean is None or not clean.diagnosis.accepted:
        return 0.0
    if situation.schedule is not None and (situation.schedule.shape != "constant" or situation.decay_likely):
        return 0.0
    return float(np.interp(clean.diagnosis.standard_error, (FULL_TRUST, NO_TRUST), (1.0, 0.0)))


def outlook_of(question: Question, count: int) -> Outlook:
    """The outlook after the first `count` points, of which there must be MIN_POINTS."""
    curve = without_fresh_spike(question.curve[:count])
    stages, now = stages_of(curve), float(curve.step[-1])
    plan = question.total_steps if question.total_steps is not None and question.total_steps > now else None
    train = None if question.train is None else question.train.until(now)
    train_stages = stages_of(without_fresh_spike(train)) if train is not None and len(train) >= MIN_POINTS else None
    situation = situation_of(stages, plan, question.validation, train_stages, question.schedule)
    heights, best_ahead = predict(situation)

    smooth = is_smooth(stages)
    clean = best_strided(curve) if smooth else None
    trust, used = _trust(clean, situation), 0
    if question.history and trust < 1:
        heights, used = sharpen(situation, heights, question.history, question.validation, question.orientation)
    projection = Projection(situation, heights, clean, trust)
    # A limit well below zero, for a loss that cannot go there, only says that the present regime will end.
    limit_known = trust == 1 and clean is not None and (stages.signed or clean.limit > -0.1 * clean.remaining)
    steps = situation.knot_steps
    steps[-1] = plan if plan is not None else math.inf if limit_known else steps[-1]
    band = projection.band(steps)
    current = float(curve.loss[-1] if smooth and len(curve) == len(stages.raw) else band[1, 0])
    start = float(stages.loss(stages.calm[: max(1, len(stages.calm) // 20)].mean()))
    # During a spike, a share of the current value could exceed all that there is to gain.
    settled = min(current, situation.best)
    size = min(abs(question.orientation.turn(current)), abs(question.orientation.turn(settled)))
    tolerance = question.tolerance.absolute(size, start - settled)
    return Outlook(
        situation, projection, train_stages, smooth, limit_known, used, float(steps[-1]), current, start, tolerance,
        band[:, -1], stages.loss(best_ahead), float(band[1, 1:].min()),
    )  # fmt: skip

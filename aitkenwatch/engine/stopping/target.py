"""A target as a chance. It only informs: `rules` alone says whether a target stops a run."""

import math
from dataclasses import dataclass

import numpy as np

from aitkenwatch.engine.curves.curve import Curve
from aitkenwatch.engine.model.chances import chance_of_meeting
from aitkenwatch.engine.stopping.decision import Decision
from aitkenwatch.engine.stopping.rules import Assessment

_PARTS_IN_A_ROW = 3
"""A level has been met once most of this many parts in a row have met it, so that one lucky epoch is not enough."""


@dataclass(frozen=True, kw_only=True)
class TargetChance:
    value: float
    chance: float | None = None
    """That the smoothed level meets it by the horizon. None where there is no forecast."""
    step: float | None = None
    """Where it was met, or where the likely course meets it within the plan."""
    met: bool = False


def step_met(points: Curve, levels: Curve, loss: float) -> float | None:
    """Where a curve first came down to a loss and stayed a while. `levels` are the means of its parts."""
    is_under = levels.loss <= loss
    under_nearby = np.convolve(is_under, np.ones(_PARTS_IN_A_ROW))[_PARTS_IN_A_ROW - 1 :]
    held = np.flatnonzero(is_under & (under_nearby > _PARTS_IN_A_ROW / 2))
    if not len(held):
        return None
    around = points.since(levels.step[held[0] - 1]) if held[0] else points
    return float(around.step[(around.loss <= loss).argmax()])


def _met_at(now: Assessment, loss: float) -> float | None:
    points = now.metric.loss
    met = step_met(points, now.prediction.features.parts, loss)
    return float(points.step[-1]) if met is None and now.target_reached else met


def target_of(decision: Decision) -> TargetChance | None:
    value, now = decision.target, decision.of_metric
    if value is None:
        return None
    if now is not None and now.target is not None and (met_at := _met_at(now, now.target)) is not None:
        return TargetChance(value=value, chance=1.0, step=met_at, met=True)
    if decision.failure is not None and decision.verdict.stop:
        return TargetChance(value=value, chance=0.0)
    if now is None or now.target is None:
        return TargetChance(value=value)
    if decision.run.finished:
        return TargetChance(value=value, chance=0.0)
    prediction = now.prediction
    due = prediction.step_reaching(now.target, prediction.plan or math.inf)
    return TargetChance(
        value=value,
        chance=chance_of_meeting(prediction, now.target, prediction.horizon),
        step=None if due is None else min(math.ceil(due), prediction.plan or math.inf),
    )

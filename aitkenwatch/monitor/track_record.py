"""How far one run's forecast can be trusted: its own earlier forecasts, and the paper's diagnostics."""

import math
from dataclasses import dataclass

import numpy as np

from aitkenwatch import aitken
from aitkenwatch.aitken.family import Floats
from aitkenwatch.engine import MIN_POINTS, Curve, Estimate
from aitkenwatch.engine.curves.smoothing import part_means
from aitkenwatch.engine.model.clean import invariant_estimate
from aitkenwatch.monitor.status import RunStatus

CUTS = 16
_FIRST_CUT_PART = 8
"""Earlier forecasts are made at this many cuts, from an eighth of the run on."""
NOISY_STAGES = 12
"""A noisy log is averaged into this many stages for the paper's estimators."""
_FEWEST_STAGES = 4
"""Derived: the estimators take three drops."""
_METHODS: tuple[aitken.Method, ...] = ("aitken", "extended", "centred")


@dataclass(frozen=True)
class PastForecast:
    """What was forecast at an earlier step, for the horizon and for the present."""

    step: float
    final: Estimate
    present: Estimate


@dataclass(frozen=True)
class TrackRecord:
    past_forecasts: list[PastForecast]
    stage_steps: Floats
    """The steps of the stages that the paper's estimators were given."""
    averaged: bool
    """Whether those stages are means, because the log is too noisy to sample."""
    diagnoses: list[aitken.Diagnosis]
    """Aitken, extended and invariant."""
    backward: Floats
    """The invariant estimator's backward error at each stage."""


def _past_forecasts(status: RunStatus, curve: Curve, horizon: float) -> list[PastForecast]:
    first = max(MIN_POINTS, len(curve) // _FIRST_CUT_PART)
    counts = np.unique(np.linspace(first, len(curve), CUTS + 1).astype(int))[:-1]
    past = []
    for step in curve.step[counts - 1].tolist():
        earlier = status.as_of(step).forecast
        final, present = earlier.at(horizon), earlier.at(float(curve.step[-1]))
        if final and present:
            past.append(PastForecast(step, final=final, present=present))
    return past


def track_record_of(status: RunStatus) -> TrackRecord | None:
    prediction = status.forecast.prediction
    if status.curves is None or status.forecast.final is None or prediction is None:
        return None
    curve = status.curves.metric.measured
    horizon = status.forecast.final.step
    if math.isinf(horizon):
        horizon = prediction.features.knot_steps[-1]
    averaged = prediction.clean is None
    stages = part_means(curve, (curve.step[-1] - curve.step[0]) / NOISY_STAGES) if averaged else curve
    if len(stages) < _FEWEST_STAGES:
        return None

    sampled = invariant_estimate(stages)
    first_stage = max(sampled.first_step, 0) / sampled.stage_steps
    estimates = [aitken.estimate(sampled.errors, method, first_stage=first_stage) for method in _METHODS]
    return TrackRecord(
        past_forecasts=_past_forecasts(status, curve, horizon),
        stage_steps=sampled.steps,
        averaged=averaged,
        diagnoses=[aitken.diagnose(estimate) for estimate in estimates],
        backward=aitken.backward_errors(estimates[-1], max(_FEWEST_STAGES, len(sampled.errors) // 3)),
    )

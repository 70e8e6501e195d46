"""How far one run's forecast can be trusted: its own earlier forecasts, and the paper's diagnostics."""

import math
from dataclasses import dataclass

import numpy as np

from aitkenwatch import aitken
from aitkenwatch.aitken.family import Floats
from aitkenwatch.engine import MIN_POINTS, Curve, Estimate, Forecast, SeriesForecast
from aitkenwatch.engine.curves.smoothing import part_means
from aitkenwatch.engine.model.clean import invariant_estimate
from aitkenwatch.engine.model.prediction import Prediction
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
class SeriesRecord:
    name: str
    actual: float
    """The level now."""
    past: list[PastForecast]
    """At least one."""

    @property
    def held(self) -> int:
        """How many of the intervals for the present hold the actual level."""
        return sum(it.present.low <= self.actual <= it.present.high for it in self.past)

    @property
    def halfway(self) -> PastForecast:
        return min(self.past, key=lambda it: abs(it.step - it.present.step / 2))


@dataclass(frozen=True)
class Diagnostics:
    apply: bool
    """Whether the log is clean enough for the forecast to rest on the paper's estimator."""
    stage_steps: Floats
    """The steps of the stages that the paper's estimators were given."""
    averaged: bool
    """Whether those stages are means, because the log is too noisy to sample."""
    diagnoses: list[aitken.Diagnosis]
    """Aitken, extended and invariant."""
    backward: Floats
    """The invariant estimator's backward error at each stage."""


@dataclass(frozen=True)
class TrackRecord:
    series: list[SeriesRecord]
    """The metric's and then the score's, for those that were forecast before."""
    diagnostics: Diagnostics | None


def _earlier_forecasts(status: RunStatus, curve: Curve) -> list[Forecast]:
    if len(curve) <= MIN_POINTS:
        return []
    first = max(MIN_POINTS, len(curve) // _FIRST_CUT_PART)
    counts = np.unique(np.linspace(first, len(curve), CUTS + 1).astype(int))[:-1]
    return [status.as_of(step).forecast for step in curve.step[counts - 1].tolist()]


def _series_record(now: SeriesForecast | None, earlier: list[SeriesForecast | None]) -> SeriesRecord | None:
    if now is None or now.prediction is None or now.final is None or now.step is None or now.current is None:
        return None
    horizon = float(now.prediction.features.knot_steps[-1]) if math.isinf(now.final.step) else now.final.step
    past = {}
    for then in earlier:
        # A score may be logged less often than the metric, and so be the same at several cuts.
        if then is None or then.step is None or then.step >= now.step:
            continue
        final, present = then.at(horizon), then.at(now.step)
        if final and present:
            past[then.step] = PastForecast(then.step, final=final, present=present)
    return SeriesRecord(now.name, now.current, list(past.values())) if past else None


def _diagnostics(curve: Curve, prediction: Prediction) -> Diagnostics | None:
    averaged = prediction.clean is None
    stages = part_means(curve, (curve.step[-1] - curve.step[0]) / NOISY_STAGES) if averaged else curve
    if len(stages) < _FEWEST_STAGES:
        return None
    sampled = invariant_estimate(stages)
    first_stage = max(sampled.first_step, 0) / sampled.stage_steps
    estimates = [aitken.estimate(sampled.errors, method, first_stage=first_stage) for method in _METHODS]
    return Diagnostics(
        apply=prediction.trust > 0,
        stage_steps=sampled.steps,
        averaged=averaged,
        diagnoses=[aitken.diagnose(estimate) for estimate in estimates],
        backward=aitken.backward_errors(estimates[-1], max(_FEWEST_STAGES, len(sampled.errors) // 3)),
    )


def track_record_of(status: RunStatus) -> TrackRecord:
    forecast = status.forecast
    if status.curves is None or forecast.prediction is None:
        return TrackRecord([], None)
    curve = status.curves.metric.measured
    earlier = _earlier_forecasts(status, curve)
    records = [_series_record(forecast, list(earlier))]
    if forecast.score is not None and forecast.score.name != forecast.name:
        records.append(_series_record(forecast.score, [then.score for then in earlier]))
    return TrackRecord(list(filter(None, records)), _diagnostics(curve, forecast.prediction))

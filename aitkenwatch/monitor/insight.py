"""How far one run's forecast can be trusted: its own track record, and the paper's diagnostics."""

from dataclasses import dataclass

import numpy as np

from aitkenwatch import aitken
from aitkenwatch.engine import MIN_POINTS, Curve, Estimate
from aitkenwatch.engine.curves.stages import part_means
from aitkenwatch.engine.model.clean import best_strided
from aitkenwatch.logs.model.track import Floats
from aitkenwatch.monitor.status import RunStatus

CUTS = 16
NOISY_STAGES = 12


@dataclass(frozen=True)
class Recollection:
    """What was forecast at an earlier step, for the horizon and for the present."""

    step: float
    final: Estimate
    present: Estimate


@dataclass(frozen=True)
class Insight:
    recollections: list[Recollection]
    stage_steps: Floats
    """The steps of the stages that the paper's estimators were given."""
    averaged: bool
    """Whether those stages are means, because the log is too noisy to sample."""
    diagnoses: list[aitken.Diagnosis]
    """Aitken, extended and invariant."""
    backward: Floats
    """The invariant estimator's backward error at each stage."""


def insight_of(status: RunStatus) -> Insight | None:
    subject, now = status.subject, status.forecast
    if subject is None or now.final is None or now.step is None or now.projection is None:
        return None
    curve = subject.curve.until(now.step).finite()
    horizon = now.final.step if np.isfinite(now.final.step) else now.projection.situation.knot_steps[-1]
    recollections = []
    for count in np.unique(np.linspace(max(MIN_POINTS, len(curve) // 8), len(curve), CUTS + 1).astype(int))[:-1]:
        step = float(curve.step[count - 1])
        earlier = subject.forecast_at(step, status.history)
        if (final := earlier.at(horizon)) and (present := earlier.at(now.step)):
            recollections.append(Recollection(step, final, present))
    averaged = now.projection.clean is None
    if averaged:
        step_means = part_means(curve, (curve.step[-1] - curve.step[0]) / NOISY_STAGES)
        curve = Curve(step_means[1], step_means[0])
    sampled = best_strided(curve) if len(curve) >= 4 else None
    if sampled is None:
        return None
    errors, first_stage = sampled.diagnosis.estimates.error, max(sampled.first_step, 0) / sampled.stride
    methods: tuple[aitken.Method, ...] = ("aitken", "extended", "centred")
    diagnoses = [aitken.diagnose(aitken.estimate(errors, method, first_stage=first_stage)) for method in methods]
    backward = aitken.backward_errors(diagnoses[-1].estimates, max(4, len(errors) // 3))
    return Insight(recollections, sampled.steps, averaged, diagnoses, backward)

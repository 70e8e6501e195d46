"""The paper's estimator itself, for logs smooth enough to bear it."""

import math
from dataclasses import dataclass

import numpy as np

from aitkenwatch import aitken
from aitkenwatch.aitken.family import Floats
from aitkenwatch.engine.curves.curve import Curve
from aitkenwatch.engine.curves.smoothing import Smoothed

MIN_CLEAN_POINTS = 12
"""Tuned: a shorter log can fall at every point by chance."""
MANY_STAGES, FEW_STAGES = 48, 16
"""Tuned: many narrow stages have the least bias; few wide ones survive rounding."""
_GOOD_ENOUGH_ERROR = 2e-3
"""Tuned: with a backward error under this, wider stages are not tried."""
_CUBIC_NODES = 4


@dataclass(frozen=True)
class InvariantEstimate:
    """The invariant estimator on equally spaced stages, the last of which is now."""

    diagnosis: aitken.Diagnosis
    first_step: float
    stage_steps: float
    """Steps from one stage to the next."""

    @property
    def steps(self) -> Floats:
        return self.first_step + self.stage_steps * self.diagnosis.estimates.stage

    @property
    def errors(self) -> Floats:
        return self.diagnosis.estimates.error

    @property
    def limit(self) -> float:
        return float(self.diagnosis.estimates.limit[-1])

    @property
    def remaining(self) -> float:
        return float(self.diagnosis.estimates.remaining[-1])

    def at(self, steps: Floats) -> Floats:
        stage = (steps[:, None] - self.first_step) / self.stage_steps
        every_stage = vars(self.diagnosis.estimates.trajectory)
        latest = aitken.Trajectory(**{name: values[-1:] for name, values in every_stage.items()})
        return np.where(np.isinf(steps), self.limit, latest.at(stage)[:, 0])


def _sample(curve: Curve, steps: Floats) -> Floats:
    """Lagrange's cubic interpolation, which is exact at logged steps and keeps third differences between them."""
    first = np.clip(curve.step.searchsorted(steps) - _CUBIC_NODES // 2, 0, len(curve) - _CUBIC_NODES)
    nodes = first[:, None] + np.arange(_CUBIC_NODES)
    node_steps = curve.step[nodes]
    own = np.eye(_CUBIC_NODES, dtype=bool)
    between_nodes = node_steps[:, :, None] - node_steps[:, None, :] + own
    factors = (steps[:, None] - node_steps)[:, None, :] / between_nodes
    basis = np.where(own, 1.0, factors).prod(axis=2)
    return np.asarray((basis * curve.loss[nodes]).sum(axis=1))


def _estimate_on(curve: Curve, stages: int) -> InvariantEstimate:
    span = float(curve.step[-1] - curve.step[0])
    intervals = len(curve) - 1
    stage_steps = span / intervals * max(1, intervals // stages)
    whole_stages = int(span / stage_steps + 1e-9)
    steps = curve.step[-1] - stage_steps * np.arange(whole_stages, -1, -1)
    diagnosis = aitken.diagnose(aitken.estimate(_sample(curve, steps)))
    return InvariantEstimate(diagnosis, first_step=float(steps[0]), stage_steps=stage_steps)


def _flaws(estimate: InvariantEstimate) -> tuple[bool, float]:
    error = estimate.diagnosis.standard_error
    return not estimate.diagnosis.accepted, math.inf if math.isnan(error) else error


def invariant_estimate(curve: Curve) -> InvariantEstimate:
    """At the width of stage that the diagnostics like best. The curve must have four points, all finite."""
    narrow = _estimate_on(curve, MANY_STAGES)
    if narrow.diagnosis.standard_error < _GOOD_ENOUGH_ERROR or len(curve) <= 2 * FEW_STAGES:
        return narrow
    return min(narrow, _estimate_on(curve, FEW_STAGES), key=_flaws)


def is_clean(smoothed: Smoothed) -> bool:
    """Whether the later half of the log never rises, and is still falling."""
    if len(smoothed.raw) < MIN_CLEAN_POINTS:
        return False
    late = smoothed.raw[len(smoothed.raw) // 2 :]
    return bool(late[-1] < late[-2] and (late[1:] <= late[:-1]).all())

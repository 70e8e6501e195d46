"""The paper's estimator itself, for logs smooth enough to bear it."""

from dataclasses import dataclass

import numpy as np

from aitkenwatch import aitken
from aitkenwatch.aitken.family import Floats
from aitkenwatch.engine.curves.curve import Curve
from aitkenwatch.engine.curves.stages import Stages

MIN_CLEAN_POINTS = 12
STAGE_COUNTS = (48, 16)
"""Many narrow stages have the least bias; few wide ones survive rounding."""


@dataclass(frozen=True)
class Strided:
    """The invariant estimator on every so many points, ending at the last."""

    diagnosis: aitken.Diagnosis
    first_step: float
    stride: float
    """Steps from one of these stages to the next."""

    @property
    def steps(self) -> Floats:
        return self.first_step + self.stride * self.diagnosis.estimates.stage

    @property
    def limit(self) -> float:
        return float(self.diagnosis.estimates.limit[-1])

    @property
    def remaining(self) -> float:
        return float(self.diagnosis.estimates.remaining[-1])

    def at(self, steps: Floats) -> Floats:
        stage = (steps[:, None] - self.first_step) / self.stride
        latest = aitken.Trajectory(*(field[-1:] for field in vars(self.diagnosis.estimates.trajectory).values()))
        return np.where(np.isinf(steps), self.limit, latest.at(stage)[:, 0])


def _sample(curve: Curve, steps: Floats) -> Floats:
    """Cubic interpolation, which is exact at logged steps and keeps third differences between them."""
    nodes = np.clip(curve.step.searchsorted(steps) - 2, 0, len(curve) - 4)[:, None] + np.arange(4)
    x = curve.step[nodes]
    own = np.eye(4, dtype=bool)
    factors = (steps[:, None] - x)[:, None, :] / (x[:, :, None] - x[:, None, :] + own)
    values: Floats = (np.where(own, 1.0, factors).prod(axis=2) * curve.loss[nodes]).sum(axis=1)
    return values


def strided(curve: Curve, stages: int) -> Strided:
    """Diagnose about `stages` equally spaced stages of a finite curve of at least four points."""
    span = float(curve.step[-1] - curve.step[0])
    stride = span / (len(curve) - 1) * max(1, (len(curve) - 1) // stages)
    steps = curve.step[-1] - stride * np.arange(int(span / stride + 1e-9), -1, -1)
    return Strided(aitken.diagnose(aitken.estimate(_sample(curve, steps))), float(steps[0]), stride)


def is_smooth(stages: Stages) -> bool:
    """Whether the later half of the log never rises and has fallen by far more than its roughness."""
    late = stages.raw[len(stages.raw) // 2 :]
    return bool(len(stages.raw) >= MIN_CLEAN_POINTS and late[-1] < late[-2] and (late[1:] <= late[:-1]).all())


def best_strided(curve: Curve) -> Strided:
    """The stride that the diagnostics like best."""
    tried = []
    for stages in STAGE_COUNTS:
        tried.append(strided(curve, stages))
        if tried[-1].diagnosis.standard_error < 2e-3 or len(curve) <= 2 * STAGE_COUNTS[-1]:
            break
    return min(tried, key=lambda it: (not it.diagnosis.accepted, np.nan_to_num(it.diagnosis.standard_error, nan=9e9)))

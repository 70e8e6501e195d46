"""One family of curves that holds both of the paper's models.

At distance u from an anchor stage, `E'(u) = -slope * (1 + gamma * curvature * u) ** (-1 / gamma)`.
gamma = 0 is geometric; 0 < gamma < 1 is a shifted power law with index `1 / gamma - 1`; gamma >= 1 has no
limit; gamma < 0 reaches its limit after finitely many stages. The formulas pass through 0 and 1 without loss.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]


# scipy.special has exprel, but importing it takes longer than a whole report.
def exprel(z: Floats) -> Floats:
    """expm1(z) / z, which is 1 at 0."""
    return np.where(z == 0, 1.0, np.expm1(z) / z)


def logrel(z: Floats) -> Floats:
    """log1p(z) / z, which is 1 at 0."""
    return np.where(z == 0, 1.0, np.log1p(z) / z)


def unit_drop(gamma: Floats, curvature: Floats, distance: ArrayLike) -> Floats:
    """How far a curve of slope 1 falls over `distance` stages. Negative distances look back."""
    with np.errstate(all="ignore"):
        bend = curvature * np.asarray(distance, dtype=np.float64)
        decay = bend * logrel(gamma * bend)
        drop = decay * exprel((gamma - 1) * decay) / curvature
        arrived = (gamma < 0) & (gamma * bend <= -1)
        return np.where(arrived, 1 / (curvature * (1 - gamma)), drop)


@dataclass(frozen=True)
class Trajectory:
    """Falling curves of the family. The fields broadcast, so one object can hold a curve for every stage."""

    stage: Floats
    level: Floats
    slope: Floats
    curvature: Floats
    gamma: Floats

    def at(self, stage: ArrayLike) -> Floats:
        """The error at a later or an earlier stage."""
        return self.level - self.slope * unit_drop(self.gamma, self.curvature, np.subtract(stage, self.stage))

    def stage_of(self, target: ArrayLike) -> Floats:
        """The fractional stage at which the error equals `target`; infinite when it never does."""
        with np.errstate(all="ignore"):
            share = self.curvature * np.subtract(self.level, target) / self.slope
            decay = share * logrel((self.gamma - 1) * share)
            distance = decay * exprel(self.gamma * decay) / self.curvature
            return np.where((1 - self.gamma) * share >= 1, np.inf, self.stage + distance)

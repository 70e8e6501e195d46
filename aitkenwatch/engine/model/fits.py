"""The invariant estimator by least squares: the paper's family, fitted on several windows at once.

For a given gamma and curvature the family is linear in level and slope, so each member of a fixed grid is fitted
in closed form, and the members are averaged by how well they fit.
"""

from functools import cache, lru_cache, reduce
from operator import mul
from typing import NamedTuple

import numpy as np

from aitkenwatch.aitken.family import Floats, unit_drop
from aitkenwatch.engine.curves.smoothing import GRID

COARSE = 64
"""Tuned: the fits are made to this many means, as more cost time and change nothing."""
WINDOWS = ((0.84, 1.0), (0.62, 1.0), (0.36, 1.0), (0.12, 1.0), (0.25, 0.75))
"""Tuned: shares of the run so far. The last ends early, so that its level now is a backward test of the family."""
_GAMMAS = np.array([0.0, 0.25, 0.5, 0.7, 0.9, 1.3]) + 1e-9
"""From geometric, through power laws, to a curve with no limit. None is exactly 0, as they are divided by."""
_BENDS = np.array([0.03, 0.2, 0.45, 0.8, 1.3, 2.0, 3.2, 5.5, 9.0])
"""The logarithm of how much steeper the curve was at the start of its window than it is now."""
_EVIDENCE = 10
"""Tuned: residuals are correlated, so a window counts as this many independent points."""
_KEPT_DISTANCES = 256
"""Chosen: a run's series have the same horizon, and so have the runs of a sweep that are as far along."""


class Fits(NamedTuple):
    """Each field has the curves' leading axes, and a last one for the windows."""

    now: Floats
    later: Floats
    doubt: Floats
    """How far the members disagree on the later level."""
    residual: Floats


class _Members(NamedTuple):
    """The grid of curves, and what fitting them needs that does not depend on the data."""

    gamma: Floats
    curvature: Floats
    averaging: Floats
    """Multiplying by this gives each window's mean."""
    projection: Floats
    """Multiplying by this gives each member's standardised covariance with the data."""
    centre: Floats
    spread: Floats


@cache
def _members() -> _Members:
    position = (np.arange(COARSE) + 0.5 + 0.5 * COARSE / GRID) / COARSE
    start, end = np.array(WINDOWS).T[:, :, None]
    inside = (position > start) & (position < end)
    averaging = inside / inside.sum(axis=1, keepdims=True)
    gamma, bend = (axis.ravel() for axis in np.meshgrid(_GAMMAS, _BENDS))
    curvature = -np.expm1(-gamma * bend) / gamma / (1 - start)
    distance = np.where(inside, position - 1, 0.0)[:, None, :]
    shape = -unit_drop(gamma[:, None], curvature[:, :, None], distance)
    centre = (shape * averaging[:, None, :]).sum(axis=2)
    centred = (shape - centre[:, :, None]) * inside[:, None, :]
    spread = np.sqrt((centred**2 * averaging[:, None, :]).sum(axis=2))
    projection = (centred * averaging[:, None, :] / spread[:, :, None]).reshape(-1, COARSE)
    return _Members(
        gamma=gamma,
        curvature=curvature,
        averaging=averaging.T.copy(),
        projection=projection.T.copy(),
        centre=centre,
        spread=spread,
    )


@lru_cache(maxsize=_KEPT_DISTANCES)
def _falls(ahead: float) -> Floats:
    """How far each member ends under its window's mean, for each unit of its covariance with the data."""
    members = _members()
    return (members.centre + unit_drop(members.gamma, members.curvature, ahead)) / members.spread


def fit_family(curves: Floats, ahead: Floats) -> Fits:
    """Fit each curve of GRID values on each window, and extrapolate it by its entry of `ahead` lengths of the run."""
    members = _members()
    coarse = sum(curves[..., start :: GRID // COARSE] for start in range(GRID // COARSE)) * np.float64(COARSE / GRID)
    mean = coarse @ members.averaging
    explained = (coarse @ members.projection).reshape(*ahead.shape, *members.centre.shape)
    variance = np.abs(coarse**2 @ members.averaging - mean**2)[..., None]
    rounding = 1e-9 * variance + 1e-16
    misfit = np.maximum(variance - explained**2, rounding)
    least = misfit.min(axis=-1, keepdims=True)
    # Multiplying is quicker than a power.
    weight = reduce(mul, [least / misfit] * (_EVIDENCE // 2))
    total = weight.sum(axis=-1)

    falls = np.array([_falls(distance) for distance in ahead.ravel().tolist()])
    fall = explained * falls.reshape(explained.shape)
    expected_fall = np.vecdot(weight, fall) / total
    fall -= expected_fall[..., None]
    return Fits(
        now=mean - np.vecdot(weight * explained, members.centre / members.spread) / total,
        later=mean - expected_fall,
        doubt=np.sqrt(np.vecdot(weight * fall, fall) / total),
        residual=np.sqrt(least[..., 0]),
    )

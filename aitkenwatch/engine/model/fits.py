"""The invariant estimator by least squares: the paper's family, fitted on several windows at once.

For a given gamma and curvature the family is linear in level and slope, so each member of a fixed grid is fitted
in closed form, and the members are averaged by how well they fit.
"""

from functools import cache

import numpy as np

from aitkenwatch.aitken.family import Floats, unit_drop
from aitkenwatch.engine.curves.stages import GRID

COARSE = 64
WINDOWS = ((0.84, 1.0), (0.62, 1.0), (0.36, 1.0), (0.12, 1.0), (0.25, 0.75))
"""Shares of the run so far. The last ends early, so that its level now is a backward test of the family."""
_GAMMAS = np.array([0.0, 0.25, 0.5, 0.7, 0.9, 1.3])
_BENDS = np.array([0.03, 0.2, 0.45, 0.8, 1.3, 2.0, 3.2, 5.5, 9.0])
"""The logarithm of how much steeper the curve was at the start of its window than it is now."""
_EVIDENCE = 10.0
"""Tuned: residuals are correlated, so a window counts as this many independent stages."""


@cache
def _design() -> tuple[Floats, Floats, Floats, Floats, Floats, Floats]:
    position = (np.arange(COARSE) + 0.5 + 0.5 * COARSE / GRID) / COARSE
    start, end = np.array(WINDOWS).T[:, :, None]
    inside = (position > start) & (position < end)
    averaging = inside / inside.sum(axis=1, keepdims=True)
    gamma, bend = (axis.ravel() for axis in np.meshgrid(_GAMMAS + 1e-9, _BENDS))
    curvature = -np.expm1(-gamma * bend) / gamma / (1 - start)
    distance = np.where(inside, position - 1, 0.0)[:, None, :]
    shape = -unit_drop(gamma[:, None], curvature[:, :, None], distance)
    centre = (shape * averaging[:, None, :]).sum(axis=2)
    centred = (shape - centre[:, :, None]) * inside[:, None, :]
    spread = np.sqrt((centred**2 * averaging[:, None, :]).sum(axis=2))
    projection = (centred * averaging[:, None, :] / spread[:, :, None]).reshape(-1, COARSE)
    return averaging.T.copy(), projection.T.copy(), centre, spread, gamma, curvature


def fit_family(rows: Floats, ahead: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """Fit each row of GRID values on each window, and extrapolate it by its entry of `ahead` lengths of the run.

    Returns, by row and window: the level now, the level ahead, that level's spread, and the residual.
    """
    averaging, projection, centre, spread, gamma, curvature = _design()
    coarse = rows.reshape(len(rows), COARSE, -1).sum(axis=2) * (COARSE / GRID)
    mean = coarse @ averaging
    explained = (coarse @ projection).reshape(len(rows), *centre.shape)
    variance = np.abs(coarse**2 @ averaging - mean**2)[:, :, None]
    misfit = np.maximum(variance - explained**2, 1e-9 * variance + 1e-16)
    least = misfit.min(axis=2, keepdims=True)
    weight = (least / misfit) ** (_EVIDENCE / 2)
    weight /= weight.sum(axis=2, keepdims=True)
    slope = explained / spread
    now = mean[:, :, None] - slope * centre
    later = now - slope * unit_drop(gamma, curvature, ahead[:, None, None])
    expected = (weight * later).sum(axis=2)
    doubt = np.sqrt((weight * (later - expected[:, :, None]) ** 2).sum(axis=2))
    return (weight * now).sum(axis=2), expected, doubt, np.sqrt(least[:, :, 0])

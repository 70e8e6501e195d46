"""Aitken's estimator and its extensions, at every stage of a sequence at once.

With a, b and c the last three drops, each method puts the limit at `E[n-1] - xi`, where xi is Aitken's
`b*c / (b - c)` times a correction for a rate that creeps towards 1. `docs/method.md` has the formulas.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from aitkenwatch.aitken.family import Floats, Trajectory, exprel

Method = Literal["aitken", "extended", "paper", "centred"]
METHODS: tuple[Method, ...] = ("aitken", "extended", "paper", "centred")


@dataclass(frozen=True)
class Estimates:
    """One method's estimates, made at each stage from that stage and the three before it.

    Every array has the sequence's shape. Where there is no estimate they hold NaN and `reason` says why.
    """

    method: Method
    stage: Floats
    error: Floats
    limit: Floats
    rate: Floats
    """The paper's lambda: the last drop over the one before."""
    gamma: Floats
    """1 / (index + 1), which stays finite on geometric sequences."""
    sign: float
    """1 for a sequence that falls and -1 for one that rises, such as a log-likelihood."""
    trajectory: Trajectory
    """The fitted curves of `sign * error`."""

    @property
    def valid(self) -> NDArray[np.bool_]:
        return np.isfinite(self.limit)

    @property
    def index(self) -> Floats:
        """The rate index alpha of `limit + kappa * (stage + shift) ** -alpha`; infinite when geometric."""
        with np.errstate(divide="ignore"):
            return 1 / self.gamma - 1

    @property
    def shift(self) -> Floats:
        with np.errstate(divide="ignore"):
            return 1 / (self.gamma * self.trajectory.curvature) - self.trajectory.stage

    @property
    def remaining(self) -> Floats:
        """The distance from each error to the limit estimated there."""
        return self.sign * (self.error - self.limit)

    @property
    def remaining_share(self) -> Floats:
        """The share of the whole way, from the first error to the limit, that is still to go."""
        return (self.error - self.limit) / (self.error[..., :1] - self.limit)

    def error_at(self, stage: ArrayLike) -> Floats:
        """Each stage's forecast of the error at `stage`."""
        return self.sign * self.trajectory.at(stage)

    def stages_to(self, target: float) -> Floats:
        """Whole stages from each stage until `target` is met: 0 if it already is, infinite for never."""
        ahead = np.ceil(self.trajectory.stage_of(self.sign * target) - self.stage)
        return np.where(self.sign * (self.error - target) <= 0, 0.0, np.maximum(ahead, 1.0))

    def reason(self, position: int = -1) -> str | None:
        """Why there is no estimate at a position of a one-dimensional sequence; None when there is one."""
        if self.valid[position]:
            return None
        needed = 3 if self.method == "aitken" else 4
        recent = self.sign * self.error[: position % len(self.error) + 1][-needed:]
        if len(recent) < needed:
            return f"it takes {needed} stages"
        if not np.isfinite(recent).all():
            return "a recent value is not a finite number"
        if (np.diff(recent) >= 0).any():
            return "the last stages did not all improve"
        if (np.diff(recent, 2) <= 0).any():
            return "the gain per stage is not shrinking"
        return "the gains shrink too slowly to add up to a limit"


def _delayed(values: Floats) -> Floats:
    return np.concatenate([np.full_like(values[..., :1], np.nan), values[..., :-1]], axis=-1)


def estimate(errors: ArrayLike, method: Method = "centred", *, first_stage: float = 0) -> Estimates:
    """Estimate the limit of a sequence of equally spaced stages, which run along the last axis.

    `aitken` assumes geometric convergence and `extended` a power law in the stage number. `paper` and `centred`
    are the invariant estimator, which allows a shift: `paper` as published, and `centred` with second-order bias.
    """
    if method not in METHODS:
        raise ValueError(f"method must be one of {', '.join(METHODS)}, not {method!r}")
    error = np.asarray(errors, dtype=np.float64)
    if error.ndim == 0 or error.size == 0:
        raise ValueError("errors must be a sequence with at least one value")
    stage = first_stage + np.arange(error.shape[-1], dtype=np.float64)
    with np.errstate(all="ignore"):
        sign = -1.0 if np.nansum(np.sign(np.diff(error))) > 0 else 1.0
        level = sign * error
        before = _delayed(level)
        c = before - level
        b = _delayed(c)
        # Ratios of drops keep the products below from overflowing, whatever the unit.
        rate = c / b
        earlier = _delayed(b) / b
        valid = (b > 0) & (rate > 0) & (rate < 1)
        if method == "aitken":
            gamma = np.zeros_like(level)
        else:
            gamma = (earlier * rate - 1) / ((1 - rate) * ((1 - rate) if method == "paper" else (earlier - 1)))
            valid &= (earlier > 1) & (gamma < 1)
        xi = c / (1 - rate) / (1 - gamma)
        if method in ("aitken", "centred"):
            anchor, anchor_level, residual = stage, level, xi - c
            log_ratio = np.log1p(c / residual) / (1 - gamma)
            curvature = log_ratio * exprel(-log_ratio * gamma)
        else:
            gamma_x = rate / (1 - rate) - gamma if method == "paper" else gamma * (stage - 1)
            xi *= gamma_x / (gamma_x + gamma)
            anchor, anchor_level, residual, curvature = stage - 1, before, xi, 1 / gamma_x
        valid &= np.isfinite(residual) & (residual > 0)
        gamma = np.where(valid, gamma, np.nan)
        trajectory = Trajectory(anchor, anchor_level, residual * curvature * (1 - gamma), curvature, gamma)
        limit = np.where(valid, sign * (before - xi), np.nan)
    return Estimates(method, stage, error, limit, np.where(valid, rate, np.nan), gamma, sign, trajectory)

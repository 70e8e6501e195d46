"""A logged curve, checked once so that the rest of the engine can trust it."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from aitkenwatch.aitken.family import Floats

MIN_POINTS = 8
"""Tuned: with fewer points than this, a curve shows neither its shape nor its noise."""
FINAL_SHARE = 0.02
"""The final value is a mean over this last share of the steps, so that one batch cannot set it."""
LARGEST = 1e301
"""Derived: a million values of this size, and the spans between them, can still be added up in a float64."""


def _vector(name: str, values: ArrayLike, length: int | None = None) -> Floats:
    try:
        vector = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be a sequence of numbers: {error}") from None
    if vector.ndim != 1:
        raise ValueError(f"{name} must be one-dimensional, not of shape {vector.shape}")
    if length is not None and len(vector) != length:
        raise ValueError(f"{name} has {len(vector)} values for {length} losses")
    return vector


def _rises_finitely(step: Floats) -> bool:
    return bool((step[1:] > step[:-1]).all() and math.isfinite(step[0]) and math.isfinite(step[-1]))


class Curve:
    """Values with their steps (1, 2, ... by default) and, if known, the learning rate at each.

    A step that does not rise is a restart, and replaces the points at or after it. The arrays are not copied:
    leave them unchanged while the curve is in use.
    """

    __slots__ = ("__weakref__", "loss", "lr", "step")

    def __init__(self, loss: ArrayLike, step: ArrayLike | None = None, lr: ArrayLike | None = None) -> None:
        self.loss = _vector("loss", loss)
        count = len(self.loss)
        self.step = np.arange(1.0, count + 1) if step is None else _vector("step", step, count)
        if lr is not None and np.isscalar(lr):
            lr = np.full(count, lr)
        self.lr = None if lr is None else _vector("lr", lr, count)
        if count and not _rises_finitely(self.step):
            self._apply_restarts()

    def _apply_restarts(self) -> None:
        if not np.isfinite(self.step).all():
            raise ValueError("step must hold finite numbers")
        lowest_later = np.minimum.accumulate(self.step[::-1])[::-1]
        kept = self[np.append(self.step[:-1] < lowest_later[1:], True)]
        self.loss, self.step, self.lr = kept.loss, kept.step, kept.lr

    def __len__(self) -> int:
        return len(self.loss)

    def __getitem__(self, points: slice | NDArray[np.bool_] | NDArray[np.intp]) -> "Curve":
        part = object.__new__(Curve)
        part.loss, part.step = self.loss[points], self.step[points]
        part.lr = None if self.lr is None else self.lr[points]
        return part

    def __repr__(self) -> str:
        return f"<Curve of {len(self)} points>"

    def until(self, step: float) -> "Curve":
        return self[: int(self.step.searchsorted(step, side="right"))]

    def since(self, step: float) -> "Curve":
        return self[int(self.step.searchsorted(step)) :]

    def without_last(self, count: int) -> "Curve":
        return self[: len(self) - count]

    def with_values(self, values: Floats) -> "Curve":
        changed = self[:]
        changed.loss = values
        return changed

    def finite(self) -> "Curve":
        """The points that are numbers, with none so large that arithmetic on it overflows."""
        # NaN fails both comparisons.
        if self.loss.min(initial=0.0) >= -LARGEST and self.loss.max(initial=0.0) <= LARGEST:
            return self
        numbers = self[np.isfinite(self.loss)]
        return numbers.with_values(np.clip(numbers.loss, -LARGEST, LARGEST))

    def step_at(self, share: float) -> float:
        return float(self.step[0] + share * (self.step[-1] - self.step[0]))

    def final(self) -> float:
        first = self.step.searchsorted(self.step_at(1 - FINAL_SHARE))
        return float(self.loss[first:].mean())

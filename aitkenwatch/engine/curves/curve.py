"""A logged curve, checked once so that the rest of the engine can trust it."""

import numpy as np
from numpy.typing import ArrayLike

from aitkenwatch.aitken.family import Floats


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
        self.lr = None if lr is None else _vector("lr", np.full(count, lr) if np.isscalar(lr) else lr, count)
        if count and not ((self.step[1:] > self.step[:-1]).all() and np.isfinite(self.step[[0, -1]]).all()):
            if not np.isfinite(self.step).all():
                raise ValueError("step must hold finite numbers")
            lowest_later = np.minimum.accumulate(self.step[::-1])[::-1]
            kept = self[np.append(self.step[:-1] < lowest_later[1:], True)]
            self.loss, self.step, self.lr = kept.loss, kept.step, kept.lr

    def __len__(self) -> int:
        return len(self.loss)

    def __getitem__(self, points: slice | np.typing.NDArray[np.bool_]) -> "Curve":
        part = object.__new__(Curve)
        part.loss, part.step = self.loss[points], self.step[points]
        part.lr = None if self.lr is None else self.lr[points]
        return part

    def __repr__(self) -> str:
        return f"<Curve of {len(self)} points>"

    def until(self, step: float) -> "Curve":
        return self[: int(self.step.searchsorted(step, side="right"))]

    def with_values(self, values: Floats) -> "Curve":
        changed = self[:]
        changed.loss = values
        return changed

    def finite(self) -> "Curve":
        usable = np.isfinite(self.loss)
        return self if usable.all() else self[usable]

    def step_at(self, share: float) -> float:
        return float(self.step[0] + share * (self.step[-1] - self.step[0]))

    def final(self) -> float:
        """The mean of the values logged in the last 2% of the steps."""
        return float(self.loss[self.step.searchsorted(self.step_at(0.98)) :].mean())

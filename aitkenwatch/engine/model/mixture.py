"""Mixtures of logistic distributions: how the model says what may happen. The arrays may be numpy's or jax's."""

from typing import Any, NamedTuple

import numpy as np

from aitkenwatch.aitken.family import Floats

Array = Any
"""Of any library that has the standard array interface. Leading axes are a batch."""

_LEAST_LOG_WIDTH, _MOST_LOG_WIDTH = -4.5, 2.0
"""Tuned: no component may be so narrow that it fits one curve, or so wide that it fits none."""
_GRID = np.sinh(np.linspace(-4.0, 4.0, 49)) / 2
"""Where a distribution is tabulated, in spreads from its mean: closely in the middle, and far into its tails."""


def sigmoid(values: Array) -> Array:
    return 0.5 + 0.5 * values.__array_namespace__().tanh(values / 2)


def softmax(logits: Array) -> Array:
    xp = logits.__array_namespace__()
    weights = xp.exp(logits - logits.max(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True)


def width_from(log_width: Array) -> Array:
    xp = log_width.__array_namespace__()
    return xp.exp(xp.minimum(xp.maximum(log_width, _LEAST_LOG_WIDTH), _MOST_LOG_WIDTH))


class Mixture(NamedTuple):
    """The last axis holds the components."""

    weights: Array
    centres: Array
    widths: Array

    def of(self, end: int) -> "Mixture":
        """One of several that lie along the second last axis."""
        return Mixture(self.weights[..., end, :], self.centres[..., end, :], self.widths[..., end, :])

    @property
    def mean(self) -> Array:
        return (self.weights * self.centres).sum(axis=-1)

    @property
    def spread(self) -> Array:
        return (self.weights * (self.widths + abs(self.centres - self.mean[..., None]))).sum(axis=-1)

    def chance_under(self, values: Array) -> Array:
        """`values` has a last axis of its own, and so has the result."""
        standard = (values[..., None] - self.centres[..., None, :]) / self.widths[..., None, :]
        return (sigmoid(standard) @ self.weights[..., None])[..., 0]

    def density(self, value: Array) -> Array:
        xp = value.__array_namespace__()
        tail = xp.exp(-abs(value[..., None] - self.centres) / self.widths)
        return (self.weights * tail / (1 + tail) ** 2 / self.widths).sum(axis=-1)

    def quantiles(self, chances: Floats) -> Floats:
        """In numpy, of a row of mixtures, each at its own row of chances."""
        # A narrow component far from the mean would fall between the points of the grid.
        around_each = (self.centres - 2 * self.widths, self.centres, self.centres + 2 * self.widths)
        on_the_grid = self.mean[:, None] + self.spread[:, None] * _GRID
        values = np.sort(np.concatenate((on_the_grid, *around_each), axis=1), axis=1)
        # The networks' own precision, in which this largest of all the sums is quicker.
        single = Mixture(*(field.astype(np.float32) for field in self))
        under = single.chance_under(values.astype(np.float32))
        return np.array([np.interp(*row) for row in zip(chances, under, values, strict=True)])

"""The three measures of a loss: as it is logged, as a change from the present level, and in the network's units."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from aitkenwatch.aitken.family import Floats
from aitkenwatch.engine.curves.smoothing import LARGEST_HEIGHT

LARGEST_UNITS = 9.0
"""Units pass through sinh, which makes this some 4,000 times the scale."""
LARGEST_FACTOR = 1e13
"""Derived: a loss is held within this factor of the present one, which keeps its logarithm and its square finite."""
LARGEST_LOSS = 1e304

Figure = float | Floats


class Yardstick(NamedTuple):
    """Of one series or, with a column in place of each number, of many."""

    signed: bool
    """Whether it is a reward or a signed loss, which no floor may hold back."""
    floor: Figure
    height: Figure
    """The logarithm of the next."""
    above_floor: Figure
    """The present level, less the floor."""
    largest_gap: Figure
    largest_factor: Figure
    """How far a loss may lie from the floor: as it is, and in multiples of the present level's distance."""
    highest: Figure
    """The loss that it cannot pass."""
    scale: Figure
    """The change that is ordinary for this curve over this horizon."""

    @staticmethod
    def stacked(yardsticks: Sequence["Yardstick"]) -> "Yardstick":
        """All of them must be signed, or none."""
        figures = np.array([yardstick[1:] for yardstick in yardsticks])
        return Yardstick(yardsticks[0].signed, *figures.T[:, :, None])

    def change_to(self, loss: Figure) -> Floats:
        most = self.largest_gap
        factor = np.minimum(np.maximum(loss - self.floor, -most), most) / self.above_floor
        change: Floats = factor - 1 if self.signed else np.log(np.maximum(factor, 1 / LARGEST_FACTOR))
        return change

    def loss_after(self, change: Floats) -> Floats:
        if self.signed:
            most = self.largest_factor
            return self.floor + self.above_floor * np.minimum(np.maximum(1 + change, -most), most)
        losses = np.exp(np.minimum(self.height + change, LARGEST_HEIGHT)) + self.floor
        return np.minimum(np.maximum(losses, 0.0), self.highest)

    def units_of(self, change: Floats) -> Floats:
        return np.minimum(np.maximum(np.arcsinh(change / self.scale), -LARGEST_UNITS), LARGEST_UNITS)

    def change_of(self, units: Floats) -> Floats:
        return self.scale * np.sinh(np.minimum(np.maximum(units, -LARGEST_UNITS), LARGEST_UNITS))

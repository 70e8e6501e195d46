"""The engine works on falling losses; a score that rises is turned over on the way in and on the way out."""

from dataclasses import dataclass
from typing import Literal, TypeVar

from aitkenwatch.aitken.family import Floats
from aitkenwatch.engine.curves.curve import MIN_POINTS, Curve
from aitkenwatch.engine.curves.trend import fall_of

Mode = Literal["min", "max"]
Values = TypeVar("Values", float, Floats)

_MOST_OF_THE_FALL = 0.9
"""Tuned: a loss is taken to be falling until it has made this share of its whole fall."""


@dataclass(frozen=True)
class Direction:
    rises: bool = False
    ceiling: float = 0.0
    """The value of a rising metric that is turned into a loss of zero."""

    @staticmethod
    def of(curve: Curve, mode: Mode, ceiling: float | None) -> "Direction":
        """A ceiling that the curve has passed was wrong, and is dropped."""
        if mode == "min":
            return Direction()
        values = curve.finite().loss
        if ceiling is not None and len(values) and values.max() <= ceiling:
            return Direction(rises=True, ceiling=ceiling)
        # Every value turns negative, so that the engine assumes no floor.
        return Direction(rises=True, ceiling=min(0.0, 2 * float(values.min(initial=0.0))))

    def turn(self, values: Values) -> Values:
        """From the metric to a loss, or back."""
        return self.ceiling - values if self.rises else values

    def as_loss(self, curve: Curve) -> Curve:
        return curve.with_values(self.turn(curve.loss)) if self.rises else curve


def _while_it_fell(curve: Curve, loss: Curve | None) -> Curve:
    if loss is None or not len(loss):
        return curve[: max(len(curve) // 3, MIN_POINTS)]
    nearly_lowest = loss.loss[0] - _MOST_OF_THE_FALL * (loss.loss[0] - loss.loss.min())
    last_step = loss.step[(loss.loss <= nearly_lowest).argmax()]
    return curve[: max(len(curve.until(last_step)), MIN_POINTS)]


def guess_mode(curve: Curve, known_loss: Curve | None) -> Mode:
    """A series is taken to improve in the way that it moved while the run's loss fell, or else over all."""
    curve = curve.finite()
    fall = fall_of(_while_it_fell(curve, known_loss))
    if not fall.is_clear:
        fall = fall_of(curve)
    return "min" if fall.amount >= 0 else "max"

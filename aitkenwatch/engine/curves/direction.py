"""The engine works on falling losses; a score that rises is turned over on the way in and on the way out."""

from dataclasses import dataclass
from typing import Literal, TypeVar

from aitkenwatch.aitken.family import Floats
from aitkenwatch.engine.curves.curve import Curve

Mode = Literal["min", "max"]
Values = TypeVar("Values", float, Floats)


@dataclass(frozen=True)
class Direction:
    rises: bool = False
    ceiling: float = 0.0
    """The value of a rising metric that is turned into a loss of zero."""

    @staticmethod
    def of(curve: Curve, mode: Mode, ceiling: float | None) -> "Direction":
        """A rising metric that has kept within 0 and 1 is taken for a share, which cannot pass 1."""
        if mode == "min":
            return Direction()
        values = curve.finite().loss
        if len(values) and values.min() >= 0:
            for bound in (1.0, ceiling):
                if bound is not None and values.max() <= bound:
                    return Direction(rises=True, ceiling=bound)
        # Every value turns negative, so that the engine assumes no floor.
        return Direction(rises=True, ceiling=min(0.0, 2 * float(values.min(initial=0.0))))

    def turn(self, values: Values) -> Values:
        """From the metric to a loss, or back."""
        return self.ceiling - values if self.rises else values

    def as_loss(self, curve: Curve) -> Curve:
        return curve.with_values(self.turn(curve.loss)) if self.rises else curve

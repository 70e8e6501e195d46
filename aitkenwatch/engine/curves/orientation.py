"""The engine works on falling losses; a score that rises is turned over on the way in and on the way out."""

from dataclasses import dataclass
from typing import TypeVar

from aitkenwatch.aitken.family import Floats
from aitkenwatch.engine.curves.curve import Curve

Values = TypeVar("Values", float, Floats)


@dataclass(frozen=True)
class Orientation:
    rises: bool = False
    ceiling: float = 0.0

    @staticmethod
    def of(curve: Curve, mode: str, ceiling: float | None) -> "Orientation":
        """A rising metric that has kept within 0 and 1 is taken for a share, which cannot pass 1."""
        if mode not in ("min", "max"):
            raise ValueError(f"mode must be 'min' or 'max', not {mode!r}")
        if mode == "min":
            return Orientation()
        values = curve.finite().loss
        if len(values) and values.min() >= 0:
            for bound in (1.0, ceiling):
                if bound is not None and values.max() <= bound:
                    return Orientation(True, bound)
        # Every value turns negative, so that the engine assumes no floor.
        return Orientation(True, min(0.0, 2 * float(values.min(initial=0.0))))

    def turn(self, values: Values) -> Values:
        """From the metric to a loss, or back."""
        return self.ceiling - values if self.rises else values

    def as_loss(self, curve: Curve) -> Curve:
        return curve.with_values(self.turn(curve.loss)) if self.rises else curve

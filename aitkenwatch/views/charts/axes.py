"""An axis: from values to shares of its length, and round ticks."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from aitkenwatch.logs.model.points import Floats


def round_step(rough: float) -> float:
    """The smallest of 1, 2 and 5 times a power of ten that is at least `rough`."""
    power = 10.0 ** math.floor(math.log10(rough))
    return next(factor * power for factor in (1, 2, 5, 10) if factor * power >= rough * (1 - 1e-9))


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    log: bool = False

    @staticmethod
    def around(low: float, high: float, log: bool, grain: int) -> "Axis":
        """Rounded outwards, so that the picture holds still while points arrive."""
        log = log and low > 0
        low, high = np.log10([low, high]).clip(-305, 305) if log else np.clip([low, high], -1e305, 1e305)
        least = max(1e-9 * max(abs(low), abs(high)), 1e-290)
        if high - low < least:
            low, high = low - (pad := 0.1 if log else max(0.05 * abs(low), least) if low else 1.0), high + pad
        step = round_step((high - low) / grain)
        low, high = math.floor(low / step) * step, math.ceil(high / step) * step
        return Axis(10 ** max(low, -307), 10 ** min(high, 307), True) if log else Axis(low, high)

    def share(self, values: ArrayLike, furthest: float = 9.0) -> Floats:
        """From 0 to 1 along the axis, and at most `furthest` either way."""
        with np.errstate(all="ignore"):
            if self.log:
                shares = (np.log(np.maximum(values, 1e-308)) - math.log(self.low)) / (
                    math.log(self.high) - math.log(self.low)
                )
            else:
                shares = np.subtract(values, self.low) / (self.high - self.low)
            return np.asarray(np.clip(shares, -furthest, furthest))

    def value(self, shares: ArrayLike) -> Floats:
        if self.log:
            return np.asarray(
                np.exp(math.log(self.low) + np.multiply(shares, math.log(self.high) - math.log(self.low)))
            )
        return np.asarray(self.low + np.multiply(shares, self.high - self.low))

    def ticks(self, most: int) -> list[float]:
        most = max(most, 2)
        if self.log and self.high > 4 * self.low:
            decades = range(math.floor(math.log10(self.low)), math.floor(math.log10(self.high)) + 1)
            for factors in ((1, 2, 5), (1, 3), (1,)):
                found = [it for power in decades for f in factors if self.low <= (it := f * 10.0**power) <= self.high]
                if len(found) <= most:
                    break
            return found[:: len(found) // (most + 1) + 1]
        step = round_step((self.high - self.low) / most)
        return [
            index * step for index in range(math.ceil(self.low / step - 1e-9), math.floor(self.high / step + 1e-9) + 1)
        ]

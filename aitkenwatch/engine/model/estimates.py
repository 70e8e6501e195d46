"""From a belief, in units, to the figures that people read: a value with its interval, a band and a risk."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from aitkenwatch.aitken.family import Floats
from aitkenwatch.engine.model.features import KNOTS, Features
from aitkenwatch.engine.model.mixture import softmax
from aitkenwatch.engine.model.network import HIGH, LOW, MIDDLE, Belief
from aitkenwatch.engine.model.outcome import BEST_LEVEL, BEST_LOGGED, FINAL
from aitkenwatch.engine.model.parameters import Caution

_SAMPLES = 40
_CHANCES = np.arange(1, 2 * _SAMPLES) / (2 * _SAMPLES)
"""Every other one stands for an equal share of the outcomes, and those between them are the guesses that are tried."""
_EXACT_ENOUGH = 1e-3
"""No guess gains anything by coming nearer than this share of the value."""
_MEAN_ERROR_WEIGHT = 5.0
"""Derived: at a mean error of a fifth, this makes a share off the mean error worth the same share off the typical."""
_NEARLY_AS_GOOD = 0.03
"""Tuned: guesses whose costs differ by about this are averaged, so that the forecast does not jump between them."""
_LEAST_CHANCE = 1e-9
_LEAST_MARGIN = 1e-3


def _best_guess(values: Floats) -> Floats:
    """A weight for each guess in `values`, by its expected relative error: the typical one and the mean together."""
    outcomes, guesses = values[::2], values[1::2, None]
    errors = np.abs(guesses - outcomes) / (np.abs(guesses) / 2 + np.abs(outcomes) / 2 + 1e-300)
    costs = (np.log(np.maximum(errors, _EXACT_ENOUGH)) + _MEAN_ERROR_WEIGHT * errors).sum(axis=1) / _SAMPLES
    return np.asarray(softmax(-costs / _NEARLY_AS_GOOD))


@dataclass(frozen=True)
class Estimates:
    """Each is worked out when it is first asked for, since most cuts of a run are asked only for their risk."""

    features: Features
    alone: Belief
    """From the run's own curves."""
    belief: Belief
    """The same object, unless finished runs had a say."""
    caution: Caution

    @property
    def _tail(self) -> float:
        if self.belief is not self.alone:
            return self.caution.history_tail
        return self.caution.score_tail if self.features.role == "score" else self.caution.loss_tail

    def _interval(self, end: int, start: float, most: float = math.inf) -> Floats:
        """Low, best guess and high, in units from the change `start`."""
        features = self.features
        chances = np.concatenate((_CHANCES, [self._tail, 1 - self._tail]))
        units = np.minimum(self.belief.ends.of(end).quantiles(chances), most)
        samples, (low, high) = units[:-2], units[-2:]
        values = features.direction.turn(features.loss_after(start + features.change_of(samples)))
        return np.array([low, min(max(_best_guess(values) @ samples[1::2], low), high), high])

    @cached_property
    def changes(self) -> Floats:
        """Low, middle and high at the knots. The band gives the shape, and the final mixture where it ends."""
        low, final, high = self._interval(FINAL, start=0.0)
        band = self.belief.band
        middle = band[MIDDLE] + KNOTS * (final - band[MIDDLE, -1])
        under = np.maximum(band[MIDDLE] - band[LOW], _LEAST_MARGIN)
        over = np.maximum(band[HIGH] - band[MIDDLE], _LEAST_MARGIN)
        # The curve starts from the smoothed level, whatever the network makes of the present.
        middle[0] = 0.0
        rows = (middle - under * (final - low) / under[-1], middle, middle + over * (high - final) / over[-1])
        return self.features.change_of(np.array(rows))

    @cached_property
    def final_best(self) -> Floats:
        """Low, middle and high for the lowest loss that will have been logged by the horizon."""
        features = self.features
        start = float(features.change_to(features.best_logged))
        units = self._interval(BEST_LOGGED, start, most=0.0)
        losses = np.minimum(features.loss_after(start + features.change_of(units)), features.best_logged)
        return np.where(units < 0, losses, features.best_logged)

    def risk(self, gain: float) -> float:
        features = self.features
        if not features.smoothed.signed and gain >= features.best > 0:
            return 0.0
        units = features.units_of_gain(np.array([gain]))
        chance = float(self.alone.ends.of(BEST_LEVEL).chance_under(units)[0])
        if self.belief is not self.alone:
            # Finished runs may warn of a gain to come, but a stop must rest on this run's own evidence.
            chance = max(chance, float(self.belief.ends.of(BEST_LEVEL).chance_under(units)[0]))
        chance = min(max(chance, _LEAST_CHANCE), 1 - _LEAST_CHANCE)
        log_odds = self.caution.risk_slope * math.log(chance / (1 - chance)) + self.caution.risk_shift
        return 1 / (1 + math.exp(-log_odds))

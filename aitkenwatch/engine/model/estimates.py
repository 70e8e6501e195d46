"""From a belief, in units, to the figures that people read: a value with its interval, a band and a risk."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from aitkenwatch.aitken.family import Floats
from aitkenwatch.engine.curves.rows import in_groups
from aitkenwatch.engine.model.features import KNOTS, Features
from aitkenwatch.engine.model.mixture import Mixture, softmax
from aitkenwatch.engine.model.network import HIGH, LOW, MIDDLE, Belief
from aitkenwatch.engine.model.outcome import BEST_LEVEL, BEST_LOGGED, FINAL
from aitkenwatch.engine.model.parameters import Caution
from aitkenwatch.engine.model.yardstick import Yardstick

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
    """A weight for each guess in a row of values, by its expected relative error: the typical and the mean together."""
    outcomes, guesses = values[:, None, ::2], values[:, 1::2, None]
    errors = np.abs(guesses - outcomes) / (np.abs(guesses) / 2 + (np.abs(outcomes) / 2 + 1e-300))
    errors = errors.astype(np.float32)
    costs = (np.log(np.maximum(errors, _EXACT_ENOUGH)) + _MEAN_ERROR_WEIGHT * errors).sum(axis=2) / _SAMPLES
    return np.asarray(softmax(-costs.astype(np.float64) / _NEARLY_AS_GOOD))


class Outlook(NamedTuple):
    changes: Floats
    """Low, middle and high at the knots."""
    losses: Floats
    """The same, as losses."""
    final_best: Floats
    """Low, middle and high for the lowest loss that will have been logged by the horizon."""


@dataclass(eq=False)
class Estimates:
    features: Features
    alone: Belief
    """From the run's own curves."""
    belief: Belief
    """The same object, unless finished runs had a say."""
    caution: Caution
    known_outlook: Outlook | None = None

    @property
    def tail(self) -> float:
        if self.belief is not self.alone:
            return self.caution.history_tail
        return self.caution.score_tail if self.features.role == "score" else self.caution.loss_tail

    @property
    def outlook(self) -> Outlook:
        """It is worked out when it is first asked for, since most cuts of a run are asked only for their risk."""
        if self.known_outlook is None:
            [self.known_outlook] = _outlooks([self])
        return self.known_outlook

    def risk(self, gain: float) -> float:
        features = self.features
        if not features.smoothed.signed and gain >= features.best > 0:
            return 0.0
        units = np.array([features.units_of_gain(gain)])
        chance = float(self.alone.ends.of(BEST_LEVEL).chance_under(units)[0])
        if self.belief is not self.alone:
            # Finished runs may warn of a gain to come, but a stop must rest on this run's own evidence.
            chance = max(chance, float(self.belief.ends.of(BEST_LEVEL).chance_under(units)[0]))
        chance = min(max(chance, _LEAST_CHANCE), 1 - _LEAST_CHANCE)
        log_odds = self.caution.risk_slope * math.log(chance / (1 - chance)) + self.caution.risk_shift
        return 1 / (1 + math.exp(-log_odds))


class _Alike:
    """Estimates with as many components as each other, a row for each."""

    def __init__(self, estimates: Sequence[Estimates]) -> None:
        self._yardstick = Yardstick.stacked([it.features.yardstick for it in estimates])
        self._ends = Mixture(*map(np.array, zip(*(it.belief.ends for it in estimates), strict=True)))
        self._band = np.array([it.belief.band for it in estimates])
        self._best_logged = np.array([[it.features.best_logged] for it in estimates])
        self._ceiling = np.array([[it.features.direction.ceiling] for it in estimates])
        self._chances = np.empty((len(estimates), len(_CHANCES) + 2))
        self._chances[:, :-2] = _CHANCES
        self._chances[:, -2:] = [(it.tail, 1 - it.tail) for it in estimates]

    def _interval(self, end: int, start: Floats | float, most: float = math.inf) -> Floats:
        """Low, best guess and high, in units from the change `start`."""
        yardstick = self._yardstick
        units = np.minimum(self._ends.of(end).quantiles(self._chances), most)
        samples, low, high = units[:, :-2], units[:, -2], units[:, -1]
        # A relative error is of the metric's own value, whose sign does not matter. A loss has a ceiling of 0.
        values = yardstick.loss_after(start + yardstick.change_of(samples)) - self._ceiling
        guess = np.vecdot(_best_guess(values), samples[:, 1::2])
        return np.array([low, np.minimum(np.maximum(guess, low), high), high]).T

    def _changes(self) -> Floats:
        """By band, row and knot. The band gives the shape, and the final mixture where it ends."""
        low, final, high = self._interval(FINAL, start=0.0).T[:, :, None]
        band = self._band
        middle = band[:, MIDDLE] + KNOTS * (final - band[:, MIDDLE, -1:])
        under = np.maximum(band[:, MIDDLE] - band[:, LOW], _LEAST_MARGIN)
        over = np.maximum(band[:, HIGH] - band[:, MIDDLE], _LEAST_MARGIN)
        # The curve starts from the smoothed level, whatever the network makes of the present.
        middle[:, 0] = 0.0
        rows = (middle - under * (final - low) / under[:, -1:], middle, middle + over * (high - final) / over[:, -1:])
        return self._yardstick.change_of(np.array(rows))

    def _final_best(self) -> Floats:
        yardstick, best_logged = self._yardstick, self._best_logged
        start = yardstick.change_to(best_logged)
        units = self._interval(BEST_LOGGED, start, most=0.0)
        losses = np.minimum(yardstick.loss_after(start + yardstick.change_of(units)), best_logged)
        return np.where(units < 0, losses, best_logged)

    def outlooks(self) -> Iterable[Outlook]:
        changes = self._changes()
        losses = self._yardstick.loss_after(changes)
        return map(Outlook, changes.swapaxes(0, 1), losses.swapaxes(0, 1), self._final_best())


def _outlooks(estimates: Sequence[Estimates]) -> list[Outlook]:
    def kind(one: Estimates) -> tuple[bool, int]:
        return one.features.smoothed.signed, one.belief.ends.weights.shape[-1]

    return in_groups(lambda alike: _Alike(alike).outlooks(), estimates, kind)


def work_out(estimates: Sequence[Estimates]) -> None:
    """Their outlooks, together, which is several times as quick as one by one."""
    for one, outlook in zip(estimates, _outlooks(estimates), strict=True):
        one.known_outlook = outlook

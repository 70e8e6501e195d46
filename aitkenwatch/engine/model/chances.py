"""Chances that are read from a prediction's band: of being under a level, and of meeting one on the way."""

import math
from typing import NamedTuple

import numpy as np

from aitkenwatch.aitken.family import Floats
from aitkenwatch.engine.model.mixture import Array, sigmoid
from aitkenwatch.engine.model.network import BAND_QUANTILES, HIGH
from aitkenwatch.engine.model.prediction import Prediction

_EDGE_LOG_ODDS = math.log(BAND_QUANTILES[HIGH] / (1 - BAND_QUANTILES[HIGH]))
"""Derived: the log odds at the edge of a band."""
_LEAST_WIDTH = 1e-9
"""A band may have no width, on an exact log or against a ceiling."""
_SHARES = (np.arange(40) + 0.5) / 40
_SAMPLED_LOG_ODDS = np.log(_SHARES / (1 - _SHARES))
"""Each stands for an equal share of the outcomes."""
_ON_THE_WAY = np.linspace(0, 1, 17)[1:]
"""Where a level may be met: shares of the way, in the logarithm of the step."""


class Correction(NamedTuple):
    """From the log odds at the most hopeful step to those of meeting a level at any step."""

    slope: float
    tail: float
    shift: float


CORRECTION = Correction(slope=1.17, tail=2.62, shift=0.20)
"""Tuned, by `benchmarks.chances --fit`."""


def tempered(log_odds: Array, tail: float) -> Array:
    """Nearly the same up to `tail`, and ever less beyond: real curves surprise more often than a logistic does."""
    return tail * np.arcsinh(log_odds / tail)


def corrected_chance(log_odds: Array, trust: Array, correction: Correction = CORRECTION) -> Array:
    """The correction is for noisy logs: a clean one meets a level only by being under it."""
    learned = correction.slope * tempered(log_odds, correction.tail) + correction.shift
    return sigmoid(np.asarray(trust * log_odds + (1 - trust) * learned))


def _in_units(prediction: Prediction, losses: Floats) -> Floats:
    return prediction.features.units_of(prediction.features.change_to(losses))


def log_odds_under(prediction: Prediction, losses: Floats, steps: Floats) -> Floats:
    """That the level at a step is under a loss. Each side of the band is half a logistic, in the model's units."""
    low, middle, high = _in_units(prediction, prediction.band(steps))
    distance = _in_units(prediction, losses) - middle
    width = np.where(distance < 0, middle - low, high - middle)
    return np.asarray(_EDGE_LOG_ODDS * distance / np.maximum(width, _LEAST_WIDTH))


def outcomes_at(prediction: Prediction, step: float) -> Floats:
    """Equally likely losses at a step, from the same distribution."""
    low, middle, high = _in_units(prediction, prediction.band(np.array([step])))
    width = np.where(_SAMPLED_LOG_ODDS < 0, middle - low, high - middle)
    units = middle + width * _SAMPLED_LOG_ODDS / _EDGE_LOG_ODDS
    return prediction.features.loss_after(prediction.features.change_of(units))


def most_hopeful_log_odds(prediction: Prediction, loss: float, last_step: float) -> float:
    """The highest log odds of being under a loss at any one step until the last."""
    smoothed = prediction.smoothed
    reach = max((last_step - smoothed.origin) / smoothed.span, 1.0)
    steps = smoothed.origin + smoothed.span * reach**_ON_THE_WAY
    return float(log_odds_under(prediction, np.array([loss]), steps).max())


def chance_of_meeting(prediction: Prediction, loss: float, last_step: float) -> float:
    """That the level comes down to a loss at some time until the last step."""
    return float(corrected_chance(most_hopeful_log_odds(prediction, loss, last_step), prediction.trust))

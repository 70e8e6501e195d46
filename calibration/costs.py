"""What fitting minimises. Each part is a proper score, so that the truth is the best answer. The weights are tuned."""

import jax.numpy as jnp
import numpy as np

from aitkenwatch.engine.model.features import KNOTS
from aitkenwatch.engine.model.mixture import Array, Mixture
from aitkenwatch.engine.model.network import BAND_QUANTILES, MIDDLE, Network, beliefs_from
from aitkenwatch.engine.model.outcome import BEST_LEVEL, BEST_LOGGED, FINAL
from calibration.examples import Answers, Examples

_FINAL_WEIGHT = 4.0
_BEST_WEIGHT = 3.0
_RISK_WEIGHT = 3.0
_KNOT_WEIGHTS = np.where(KNOTS == 1, 1.0, 0.25)
_QUANTILE_WEIGHTS = np.array([[1.0], [2.0], [1.0]])
_MIDDLE_KNEE = 0.5
"""Misses far past this count less towards the middle curve, which draws it to the likeliest outcome."""
_GAINS = np.array([-2.5, -1.5, -0.8, -0.4, -0.15, 0.0, 0.15, 0.4, 0.9, 1.8])
"""Units at which the risk is also scored, so that it holds for any tolerance."""
_THRESHOLD_WEIGHTS = np.concatenate(([0.4, 1.0, 0.7, 0.3], np.full(len(_GAINS), 0.15)))
"""For each of TOLERANCES, and then of those."""
_NO_GAIN = -1e-3
_LEAST_DENSITY = 1e-3
_LEAST_CHANCE = 1e-4
"""However wild one real curve is, it can cost no more than these imply."""


def _band_cost(band: Array, answers: Answers) -> Array:
    miss = band - answers.curve[:, None]
    pinball = miss * ((miss > 0) - np.array(BAND_QUANTILES)[:, None])
    softened = (0.5 + _MIDDLE_KNEE) / 2 * jnp.log(abs(miss[:, MIDDLE]) + _MIDDLE_KNEE)
    costs = pinball.at[:, MIDDLE].set(softened) * _QUANTILE_WEIGHTS
    return (costs.sum(axis=1) * answers.curve_known) @ _KNOT_WEIGHTS


def _best_logged_cost(mixture: Mixture, truth: Array) -> Array:
    """Where no new best came, all that matters is the chance that was given to that."""
    no_gain = 1 - mixture.chance_under(jnp.zeros((len(truth), 1)))[:, 0]
    return -jnp.log(jnp.where(truth < _NO_GAIN, mixture.density(truth), no_gain) + _LEAST_DENSITY)


def _risk_cost(mixture: Mixture, truth: Array, tolerances: Array) -> Array:
    thresholds = jnp.concatenate((tolerances, jnp.broadcast_to(_GAINS, (len(truth), len(_GAINS)))), axis=1)
    risk = mixture.chance_under(thresholds)
    return -jnp.log(jnp.where(truth[:, None] < thresholds, risk, 1 - risk) + _LEAST_CHANCE) @ _THRESHOLD_WEIGHTS


def ends_costs(ends: Mixture, answers: Answers) -> Array:
    """For each row and end."""
    truth = answers.ends
    costs = (
        _FINAL_WEIGHT * -jnp.log(ends.of(FINAL).density(truth[:, FINAL]) + _LEAST_DENSITY),
        _BEST_WEIGHT * _best_logged_cost(ends.of(BEST_LOGGED), truth[:, BEST_LOGGED]),
        _RISK_WEIGHT * _risk_cost(ends.of(BEST_LEVEL), truth[:, BEST_LEVEL], answers.tolerances),
    )
    return jnp.stack(costs, axis=1) * answers.ends_known


def network_cost(network: Network, batch: Examples) -> Array:
    belief = beliefs_from(network.outputs(batch.inputs))
    return (_band_cost(belief.band, batch.answers) + ends_costs(belief.ends, batch.answers).sum(axis=1)).mean()

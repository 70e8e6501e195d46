"""Fits the network under pinball loss."""

from collections.abc import Callable
from itertools import pairwise

import jax
import jax.numpy as jnp
import numpy as np
import optax
from numpy.random import Generator

from aitkenwatch.engine.model.features import KNOTS
from aitkenwatch.engine.model.network import BAND_OUTPUTS, BAND_QUANTILES, BEST_QUANTILES, Network, Singles
from calibration.examples import Examples

MODAL = 0.5
"""Tuned: misses far past this count less towards the middle curve, which draws it to the most likely outcome."""
WEIGHT_DECAY = 0.05
HIDDEN = (256, 160, 128)
WARM_UP_STEPS = 200
_LEVELS = np.concatenate((np.repeat(BAND_QUANTILES, len(KNOTS)), BEST_QUANTILES))
_ANSWER = np.concatenate((np.tile(np.arange(len(KNOTS)), len(BAND_QUANTILES)), [len(KNOTS)] * len(BEST_QUANTILES)))
_KNOT_WEIGHT = np.where(KNOTS == 1, 1.0, 0.25)
_WEIGHT = np.concatenate((_KNOT_WEIGHT, 2 * _KNOT_WEIGHT, _KNOT_WEIGHT, [1.5, 1.5, 1, 0.7, 0.3]))
_ON_MIDDLE_CURVE = np.arange(len(_LEVELS)) // len(KNOTS) == 1


def untrained(rng: Generator, inputs: int) -> Network:
    sizes = (inputs, *HIDDEN, BAND_OUTPUTS + len(BEST_QUANTILES))
    weights = [(rng.standard_normal(shape) / np.sqrt(shape[0])).astype(np.float32) for shape in pairwise(sizes)]
    weights[-1] *= 0.1
    biases = [np.zeros(size, np.float32) for size in sizes[1:]]
    return Network(weights, biases, np.zeros((inputs, sizes[-1]), np.float32))


def _loss(network: Network, inputs: Singles, answers: Singles) -> jax.Array:
    truth = answers[:, _ANSWER]
    miss = jnp.where(jnp.isnan(truth), 0.0, network.outputs(inputs) - jnp.nan_to_num(truth))
    pinball = miss * ((miss > 0) - _LEVELS)
    modal = (0.5 + MODAL) / 2 * jnp.log1p(jnp.abs(miss) / MODAL)
    return (jnp.where(_ON_MIDDLE_CURVE, modal, pinball) * _WEIGHT).sum(axis=1).mean()


def descend(
    rng: Generator, start: Network, draw: Callable[[], Examples], steps: int, rate: float, jitter: float
) -> Network:
    """AdamW from `start`, with a short warm-up and a linear decay."""
    warm_up = optax.linear_schedule(0.0, 1.0, WARM_UP_STEPS)
    decay = optax.linear_schedule(rate, 0.0, steps)
    optimiser = optax.adamw(lambda step: warm_up(step + 1) * decay(step), b2=0.99, weight_decay=WEIGHT_DECAY)

    @jax.jit
    def improve(
        network: Network, state: optax.OptState, inputs: Singles, answers: Singles
    ) -> tuple[Network, optax.OptState]:
        updates, state = optimiser.update(jax.grad(_loss)(network, inputs, answers), state, network)
        return optax.apply_updates(network, updates), state

    network, state = start, optimiser.init(start)
    for _ in range(steps):
        batch = draw()
        # Noise on the inputs keeps the network from recognising the few real curves. Absent inputs stay absent.
        noise = jitter * (batch.inputs != 0) * (rng.random(batch.inputs.shape, np.float32) - 0.5)
        network, state = improve(network, state, (batch.inputs + noise).astype(np.float32), batch.answers)
    fitted: Network = jax.device_get(network)
    return fitted

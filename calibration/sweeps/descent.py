"""Fits one member of the network."""

from collections.abc import Callable
from itertools import pairwise

import jax
import jax.numpy as jnp
import numpy as np
import optax
from numpy.random import Generator

from aitkenwatch.sweep.chance import BREAKS_RECORD, ENDS_BEST, GO_ON, Network
from calibration.sweeps.examples import MOMENTS, Examples

HIDDEN = (64, 64)
PRICE_OF_REGRET = 12.0
"""Tuned: a point of regret is as bad as this many points of the sweep's compute."""
_CHANCE_WEIGHT, _RECORD_WEIGHT = 3.0, 1.0
_DECISIVENESS = 3.0
"""Tuned: how sharply later decisions are taken to follow the network, when an earlier one is valued."""
WEIGHT_DECAY = 0.05
WARM_UP_STEPS = 50
_ADAM = optax.scale_by_adam(b2=0.99)


def untrained(rng: Generator, inputs: int) -> Network:
    sizes = (inputs, *HIDDEN, GO_ON + 1)
    weights = [rng.normal(0, np.sqrt(1.5 / shape[0]), (1, *shape)).astype(np.float32) for shape in pairwise(sizes)]
    weights[-1] *= 0.1
    return Network(weights, [np.zeros((1, 1, size), np.float32) for size in sizes[1:]])


def _gain_of_going_on(go_on: jax.Array, batch: Examples) -> jax.Array:
    """What pruning at a moment costs, less what the network's own later decisions would. A whole run costs 1."""
    cost_of_pruning = batch.done + PRICE_OF_REGRET * batch.regret
    prunes = jax.nn.sigmoid(-_DECISIVENESS * jax.lax.stop_gradient(go_on)) * batch.may_prune
    costs = [jnp.ones(len(go_on))]
    for later in range(MOMENTS - 1, 0, -1):
        costs.append(prunes[:, later] * cost_of_pruning[:, later] + (1 - prunes[:, later]) * costs[-1])
    return jnp.asarray(cost_of_pruning) - jnp.stack(costs[::-1], axis=1)


def _loss(network: Network, batch: Examples) -> jax.Array:
    """A choice that is weighted by what hangs on it is best made at zero, where gain and waste are equal."""
    runs, _, inputs = batch.inputs.shape
    outputs = jnp.asarray(network.outputs(batch.inputs.reshape(-1, inputs))).reshape(runs, MOMENTS, -1)
    gain = _gain_of_going_on(outputs[..., GO_ON], batch)
    miss = optax.sigmoid_binary_cross_entropy
    losses = (
        _CHANCE_WEIGHT * miss(outputs[..., ENDS_BEST], batch.ends_best)
        + _RECORD_WEIGHT * miss(outputs[..., BREAKS_RECORD], batch.breaks_record)
        + jnp.abs(gain) * batch.may_prune * miss(outputs[..., GO_ON], 1.0 * (gain > 0))
    )
    return jnp.mean(losses * batch.weight)


@jax.jit
def _improve(network: Network, state: optax.OptState, batch: Examples, rate: float) -> tuple[Network, optax.OptState]:
    updates, state = _ADAM.update(jax.grad(_loss)(network, batch), state)
    return jax.tree.map(lambda it, update: it - rate * (update + WEIGHT_DECAY * it), network, updates), state


def descend(
    rng: Generator, start: Network, draw: Callable[[], Examples], steps: int, rate: float, jitter: float
) -> Network:
    """AdamW from `start`, with a short warm-up and a linear decay."""
    network, state = start, _ADAM.init(start)
    for step in range(steps):
        batch = draw()
        # Noise on the inputs keeps the network from recognising the few real sweeps. Absent inputs stay absent.
        noise = jitter * rng.standard_normal(batch.inputs[:, :1].shape, np.float32)
        batch = batch._replace(inputs=batch.inputs + noise * (batch.inputs != 0))
        share_of_rate = min(1, (step + 1) / WARM_UP_STEPS) * (1 - step / steps)
        network, state = _improve(network, state, batch, rate * share_of_rate)
    fitted: Network = jax.device_get(network)
    return fitted

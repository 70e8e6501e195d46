"""Fits a network by AdamW. This module and the costs that it is given are all that needs jax."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import jax
import numpy as np
import optax
from numpy.random import Generator

from aitkenwatch.engine.model.mixture import Array
from aitkenwatch.engine.model.network import Network

Cost = Callable[[Network, Array], Array]
"""Of a network on a batch."""

_WARM_UP_STEPS = 100
_LARGEST_GRADIENT = 10.0
_SQUARES_KEPT = 0.99
_QUIET_START = 0.1
"""Tuned: the last layer starts this small, so that the first outputs are about its biases."""


class Course(NamedTuple):
    steps: int
    rate: float
    weight_decay: float


def rows_of(table: Array, rows: Array) -> Array:
    """From each array of a named tuple."""
    return jax.tree.map(lambda column: column[rows], table)


def joined(tables: Sequence[Array]) -> Array:
    return jax.tree.map(lambda *columns: np.concatenate(columns), *tables)


def untrained(rng: Generator, sizes: Sequence[int], first_outputs: Array) -> Network:
    """One member, whose layers have these sizes from its inputs on."""
    sizes = (*sizes, len(first_outputs))
    weights = [rng.standard_normal((1, *shape), np.float32) / shape[0] ** 0.5 for shape in pairwise(sizes)]
    weights[-1] *= _QUIET_START
    biases = [np.zeros((1, 1, size), np.float32) for size in sizes[1:]]
    biases[-1] += first_outputs
    return Network(weights, biases, skip=np.zeros((1, sizes[0], sizes[-1]), np.float32))


def _optimiser(rate: Array, weight_decay: Array) -> optax.GradientTransformation:
    adam = optax.adamw(
        rate,
        b2=_SQUARES_KEPT,
        weight_decay=weight_decay,
        mask=lambda network: jax.tree.map(lambda array: array.shape[1] > 1, network),
    )
    return optax.chain(optax.clip_by_global_norm(_LARGEST_GRADIENT), adam)


@partial(jax.jit, static_argnums=0)
def _step(cost: Cost, network: Network, state: Array, batch: Array, rate: Array, decay: Array) -> tuple[Network, Array]:
    updates, state = _optimiser(rate, decay).update(jax.grad(cost)(network, batch), state, network)
    return optax.apply_updates(network, updates), state


def descend(start: Network, cost: Cost, draw_batch: Callable[[], Array], course: Course) -> Network:
    """With a short warm-up and a linear decay."""
    network, state = start, _optimiser(course.rate, course.weight_decay).init(start)
    for step in range(course.steps):
        rate = course.rate * min((step + 1) / _WARM_UP_STEPS, 1.0) * (1 - step / course.steps)
        network, state = _step(cost, network, state, draw_batch(), rate, course.weight_decay)
    fitted: Network = jax.tree.map(np.asarray, network)
    return fitted

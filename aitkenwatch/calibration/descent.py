"""Fits the network by Adam under pinball loss."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
from numpy.random import Generator

from aitkenwatch.calibration.examples import Examples
from aitkenwatch.engine.model.features import KNOTS
from aitkenwatch.engine.model.network import BAND_OUTPUTS, BAND_QUANTILES, BEST_QUANTILES, Network, Singles

MODAL = 0.5
"""Tuned: misses far past this count less towards the middle curve, which draws it to the most likely outcome."""
WEIGHT_DECAY = 0.05
HIDDEN = (256, 160, 128)
_LEVELS = np.concatenate((np.repeat(BAND_QUANTILES, len(KNOTS)), BEST_QUANTILES)).astype(np.float32)
_ANSWER = np.concatenate((np.tile(np.arange(len(KNOTS)), len(BAND_QUANTILES)), [len(KNOTS)] * len(BEST_QUANTILES)))
_KNOT_WEIGHT = np.where(KNOTS == 1, 1.0, 0.25)
_WEIGHT = np.concatenate((_KNOT_WEIGHT, 2 * _KNOT_WEIGHT, _KNOT_WEIGHT, [1.5, 1.5, 1, 0.7, 0.3])).astype(np.float32)
_MEDIANS = slice(len(KNOTS), 2 * len(KNOTS))


def untrained(rng: Generator, inputs: int) -> Network:
    sizes = (inputs, *HIDDEN, BAND_OUTPUTS + len(BEST_QUANTILES))
    weights = [(rng.standard_normal(shape) / np.sqrt(shape[0])).astype(np.float32) for shape in pairwise(sizes)]
    weights[-1] *= 0.1
    biases = [np.zeros(size, np.float32) for size in sizes[1:]]
    return Network(weights, biases, np.zeros((inputs, sizes[-1]), np.float32))


def _gradients(network: Network, batch: Examples, rng: Generator, jitter: float) -> list[Singles]:
    # Noise on the inputs keeps the network from recognising the few real curves. Absent inputs stay absent.
    inputs = batch.inputs + jitter * (batch.inputs != 0) * (rng.random(batch.inputs.shape, np.float32) - 0.5)
    *layers, outputs = network.activations(inputs)
    miss = outputs - batch.answers[:, _ANSWER]
    slope = np.where(np.isnan(miss), 0, (miss > 0) - _LEVELS) * (_WEIGHT / len(batch))
    slope[:, _MEDIANS] *= (0.5 + MODAL) / (np.abs(np.nan_to_num(miss[:, _MEDIANS])) + MODAL)
    gradient = last = slope.astype(np.float32)
    weights, biases = [], []
    for layer, weight in zip(layers[::-1], network.weights[::-1], strict=True):
        weights.append(layer.T @ gradient)
        biases.append(gradient.sum(axis=0))
        if layer is not inputs:
            gradient = (gradient @ weight.T) * (layer > 0)
    return [*weights[::-1], *biases[::-1], inputs.T @ last]


def descend(
    rng: Generator, start: Network, draw: Callable[[], Examples], steps: int, rate: float, jitter: float
) -> Network:
    """AdamW from `start`, with a short warm-up and a linear decay."""
    network = Network.of([array.copy() for array in start.arrays])
    means = [np.zeros_like(array) for array in network.arrays]
    squares = [np.zeros_like(array) for array in network.arrays]
    for step in range(1, steps + 1):
        size = rate * min(step / 200, 1.0) * (1 - (step - 1) / steps)
        gradients = _gradients(network, draw(), rng, jitter)
        for array, gradient, mean, square in zip(network.arrays, gradients, means, squares, strict=True):
            # The small constants keep the moments of dead units out of the slow subnormal range.
            mean += 0.1 * (gradient - mean) + 1e-20
            square += 0.01 * (gradient * gradient - square) + 1e-18
            array *= 1 - size * WEIGHT_DECAY
            array -= size * mean / np.sqrt(square)
    return network

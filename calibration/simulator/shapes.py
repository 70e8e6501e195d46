"""The pieces from which curves are built."""

import numpy as np
from numpy.random import Generator
from scipy.signal import lfilter

from aitkenwatch.aitken.family import Floats
from calibration.draws import happens, log_uniform, one_of


def lagged(values: Floats, points: float) -> Floats:
    """An exponential moving average with this memory."""
    kept = np.exp(-1 / max(points, 1e-3))
    return np.asarray(lfilter([1 - kept], [1, -kept], values - values[0]) + values[0])


def decline(rng: Generator, progress: Floats) -> Floats:
    """One of the paper's curves, falling from 1, or a plateau that gives way."""
    kind = rng.random()
    if kind < 0.74:
        return np.asarray((1 + progress / log_uniform(rng, 0.002, 0.5)) ** -log_uniform(rng, 0.15, 2.5))
    if kind < 0.92:
        return np.exp(-((progress / log_uniform(rng, 0.015, 1.0)) ** rng.uniform(0.5, 1.3)))
    middle = log_uniform(rng, 0.03, 0.9)
    return 1 / (1 + np.minimum(progress / middle, 50) ** rng.uniform(2, 9))


def wander(rng: Generator, progress: Floats) -> Floats:
    """A slow random drift of unit size, which moves only as fast as training does."""
    count = int(rng.integers(4, 30))
    walk = np.cumsum(rng.standard_t(4, count)) / np.sqrt(count)
    return np.asarray(np.interp(progress**0.6, np.arange(count) / (count - 1), walk))


def noise(rng: Generator, luck: Generator, rate: Floats) -> Floats:
    """Of about unit size. It may have heavy tails, a memory, a skew and spikes."""
    count = len(rate)
    values = luck.standard_t(one_of(rng, (3, 6, 30, 30)), count)
    if happens(rng, 0.35):
        memory = log_uniform(rng, 0.5, 5)
        values = lagged(np.append(0, values), memory)[1:] * np.sqrt(1 + memory)
    if happens(rng, 0.35):
        values += rng.uniform(0, 0.6) * np.minimum(values, 3) ** 2 * (values > 0)
    if happens(rng, 0.18):
        is_spike = luck.random(count) < log_uniform(rng, 0.5, 8) / count * rate
        kept = np.exp(-1 / log_uniform(rng, 0.2, 6))
        values += lfilter([1], [1, -kept], is_spike * luck.exponential(8, count))
    return values


def calming(rng: Generator, rate: Floats) -> Floats:
    """How far a lower rate quietens the noise."""
    return np.asarray((0.03 + rate) ** one_of(rng, (0, 0, 0.3, 0.6)))

"""Made-up training runs with the habits of real ones. Every range here is tuned by eye, not fitted."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from aitkenwatch.aitken.family import Floats
from aitkenwatch.engine.curves.curve import Curve


@dataclass(frozen=True)
class Specimen:
    """A complete curve, with the training curve beside it if it is a validation curve that has one."""

    curve: Curve
    validation: bool = False
    train: Curve | None = None


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


def _schedule(rng: Generator, time: Floats) -> Floats:
    kind = rng.choice(
        ["constant", "linear", "cosine", "step", "wsd", "exponential", "cyclic"],
        p=[0.36, 0.22, 0.19, 0.13, 0.04, 0.04, 0.02],
    )
    warm_up = log_uniform(rng, 0.01, 0.3) if rng.random() < (0.1 if kind in ("constant", "step") else 0.6) else 0.0
    progress = np.maximum(time - warm_up, 0) / (1 - warm_up)
    # Some runs are stopped before their schedule ends.
    progress *= rng.uniform(0.3, 1) if rng.random() < 0.1 else 1.0
    end = rng.choice([0.0, 0.01, 0.1], p=[0.55, 0.3, 0.15])
    if kind == "linear":
        rate = 1 - (1 - end) * progress
    elif kind == "cosine":
        rate = end + (1 - end) * (1 + np.cos(np.pi * progress)) / 2
    elif kind == "step":
        count = int(rng.integers(1, 6))
        drops = rng.uniform(0.25, 0.95, count) if rng.random() < 0.6 else np.arange(1, count + 1) / (count + 1)
        rate = rng.choice([0.1, 0.1, 0.2, 0.5]) ** (progress[:, None] > drops).sum(axis=1)
    elif kind == "wsd":
        rate = np.clip((1 - progress) / rng.uniform(0.1, 0.5), end, 1)
    elif kind == "exponential":
        rate = np.exp(-log_uniform(rng, 0.5, 7) * progress)
    elif kind == "cyclic":
        rate = (1 + np.cos(np.pi * (0.999 * progress * rng.integers(2, 6) % 1))) / 2
    else:
        rate = np.ones_like(time)
    return np.asarray(np.maximum(rate * np.minimum(time / (warm_up or 1e-9), 1), 1e-5))


def _lagged(values: Floats, points: float) -> Floats:
    """An exponential moving average with this memory."""
    kernel = np.exp(-np.arange(min(len(values), int(6 * points) + 1)) / max(points, 1e-3))
    return np.asarray(np.convolve(values - values[0], kernel / kernel.sum())[: len(values)] + values[0])


def _decline(rng: Generator, progress: Floats) -> Floats:
    """One of the paper's curves, falling from 1, or a plateau that gives way."""
    kind = rng.random()
    if kind < 0.72:
        shape: Floats = (1 + progress / log_uniform(rng, 0.002, 0.5)) ** -log_uniform(rng, 0.15, 2.5)
        return shape
    if kind < 0.9:
        return np.exp(-((progress / log_uniform(rng, 0.015, 1.0)) ** rng.uniform(0.5, 1.3)))
    middle = log_uniform(rng, 0.03, 0.9)
    return 1 / (1 + np.minimum(progress / middle, 50) ** rng.uniform(2, 9))


def _wander(rng: Generator, progress: Floats) -> Floats:
    """A slow random drift of unit size, which moves only as fast as training does."""
    count = int(rng.integers(4, 30))
    walk = np.cumsum(rng.standard_t(4, count)) / np.sqrt(count)
    return np.asarray(np.interp(progress**0.6, np.linspace(0, 1, count), walk))


def _noise(rng: Generator, rate: Floats, size: float) -> Floats:
    count = len(rate)
    noise = rng.standard_t(rng.choice([3, 6, 30, 30]), count)
    if rng.random() < 0.3:
        noise = _lagged(noise, memory := log_uniform(rng, 0.5, 5))
        noise = (noise - noise.mean()) * np.sqrt(1 + memory)
    if rng.random() < 0.3:
        noise += rng.uniform(0, 0.5) * np.minimum(noise, 3) ** 2 * (noise > 0)
    if rng.random() < 0.15:
        spikes = (rng.random(count) < log_uniform(rng, 0.5, 8) / count * rate) * rng.exponential(8, count)
        noise += np.convolve(spikes, np.exp(-np.arange(30) / log_uniform(rng, 0.2, 6)))[:count]
    scaled: Floats = np.clip(size * noise * (0.03 + rate) ** rng.choice([0, 0, 0.3, 0.6]), -3, 6)
    return scaled


def _upset(rng: Generator, time: Floats) -> Floats:
    """A blow-up, in the logarithm of the loss: sudden or slow, and recovered from or not."""
    since = np.maximum(time - rng.uniform(0.15, 0.9), 0)
    size = log_uniform(rng, 0.1, 4)
    if rng.random() < 0.4:
        return size * (since / 0.3) ** rng.uniform(1, 2) / (1 + since / 0.3) ** 0.5
    lasting = rng.choice([0.0, rng.random(), 1.0])
    fading: Floats = size * (since > 0) * (lasting + (1 - lasting) * np.exp(-since / log_uniform(rng, 0.005, 0.15)))
    return fading


def simulate(rng: Generator) -> Specimen:
    count = int(log_uniform(rng, 20, 300) if rng.random() < 0.65 else log_uniform(rng, 300, 2500))
    step = np.arange(1.0, count + 1)
    time = step / count
    rate = _schedule(rng, time)
    progress = np.cumsum(rate ** rng.uniform(0.4, 1))
    progress /= progress[-1]
    terms = int(rng.integers(1, 4))
    excess = sum(log_uniform(rng, 0.02, 1) * _decline(rng, progress) for _ in range(terms))
    excess = np.asarray(excess) / np.max(excess)
    floor = log_uniform(rng, 0.03, 5) if rng.random() < 0.68 else log_uniform(rng, 1e-4, 0.03)
    # A high rate holds the loss above where it would settle; lowering the rate releases that within a while.
    heat = _lagged(
        np.where(time < time[rate.argmax()], 1.0, rate) ** rng.uniform(0.4, 1), count * log_uniform(rng, 0.003, 0.08)
    )
    gain = float(np.log((floor + excess[count // 8]) / (floor + excess[-1]))) + 0.01
    shared = min(gain, 1.5) * log_uniform(rng, 0.05, 1.5) * (heat - 1) * (rng.random() < 0.8)
    shared += gain * log_uniform(rng, 0.005, 0.2) * _wander(rng, progress)
    if rng.random() < 0.05:
        shared += _upset(rng, time)
    height = np.log(floor + excess) + shared
    train = height.copy()
    if rng.random() < 0.1:
        # Each pass over the data is memorised a little more, so the training loss falls in stairs.
        passes = rng.integers(2, 11)
        train -= gain * log_uniform(rng, 0.2, 2) * np.floor(0.999 * time * passes) / passes
    if rng.random() < 0.07:
        train -= gain * log_uniform(rng, 0.05, 0.5) * (time > rng.uniform(0.65, 0.97))
    roughness = min(gain * log_uniform(rng, 0.002, 0.5) + log_uniform(rng, 1e-5, 0.03), 0.8)
    roughness = log_uniform(rng, 0.02, 0.6) if count > 150 and rng.random() < 0.3 else roughness
    lr = rate if rng.random() < 0.55 else None
    training = Curve(np.exp(train + _noise(rng, rate, roughness)), step, lr)
    if rng.random() < 0.55:
        return Specimen(training)

    gap = log_uniform(rng, 0.01, 1) * (rng.random() < 0.8)
    held_out = np.log(floor + gap + excess ** rng.uniform(0.8, 1.4)) + shared * rng.uniform(0.2, 1.2)
    if rng.random() < 0.5:
        onset = log_uniform(rng, 0.03, 0.8)
        memorised = np.log1p((progress / onset) ** rng.uniform(1, 3))
        held_out += log_uniform(rng, 0.03, 1.2) * min(gain + 0.1, 1.0) * memorised / max(memorised[-1], 1)
    held_out += (gain + 0.05) * log_uniform(rng, 0.005, 0.15) * _wander(rng, progress)
    noise = _noise(rng, rate, min(log_uniform(rng, 0.005, 0.4) * (gain + 0.05), 0.5))
    noise *= (time + 0.1) ** -rng.choice([0, 0.5, 1])
    every = max(1, count // int(log_uniform(rng, 20, 400)))
    validation = Curve(np.exp(held_out + np.clip(noise, -3, 6)), step, lr)[(count - 1) % every :: every]
    return Specimen(validation, True, training if rng.random() < 0.85 else None)

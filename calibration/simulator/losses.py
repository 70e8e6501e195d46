"""The two losses of a simulated run."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from aitkenwatch.aitken.family import Floats
from aitkenwatch.engine.curves.run_curves import Metric
from calibration.draws import happens, log_uniform, one_of
from calibration.simulator.course import Course
from calibration.simulator.shapes import calming, noise, wander

_PLAIN_EPOCHS = 10
"""Ultralytics turns its heaviest augmentation off for this many last epochs, and the training loss drops."""


class HeldOut(NamedTuple):
    """What the validation loss and the score have in common."""

    excess: Floats
    overfitting: Floats
    drift: Floats
    noise: Floats
    """Of unit size."""
    noise_size: float
    calm: Floats
    """How the size of the noise varies over the run."""


def training_loss(rng: Generator, luck: Generator, course: Course) -> Metric:
    points, gain = len(course.step), course.gain
    height = np.log(course.floor + course.excess) + course.shared
    if happens(rng, 0.08):
        # Each pass over the data is memorised a little more, so the loss falls in stairs.
        passes = rng.integers(2, 11)
        height -= gain * log_uniform(rng, 0.2, 2) * np.floor(0.999 * course.time * passes) / passes
    if happens(rng, 0.07):
        by_epoch = points < 400 and happens(rng, 0.6)
        late = 1 - _PLAIN_EPOCHS / points if by_epoch else rng.uniform(0.65, 0.97)
        height -= gain * log_uniform(rng, 0.05, 0.5) * (course.time > late)
    roughness = min(gain * log_uniform(rng, 0.002, 0.5) + log_uniform(rng, 1e-5, 0.03), 0.8)
    if points > 150 and happens(rng, 0.3):
        # It is logged batch by batch.
        roughness = log_uniform(rng, 0.02, 0.6)
    loss = np.exp(height + np.clip(roughness * noise(rng, luck, course.rate) * calming(rng, course.rate), -3, 6))
    if happens(rng, 0.04):
        # A log-likelihood passes zero.
        loss -= np.median(loss) * log_uniform(rng, 1, 10)
    return Metric(course.curve(loss), role="train")


def draw_held_out(rng: Generator, luck: Generator, course: Course) -> HeldOut:
    memorised = np.log1p((course.progress / log_uniform(rng, 0.03, 0.8)) ** rng.uniform(1, 3))
    overfitting = log_uniform(rng, 0.03, 1.2) * min(course.gain + 0.1, 1.0) * memorised / max(memorised[-1], 1)
    return HeldOut(
        excess=course.excess ** rng.uniform(0.8, 1.6),
        overfitting=overfitting * happens(rng, 0.5),
        drift=wander(rng, course.progress),
        noise=noise(rng, luck, course.rate),
        noise_size=min(log_uniform(rng, 0.004, 0.4) * (course.gain + 0.05), 0.5),
        calm=calming(rng, course.rate) * (course.time + 0.1) ** -one_of(rng, (0, 0, 0.5, 1)),
    )


def validation_loss(rng: Generator, course: Course, held_out: HeldOut) -> Metric:
    gap = log_uniform(rng, 0.01, 1) * happens(rng, 0.8)
    height = np.log(course.floor + gap + held_out.excess) + course.shared * rng.uniform(0.2, 1.2)
    height += held_out.overfitting + (course.gain + 0.05) * log_uniform(rng, 0.005, 0.15) * held_out.drift
    height += np.clip(held_out.noise_size * held_out.noise * held_out.calm, -3, 6)
    return Metric(course.curve(np.exp(height)), role="validation")

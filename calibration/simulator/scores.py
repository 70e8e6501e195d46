"""The scores of a simulated run: accuracies, error rates, detection scores and rewards."""

import numpy as np
from numpy.random import Generator

from aitkenwatch.aitken.family import Floats
from aitkenwatch.engine.curves.run_curves import Metric
from calibration.draws import happens, log_uniform, one_of
from calibration.simulator.course import Course
from calibration.simulator.losses import HeldOut
from calibration.simulator.shapes import decline, noise, wander


def _unlearned(rng: Generator, course: Course, held_out: HeldOut) -> Floats:
    """The share of the score's gain that is still to come. It follows the loss, but at a pace of its own."""
    left = held_out.excess ** log_uniform(rng, 0.6, 2.2)
    if happens(rng, 0.3):
        own = rng.random()
        left = (1 - own) * left + own * decline(rng, course.progress)
    left = left - left[-1] * rng.uniform(0.5, 1)
    return np.asarray(np.maximum(left / max(left.max(), 0.05), 0))


def _drift(rng: Generator, course: Course, held_out: HeldOut) -> Floats:
    return rng.random() * held_out.drift + rng.random() * wander(rng, course.progress)


def reward(rng: Generator, luck: Generator, course: Course, held_out: HeldOut) -> Metric:
    """It has no ceiling that anyone declared, and may lie on either side of zero."""
    skill = 1 - _unlearned(rng, course, held_out) ** log_uniform(rng, 0.4, 2)
    skill += log_uniform(rng, 0.01, 0.2) * _drift(rng, course, held_out) - 0.3 * course.upsets
    size = log_uniform(rng, 0.01, 0.3) * (0.2 + np.abs(skill)) ** one_of(rng, (0, 1))
    skill -= size * noise(rng, luck, course.rate)
    if happens(rng, 0.3):
        # Episodes have a longest length.
        skill = np.minimum(skill, rng.uniform(0.5, 1))
    worst = one_of(rng, (0.05, 0.05, 0.2, -rng.uniform(0, 0.5), -log_uniform(rng, 1.05, 2)))
    return Metric(course.curve(np.maximum(skill, -0.05) + worst), role="score", mode="max")


def _counted(rng: Generator, luck: Generator, error: Floats, calm: Floats) -> Floats:
    """On a small validation set an error rate moves by whole examples."""
    examples = int(log_uniform(rng, 30, 3000))
    flips = one_of(rng, (0, 0.1, 0.3)) * np.sqrt(error * (1 - error) * examples) * np.minimum(calm, 1)
    wrong = np.round(error * examples + flips * luck.standard_normal(len(error)))
    return np.asarray(np.clip(wrong, 0, examples) / examples)


def share_score(rng: Generator, luck: Generator, course: Course, held_out: HeldOut) -> Metric:
    """A score between 0 and 1. Overfitting that spoils the loss often leaves it alone, or even helps it."""
    left, drift = _unlearned(rng, course, held_out), _drift(rng, course, held_out)
    with_loss = rng.uniform(0.2, 0.95)
    shaking = with_loss * held_out.noise + np.sqrt(1 - with_loss**2) * noise(rng, luck, course.rate)
    shaking *= held_out.calm * np.sqrt(held_out.noise_size * log_uniform(rng, 0.003, 0.3))
    setback = min(course.gain, 0.6) * course.cooling * rng.uniform(0.1, 1) + course.upsets * rng.uniform(0.2, 1)
    setback += held_out.overfitting * rng.uniform(-0.15, 0.5) * happens(rng, 0.7)

    if happens(rng, 0.34):
        # Like mAP, it starts from nothing and is most erratic while it is low.
        top = rng.uniform(0.05, 0.95) if happens(rng, 0.85) else log_uniform(rng, 0.005, 0.1)
        score = top * (1 - left * rng.uniform(0.7, 1)) ** log_uniform(rng, 0.8, 3) + 1e-5
        setback += log_uniform(rng, 0.005, 0.12) * drift + np.clip(
            shaking * (1 + log_uniform(rng, 0.3, 6) * left), -2, 6
        )
        score = score / (score + (1 - score) * np.exp(setback))
        return Metric(course.curve(score), role="score", mode="max", ceiling=1.0)

    by_chance = one_of(rng, (0.5, 0.9, 0.99, rng.uniform(0.1, 1), rng.uniform(0.1, 1)))
    last = by_chance * (log_uniform(rng, 0.1, 0.9) if happens(rng, 0.7) else log_uniform(rng, 0.005, 0.1))
    error = last + (by_chance - last) * left
    setback += (log_uniform(rng, 0.003, 0.1) * drift + np.clip(shaking, -2, 4)) * (1 - error)
    error = np.minimum(error * np.exp(setback), min(1.0, 1.05 * by_chance))
    if happens(rng, 0.4):
        error = _counted(rng, luck, error, held_out.calm)
    if happens(rng, 0.24):
        return Metric(course.curve(error), role="score")
    # A score whose name is unfamiliar comes without its ceiling.
    return Metric(course.curve(1 - error), role="score", mode="max", ceiling=1.0 if happens(rng, 0.93) else None)

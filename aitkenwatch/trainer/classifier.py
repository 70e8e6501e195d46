"""A classifier of smudged letters, trained by minibatches and scored on held-out ones, as the demo's sweep needs."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax, softmax

from aitkenwatch.aitken.family import Floats
from aitkenwatch.trainer.problems import alphanumeric

# Tuned, so that the best settings level off within the demo, short of a perfect score, and cost little CPU.
FLIPPED_SHARE = 0.12
TRAINING_COPIES = 80
HELD_OUT_COPIES = 40
BATCH_SIZE = 32
BATCHES_PER_STAGE = 8


class Letters(NamedTuple):
    dots: Floats
    labels: Floats
    """One-hot."""


class Evaluation(NamedTuple):
    train_loss: float
    val_loss: float
    val_acc: float
    weights: tuple[Floats, Floats]


@cache
def _smudged(copies: int, seed: int) -> Letters:
    glyphs = 2 * alphanumeric().inputs - 1
    dots = np.tile(glyphs, (copies, 1))
    is_flipped = np.random.default_rng(seed).random(dots.shape) < FLIPPED_SHARE
    return Letters(np.where(is_flipped, -dots, dots), np.tile(np.eye(len(glyphs)), (copies, 1)))


def _cross_entropy(logits: Floats, labels: Floats) -> float:
    return float(-(log_softmax(logits, axis=1) * labels).sum(axis=1).mean())


def train_classifier(*, lr: float, width: int, seed: int) -> Iterator[Evaluation]:
    """One hidden layer, by plain stochastic gradient descent. It yields after each stage, for ever."""
    training, held_out = _smudged(TRAINING_COPIES, seed=0), _smudged(HELD_OUT_COPIES, seed=1)
    rng = np.random.default_rng(seed)
    inputs, classes = training.dots.shape[1], training.labels.shape[1]
    first = rng.normal(scale=inputs**-0.5, size=(inputs, width))
    last = rng.normal(scale=width**-0.5, size=(width, classes))
    while True:
        losses = []
        for batch in rng.integers(len(training.dots), size=(BATCHES_PER_STAGE, BATCH_SIZE)):
            dots, labels = training.dots[batch], training.labels[batch]
            hidden = np.tanh(dots @ first)
            logits = hidden @ last
            losses.append(_cross_entropy(logits, labels))
            error = (softmax(logits, axis=1) - labels) / BATCH_SIZE
            first = first - lr * dots.T @ (error @ last.T * (1 - hidden**2))
            last = last - lr * hidden.T @ error
        logits = np.tanh(held_out.dots @ first) @ last
        yield Evaluation(
            train_loss=float(np.mean(losses)),
            val_loss=_cross_entropy(logits, held_out.labels),
            val_acc=float(np.mean(logits.argmax(axis=1) == held_out.labels.argmax(axis=1))),
            weights=(first, last),
        )

"""What one series has done so far: whether it has ever learned, and whether it is improving now."""

import math

from aitkenwatch.engine.curves.curve import MIN_POINTS, Curve
from aitkenwatch.engine.curves.run_curves import Metric
from aitkenwatch.engine.curves.smoothing import median, part_means
from aitkenwatch.engine.curves.trend import CLEAR_SIGMAS, fall_of, last_share

LEAST_LEARNING = 0.01
"""Tuned: a series that has gained under this share of its value has not learned."""
FROZEN = 0.001
"""Tuned: one that creeps has learned if it has gained this share, and has done so far beyond its noise."""
_FAR_BEYOND_NOISE = 4
_PARTS = 8
"""Tuned: the level that a series has reached is its best mean over this part of its length."""
_MOST_NOISE_POINTS = 2000
"""Derived: these give the noise to within a few percent, and more only cost time."""
_MEDIAN_CHANGE = 0.954
"""Derived: for Gaussian noise the median absolute difference is 0.6745 * sqrt(2) deviations."""
_CLASS_COUNTS = (*range(2, 11), 100, 1000, *(2**power for power in range(4, 14)))
_CHANCE_MARGIN = 0.005
"""Tuned: guessing among k classes, or a batch of k, costs ln k. Only common counts can be told from luck."""
LEAST_IMPROVEMENT = 0.003
"""Tuned: a measure is not improving if its recent gain is under this share of its value."""
_LEAST_SHARE_OF_RANGE = 0.02
"""Tuned: or under this share of all that it has moved, if that is less, as it is for an accuracy near its ceiling."""
_RECENT_SHARES = (1 / 6, 1 / 3)
"""Tuned: the short stretch shows a measure that has just turned; the long one shows a slow gain through noise."""


def noise_of(curve: Curve) -> float:
    """The standard deviation of one point, lately."""
    recent = last_share(curve, 1 / 2).loss[-_MOST_NOISE_POINTS:]
    changes = recent[1:] - recent[:-1]
    return median(abs(changes - median(changes))) / _MEDIAN_CHANGE if len(changes) else 0.0


def _size(metric: Metric) -> float:
    return abs(float(metric.measured.loss[-1]))


def has_learned(metric: Metric, since: float = -math.inf) -> bool:
    """Whether it has ever been clearly better than it was at this step, or at its start."""
    loss = metric.loss.since(since)
    if len(loss) < 2:
        return False
    size = abs(metric.direction.turn(float(loss.loss[0])))
    if len(loss) < MIN_POINTS:
        return bool(loss.loss[0] - loss.loss.min() > LEAST_LEARNING * size)
    parts = part_means(loss, (loss.step[-1] - loss.step[0]) / _PARTS).loss
    noise = noise_of(loss)
    # The first point shows a quick start, and the first part a gain that is small beside one point's noise.
    error_of_a_part = noise * math.sqrt(2 * len(parts) / len(loss))
    for start, error in ((loss.loss[0], noise + error_of_a_part), (parts[0], error_of_a_part)):
        if start - parts.min() > max(LEAST_LEARNING * size, (CLEAR_SIGMAS + 1) * error):
            return True
    fall = fall_of(loss)
    if fall.at_least > 0 and fall.amount > LEAST_LEARNING * size:
        return True
    return fall.amount > max(FROZEN * size, _FAR_BEYOND_NOISE * CLEAR_SIGMAS * fall.error)


def most_it_may_have_learned(metric: Metric, since: float = -math.inf) -> float:
    """As a share of its level. Noise can hide much learning, and so can a log of few points."""
    loss = metric.loss.since(since)
    if len(loss) < MIN_POINTS:
        return math.inf
    level = abs(metric.direction.turn(float(loss.loss.mean())))
    gain = fall_of(loss).at_most
    if gain <= 0:
        return 0.0
    return gain / level if level else math.inf


def is_at_chance(metric: Metric) -> bool:
    """Whether a loss stands at the cross-entropy of guessing."""
    if metric.role == "score" or not len(metric.loss):
        return False
    later_half = last_share(metric.loss, 1 / 2)
    level = float(later_half.loss.mean())
    is_flat = fall_of(later_half).at_least < LEAST_LEARNING * level
    return is_flat and any(abs(level / math.log(classes) - 1) < _CHANCE_MARGIN for classes in _CLASS_COUNTS)


def _least_gain(metric: Metric) -> float:
    values = metric.loss.loss
    return min(LEAST_IMPROVEMENT * _size(metric), _LEAST_SHARE_OF_RANGE * float(values.max() - values.min()))


def is_gaining(metric: Metric) -> bool:
    """Whether it has lately been moving the right way through its noise, whatever its best was."""
    least = _least_gain(metric)
    falls = (fall_of(last_share(metric.loss, share, fewest=MIN_POINTS - 2)) for share in _RECENT_SHARES)
    return any(fall.at_least > 0 and fall.amount > least for fall in falls)


def has_broken_new_ground(loss: Curve) -> bool:
    """Whether its last third has a level that is lower than any before it, by more than its noise."""
    if len(loss) < 2:
        return False
    levels = part_means(loss, (loss.step[-1] - loss.step[0]) / (3 * _PARTS))
    recent = len(last_share(levels, 1 / 3, fewest=min(2, len(levels) - 1)))
    margin = noise_of(loss) if len(loss) >= MIN_POINTS else 0.0
    return bool(levels.loss[-recent:].min() < levels.loss[:-recent].min() - margin)

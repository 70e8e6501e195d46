"""What the network is told of any series, be it the one to forecast or one beside it. Nothing here has a unit.

Each figure is squashed, by a logarithm or asinh, to about the range -2 to 2. The factors that do so are tuned by
eye, and matter only in that the parameters were fitted with them.
"""

import math

import numpy as np

from aitkenwatch.aitken.family import Floats
from aitkenwatch.engine.curves.smoothing import median
from aitkenwatch.engine.model.features import Features

MAGNIFIED = 3
"""Tuned: figures that lie close to the present level are stretched by this before they are squashed."""
_MOST_POINTS = 20_000
_MOST_REPEATS_LOOKED_AT = 64
_FIRST_QUARTER_END = 4
"""The stretch of an outline that ends at about a quarter of the run so far."""


def half_log(value: float, least: float = 0.0) -> float:
    return 0.5 * math.log(value + least)


def _mean(values: Floats) -> float:
    """ndarray.mean costs three times as much on arrays this small."""
    return float(values.sum()) / len(values)


def landmarks(features: Features) -> Floats:
    """The best and the latest values, as changes from the present level."""
    smoothed = features.smoothed
    levels = features.change_to(features.parts.loss)
    blocks = smoothed.raw - smoothed.level
    last_quarter = np.sort(blocks[-max(4, len(blocks) // 4) :])
    marks = {
        "best level": levels.min(),
        "latest level": levels[-1],
        "latest four levels": _mean(levels[-4:]),
        "best logged": features.change_to(features.best_logged),
        "latest block": blocks[-1],
        "second latest block": blocks[-2],
        "third latest block": blocks[-3],
        "lowest of the last quarter": last_quarter[0],
        "median of the last quarter": last_quarter[len(last_quarter) // 2],
        "median of the last tenth": median(blocks[-max(3, len(blocks) // 10) :]),
    }
    return np.array(list(marks.values()))


def _extent(features: Features) -> dict[str, float]:
    smoothed, points = features.smoothed, len(features.smoothed.curve)
    return {
        "present": 1.0,
        "signed": smoothed.signed,
        "rises": features.direction.rises,
        "points": half_log(min(points, _MOST_POINTS)) - 2,
        "points to come": half_log(min(points * (features.reach - 1), _MOST_POINTS), least=1) - 2,
        "scale": half_log(features.scale) + 1,
        "size": half_log(features.size, least=1e-3),
        "a hundredth against the scale": half_log(0.01 * features.size / features.scale, least=1e-4) + 1,
        "fall since the start": math.asinh(features.outline[0]),
        "fall since the first quarter": math.asinh(5 * features.outline[_FIRST_QUARTER_END]),
    }


def _records(features: Features) -> dict[str, float]:
    smoothed, levels = features.smoothed, features.parts.loss
    best_logged_step = smoothed.curve.step[smoothed.curve.loss.argmin()]
    is_record = (levels == np.minimum.accumulate(levels))[len(levels) // 2 :]
    return {
        "age of the best level": 3 * (smoothed.now - features.best_step) / smoothed.span,
        "age of the best logged": 3 * (smoothed.now - best_logged_step) / smoothed.span,
        "height over the best level": math.asinh(-30 * float(features.change_to(features.best))) / 2,
        "share of late levels that were records": 3 * np.count_nonzero(is_record) / len(is_record) - 1,
    }


def _noise(features: Features) -> dict[str, float]:
    smoothed, scale = features.smoothed, features.scale
    moves = smoothed.raw[1:] - smoothed.raw[:-1]
    half = len(moves) // 2
    late = moves[half:] - median(moves[half:])
    early = moves[half // 2 : half + 1]
    power = float(late @ late) + 1e-18
    latest_size = _mean(np.abs(late[len(late) // 2 :])) + 1e-6
    early_size = _mean(np.abs(early - median(early))) + 1e-6
    tail = smoothed.curve.loss[-max(6, min(len(smoothed.curve) // 3, _MOST_REPEATS_LOOKED_AT)) :]
    return {
        "noise": 0.8 * half_log(smoothed.noise, least=1e-5) + 2,
        "noise against the scale": half_log(smoothed.noise / scale, least=1e-3) + 1,
        "moves against the scale": half_log(math.sqrt(power / len(late)) / scale, least=1e-3) + 1,
        "growth of the noise": math.asinh(math.log(latest_size / early_size)),
        "memory of the noise": 2 * float(late[1:] @ late[:-1]) / power,
        "share of moves that rise": 3 * np.count_nonzero(moves[half:] > 0) / len(late) - 1,
        "spikes": math.asinh(10 * _mean(smoothed.raw[half:] - smoothed.calm[half:]) / scale),
        "share of values that repeat": 3 * np.count_nonzero(tail[1:] == tail[:-1]) / len(tail),
    }


def summary(features: Features) -> Floats:
    return np.array(list((_extent(features) | _records(features) | _noise(features)).values()))

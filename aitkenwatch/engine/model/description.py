"""What the network is told of any series, be it the one to forecast or one beside it. Nothing here has a unit.

Each figure is squashed, by a logarithm or asinh, to about the range -2 to 2. The factors that do so are tuned by
eye, and matter only in that the parameters were fitted with them.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from aitkenwatch.aitken.family import Floats
from aitkenwatch.engine.curves.rows import columns, places_by_kind, row_means, row_medians
from aitkenwatch.engine.model.features import Features
from aitkenwatch.engine.model.yardstick import Yardstick

MAGNIFIED = 3
"""Tuned: figures that lie close to the present level are stretched by this before they are squashed."""
_MOST_POINTS = 20_000
_MOST_REPEATS_LOOKED_AT = 64
_FIRST_QUARTER_END = 4
"""The stretch of an outline that ends at about a quarter of the run so far."""


class Descriptions(NamedTuple):
    """Each field has a row for each series."""

    landmarks: Floats
    """The best and the latest values."""
    recent_values: Floats
    """More of the latest blocks than the landmarks hold, and how near the levels have come to their best."""
    summary: Floats


def _half_log(value: float, least: float = 0.0) -> float:
    return 0.5 * math.log(value + least)


def _extent(features: Features) -> list[float]:
    smoothed, points, size = features.smoothed, len(features.smoothed.curve), features.size
    figures = {
        "present": 1.0,
        "signed": smoothed.signed,
        "rises": features.direction.rises,
        "points": _half_log(min(points, _MOST_POINTS)) - 2,
        "points to come": _half_log(min(points * (features.reach - 1), _MOST_POINTS), least=1) - 2,
        "scale": _half_log(features.scale) + 1,
        "size": _half_log(size, least=1e-3),
        "a hundredth against the scale": _half_log(0.01 * size / features.scale, least=1e-4) + 1,
        "fall since the start": math.asinh(features.outline[0]),
        "fall since the first quarter": math.asinh(5 * features.outline[_FIRST_QUARTER_END]),
        "age of the best level": 3 * (smoothed.now - features.best_step) / smoothed.span,
        "age of the best logged": 3 * (smoothed.now - features.best_logged_step) / smoothed.span,
    }
    return list(figures.values())


def _tail_of(features: Features) -> Floats:
    losses = features.smoothed.curve.loss
    return losses[-max(6, min(len(losses) // 3, _MOST_REPEATS_LOOKED_AT)) :]


class _Alike:
    """Series with as many blocks and levels as each other, a row for each. Values are changes from the level now."""

    def __init__(self, series: Sequence[Features]) -> None:
        self.series = series
        yardstick = Yardstick.stacked([it.yardstick for it in series])
        self.scale = np.array([it.scale for it in series])
        self.noise = np.array([it.smoothed.noise for it in series])
        self.blocks = np.array([it.smoothed.raw for it in series]) - yardstick.height
        self.calm = np.array([it.smoothed.calm for it in series]) - yardstick.height
        self.parts = np.array([it.parts.loss for it in series])
        self.levels = yardstick.change_to(self.parts)
        self.best_level = self.levels.min(axis=1)
        self.best_logged = yardstick.change_to(np.array([[it.best_logged] for it in series]))[:, 0]
        count = self.blocks.shape[1]
        self.last_quarter = np.sort(self.blocks[:, -max(4, count // 4) :], axis=1)
        self.last_tenth = np.sort(self.blocks[:, -max(3, count // 10) :], axis=1)

    def _squashed(self, changes: dict[str, Floats]) -> Floats:
        return np.asarray(np.arcsinh(MAGNIFIED * columns(changes) / self.scale[:, None]))

    def landmarks(self) -> Floats:
        blocks, levels, quarter, tenth = self.blocks, self.levels, self.last_quarter, self.last_tenth
        marks = {
            "best level": self.best_level,
            "latest level": levels[:, -1],
            "latest four levels": row_means(levels[:, -4:]),
            "best logged": self.best_logged,
            "latest block": blocks[:, -1],
            "second latest block": blocks[:, -2],
            "third latest block": blocks[:, -3],
            "lowest of the last quarter": quarter[:, 0],
            "median of the last quarter": quarter[:, quarter.shape[1] // 2],
            "median of the last tenth": tenth[:, tenth.shape[1] // 2],
        }
        return self._squashed(marks)

    def recent_values(self) -> Floats:
        blocks, quarter, tenth = self.blocks, self.last_quarter, self.last_tenth
        levels = self.levels - self.best_level[:, None]
        count = levels.shape[1]
        ranked, records = np.sort(levels, axis=1), np.minimum.accumulate(levels, axis=1)
        values = {
            "lowest calm block": self.calm.min(axis=1),
            "fourth latest block": blocks[:, -4],
            "fifth latest block": blocks[:, -5],
            "lower quartile of the last quarter": quarter[:, quarter.shape[1] // 4],
            "upper quartile of the last quarter": quarter[:, 3 * quarter.shape[1] // 4],
            "highest of the last quarter": quarter[:, -1],
            "lowest of the last tenth": tenth[:, 0],
            "highest of the last tenth": tenth[:, -1],
            "second best level": ranked[:, min(1, count - 1)],
            "fourth best level": ranked[:, min(3, count - 1)],
            "latest level": levels[:, -1],
            "best of the latest three levels": levels[:, -3:].min(axis=1),
            "best of the latest six levels": levels[:, -6:].min(axis=1),
            "mean of the latest eight levels": row_means(levels[:, -8:]),
            "record at half way": records[:, count // 2],
            "record at three quarters": records[:, 3 * count // 4],
            "record two levels ago": records[:, max(count - 3, 0)],
        }
        return self._squashed(values)

    def _records(self) -> dict[str, Floats]:
        is_record = self.parts == np.minimum.accumulate(self.parts, axis=1)
        return {
            "height over the best level": np.arcsinh(-30 * self.best_level) / 2,
            "share of late levels that were records": 3 * row_means(is_record[:, is_record.shape[1] // 2 :]) - 1,
        }

    def _noise(self) -> dict[str, Floats]:
        raw, scale = np.array([it.smoothed.raw for it in self.series]), self.scale
        moves = raw[:, 1:] - raw[:, :-1]
        half = moves.shape[1] // 2
        late, early = moves[:, half:], moves[:, half // 2 : half + 1]
        rising = row_means(late > 0)
        late = late - row_medians(late)[:, None]
        power = np.vecdot(late, late) + 1e-18
        latest_size = row_means(np.abs(late[:, late.shape[1] // 2 :])) + 1e-6
        early_size = row_means(np.abs(early - row_medians(early)[:, None])) + 1e-6
        tails = np.array([_tail_of(it) for it in self.series])
        return {
            "noise": 0.4 * np.log(self.noise + 1e-5) + 2,
            "noise against the scale": 0.5 * np.log(self.noise / scale + 1e-3) + 1,
            "moves against the scale": 0.5 * np.log(np.sqrt(power / late.shape[1]) / scale + 1e-3) + 1,
            "growth of the noise": np.arcsinh(np.log(latest_size / early_size)),
            "memory of the noise": 2 * np.vecdot(late[:, 1:], late[:, :-1]) / power,
            "share of moves that rise": 3 * rising - 1,
            "spikes": np.arcsinh(10 * row_means(self.blocks[:, half:] - self.calm[:, half:]) / scale),
            "share of values that repeat": 3 * np.add.reduce(tails[:, 1:] == tails[:, :-1], axis=1) / tails.shape[1],
        }

    def summary(self) -> Floats:
        extents = np.array([_extent(it) for it in self.series])
        return np.concatenate((extents, columns(self._records() | self._noise())), axis=1)


def _kind(features: Features) -> tuple[int, int, bool]:
    """The number of blocks also settles the length of the tail."""
    return len(features.smoothed.raw), len(features.parts), features.smoothed.signed


def described(series: Sequence[Features]) -> Descriptions:
    groups = places_by_kind(map(_kind, series))
    alike = [_Alike([series[place] for place in places]) for places in groups]
    as_given = np.argsort([place for places in groups for place in places])
    return Descriptions(
        landmarks=np.concatenate([group.landmarks() for group in alike])[as_given],
        recent_values=np.concatenate([group.recent_values() for group in alike])[as_given],
        summary=np.concatenate([group.summary() for group in alike])[as_given],
    )

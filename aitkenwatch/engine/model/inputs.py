"""The network's inputs, by name: the series' own shape, the paper's family fitted to it, and the run around it.

The factors that bring each to about the range -2 to 2 are tuned by eye, as in `description`.
"""

import math
from collections.abc import Mapping
from functools import cache, cached_property

import numpy as np
from numpy.typing import NDArray

from aitkenwatch.aitken.family import Floats
from aitkenwatch.engine.curves.run_curves import Role
from aitkenwatch.engine.curves.schedule import AHEAD
from aitkenwatch.engine.curves.smoothing import GRID, POSITIONS
from aitkenwatch.engine.model.description import MAGNIFIED, half_log, landmarks, summary
from aitkenwatch.engine.model.features import OUTLINE_EDGES, Features
from aitkenwatch.engine.model.fits import WINDOWS, fit_family

ROLES: tuple[Role, ...] = ("train", "validation", "score")
LARGEST_INPUT = 8.0

_SHAPES = ("warm-up", "constant", "linear", "cosine", "step", "other")
_LATE_DROPS = ("step", "wsd", "plateau")
"""Named schedules whose drop cannot be placed from the name."""
_RATE_SAMPLES = np.array([0, 7, 31, 79, 127, 175, 207, 235, 247, 255])
_SCHEDULE_INPUTS = len(_RATE_SAMPLES) + len(AHEAD) // 2 + len(_SHAPES) + 6
_EVIDENCE_INPUTS = len(OUTLINE_EDGES) - 1 + 10 + 22 + 4
"""Derived: an outline, landmarks, a summary and a comparison."""
_STRETCH_EDGES = np.array([16, 64, 128, 176, 208, 232, GRID])
_SLOPE_WINDOWS = (8, 16, 32, 64, 128, 192)
"""Tuned: places on the grid, and lengths of it that end at the present."""
_UNPLANNED_COSINE_REACH = 1.5
"""Tuned: with neither rate nor plan, the cosine that is tried ends this many lengths of the run from its start."""
_LARGEST_HEIGHT = 20.0
_MOST_OF_THE_LOSS = 0.98
_MOVE = 4
"""Tuned: two series are compared by their moves over this many places of the grid."""


@cache
def _slope_weights() -> tuple[Floats, Floats]:
    """What gives each window's least-squares slope against the logarithm of the step, and its noise gain."""
    weights = np.zeros((len(_SLOPE_WINDOWS), GRID))
    for row, window in zip(weights, _SLOPE_WINDOWS, strict=True):
        place = np.log(POSITIONS[-window:])
        place -= place.mean()
        row[-window:] = place / (place @ place)
    return weights, np.linalg.norm(weights, axis=1)


class Described:
    """A series with what has been worked out about it, so that fitting can show it in several places for one price."""

    def __init__(self, features: Features) -> None:
        self.features = features
        self.heights = features.smoothed.grid - features.smoothed.level

    @cached_property
    def landmarks(self) -> Floats:
        return np.arcsinh(MAGNIFIED * landmarks(self.features) / self.features.scale)

    @cached_property
    def summary(self) -> Floats:
        return summary(self.features)

    @cached_property
    def outline(self) -> Floats:
        return np.arcsinh(self.features.outline / self.features.scale)


def _recent_values(features: Features) -> Floats:
    """More of the latest blocks than the landmarks hold, and how near the levels have come to their best."""
    smoothed = features.smoothed
    blocks = smoothed.raw - smoothed.level
    quarter = np.sort(blocks[-max(4, len(blocks) // 4) :])
    tenth = blocks[-max(3, len(blocks) // 10) :]
    levels = features.change_to(features.parts.loss)
    levels = levels - levels.min()
    count = len(levels)
    ranked, records = np.sort(levels), np.minimum.accumulate(levels)
    values = {
        "lowest calm block": smoothed.calm.min() - smoothed.level,
        "fourth latest block": blocks[-4],
        "fifth latest block": blocks[-5],
        "lower quartile of the last quarter": quarter[len(quarter) // 4],
        "upper quartile of the last quarter": quarter[3 * len(quarter) // 4],
        "highest of the last quarter": quarter[-1],
        "lowest of the last tenth": tenth.min(),
        "highest of the last tenth": tenth.max(),
        "second best level": ranked[min(1, count - 1)],
        "fourth best level": ranked[min(3, count - 1)],
        "latest level": levels[-1],
        "best of the latest three levels": levels[-3:].min(),
        "best of the latest six levels": levels[-6:].min(),
        "mean of the latest eight levels": levels[-8:].sum() / min(count, 8),
        "record at half way": records[count // 2],
        "record at three quarters": records[3 * count // 4],
        "record two levels ago": records[max(count - 3, 0)],
    }
    return np.array(list(values.values()))


def _shape(series: Described) -> Floats:
    features, heights = series.features, series.heights
    starts = _STRETCH_EDGES[:-1]
    bends = np.abs(heights[2:] - 2 * heights[1:-1] + heights[:-2])
    bends_per_block = np.add.reduceat(bends, starts) / (_STRETCH_EDGES[1:] - starts) * GRID / len(features.smoothed.raw)
    changes = (
        MAGNIFIED * (features.outline[1:] - features.outline[:-1]),
        MAGNIFIED * _recent_values(features),
        np.minimum.reduceat(heights, starts),
        bends_per_block,
    )
    return np.concatenate((series.outline, series.landmarks, np.arcsinh(np.concatenate(changes) / features.scale)))


def _trend(series: Described) -> Floats:
    features, smoothed = series.features, series.features.smoothed
    weights, gains = _slope_weights()
    slopes = weights @ series.heights
    errors = gains * (smoothed.noise + 1e-6) * math.sqrt(GRID / len(smoothed.raw))
    continued = np.arcsinh(2 * slopes * math.log(features.reach) / features.scale)
    clearness = np.arcsinh(slopes / errors / 2) / 2
    slowing = 2 * (slopes[:-1] - slopes[1:]) / (np.abs(slopes[:-1]) + np.abs(slopes[1:]) + 1e-9)
    return np.concatenate((continued, clearness, slowing))


def _summed_rate(features: Features) -> tuple[Floats, float]:
    """The rate summed up to each place and over what is to come, as shares of its sum so far. Else a cosine's."""
    if features.rate is not None and features.schedule is not None:
        summed = np.cumsum(features.rate + 1e-4)
        to_come = (features.reach - 1) * features.schedule.future.mean() * GRID
    else:
        progress = POSITIONS / (features.reach if features.planned else _UNPLANNED_COSINE_REACH)
        summed = progress + np.sin(np.pi * progress) / np.pi
        to_come = 1 - summed[-1]
    return summed / summed[-1], float(to_come / summed[-1])


def _family_fits(series: Described, train: Described | None) -> Floats:
    """To the height, to the loss itself, to the height against the summed rate, and to the training loss."""
    features, heights = series.features, series.heights
    summed, to_come = _summed_rate(features)
    beside = train or series
    rows = (
        heights,
        np.expm1(np.minimum(heights, _LARGEST_HEIGHT)),
        np.interp(POSITIONS, summed, heights),
        beside.heights,
    )
    ahead = np.array([features.reach - 1, features.reach - 1, to_come, beside.features.reach - 1])
    fits = fit_family(np.array(rows), ahead)
    fits.later[1] = np.log1p(np.maximum(fits.later[1], -_MOST_OF_THE_LOSS))
    changes = np.concatenate((3 * fits.now, fits.later, 3 * fits.doubt, 10 * fits.residual), axis=1)
    own = np.arcsinh(changes[:3].ravel() / features.scale)
    levels_beside = np.arcsinh(changes[3, : 2 * len(WINDOWS)] / beside.features.scale)
    return np.concatenate((own, levels_beside * (train is not None)))


def _schedule(features: Features) -> Floats:
    rate, schedule = features.rate, features.schedule
    if rate is None or schedule is None:
        return np.zeros(_SCHEDULE_INPUTS)
    figures = {
        "rate": math.log(schedule.rate + 1e-3) / 3,
        "recent fall": math.asinh(3 * math.log((rate[-1] + 1e-6) / (rate[-GRID // 8] + 1e-6))),
        "fall to come": schedule.rate - schedule.future[-1],
        "peak": schedule.peak_position,
        "unlike a line": schedule.linear_misfit,
        "unlike a cosine": schedule.cosine_misfit,
    }
    shapes = [schedule.shape == shape for shape in _SHAPES]
    return np.concatenate((rate[_RATE_SAMPLES], schedule.future[1::2], shapes, list(figures.values())))


def _question(features: Features) -> Floats:
    facts = {
        "planned": features.planned,
        "reach": math.log(features.reach),
        "share done": 2 / features.reach - 1,
        "a late drop is named": features.named_schedule in _LATE_DROPS,
    }
    return np.array([*facts.values(), *(features.role == role for role in ROLES)])


def _evidence(series: Described, other: Described | None) -> Floats:
    if other is None:
        return np.zeros(_EVIDENCE_INPUTS)
    ours, theirs = series.features, other.features
    our_moves, their_moves = (
        it.heights[GRID // 2 + _MOVE :] - it.heights[GRID // 2 : -_MOVE] for it in (series, other)
    )
    powers = float(our_moves @ our_moves) * float(their_moves @ their_moves)
    same_unit = not any(it.role == "score" or it.smoothed.signed for it in (ours, theirs))
    comparison = {
        "gap": math.asinh(3 * (ours.smoothed.level - theirs.smoothed.level)) if same_unit else 0.0,
        "its late change": math.asinh((theirs.outline[-6:].sum() / 6 - theirs.outline[7:11].sum() / 4) / ours.scale),
        "moves together": 2 * float(our_moves @ their_moves) / math.sqrt(powers + 1e-30),
        "its scale": half_log(theirs.scale / ours.scale),
    }
    return np.concatenate((other.outline, other.landmarks, other.summary, list(comparison.values())))


def named_inputs(series: Described, evidence: Mapping[Role, Described]) -> dict[str, Floats]:
    first, second = (evidence.get(role) for role in ROLES if role != series.features.role)
    train = None if series.features.role == "train" else first
    return {
        "shape": _shape(series),
        "family fits": _family_fits(series, train),
        "trend": _trend(series),
        "summary": series.summary,
        "question": _question(series.features),
        "schedule": _schedule(series.features),
        "first other series": _evidence(series, first),
        "second other series": _evidence(series, second),
    }


def inputs_of(series: Described, evidence: Mapping[Role, Described]) -> NDArray[np.float32]:
    inputs = np.concatenate(list(named_inputs(series, evidence).values()))
    return np.asarray(np.minimum(np.maximum(inputs, -LARGEST_INPUT), LARGEST_INPUT), np.float32)

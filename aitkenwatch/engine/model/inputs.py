"""The network's inputs, by name: the series' own shape, the paper's family fitted to it, and the run around it.

The factors that bring each to about the range -2 to 2 are tuned by eye, as in `description`.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from aitkenwatch.aitken.family import Floats
from aitkenwatch.engine.curves.rows import columns, row_means, row_products
from aitkenwatch.engine.curves.run_curves import Role
from aitkenwatch.engine.curves.schedule import AHEAD
from aitkenwatch.engine.curves.smoothing import GRID, POSITIONS
from aitkenwatch.engine.model.description import MAGNIFIED, described
from aitkenwatch.engine.model.features import OUTLINE_EDGES, Features
from aitkenwatch.engine.model.fits import WINDOWS, fit_family

Rows = NDArray[np.intp]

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


class Question(NamedTuple):
    """A series to forecast, and the run's other series by their roles."""

    series: Features
    evidence: Mapping[Role, Features]


class _Table:
    """Every series that some questions show, a row for each. One that is shown in several is described once."""

    def __init__(self, questions: Sequence[Question]) -> None:
        shown = (it for question in questions for it in (question.series, *question.evidence.values()))
        self._row_of = {features: row for row, features in enumerate(dict.fromkeys(shown))}
        series = list(self._row_of)
        self.described = described(series)
        self.level = np.array([it.smoothed.level for it in series])
        self.heights = np.array([it.smoothed.grid for it in series]) - self.level[:, None]
        self.outline = np.array([it.outline for it in series])
        self.scale = np.array([[it.scale] for it in series])
        self.squashed_outline = np.arcsinh(self.outline / self.scale)
        self.reach = np.array([it.reach for it in series])
        self.blocks = np.array([[len(it.smoothed.raw)] for it in series])
        self.noise = np.array([[it.smoothed.noise] for it in series])
        self.is_a_plain_loss = np.array([it.role != "score" and not it.smoothed.signed for it in series])

    def rows_of(self, series: Iterable[Features]) -> Rows:
        return np.array([self._row_of[features] for features in series])


def _shape(table: _Table, rows: Rows) -> Floats:
    heights, outline = table.heights[rows], table.outline[rows]
    starts, widths = _STRETCH_EDGES[:-1], _STRETCH_EDGES[1:] - _STRETCH_EDGES[:-1]
    bends = np.abs(heights[:, 2:] - 2 * heights[:, 1:-1] + heights[:, :-2])
    bends_per_block = np.add.reduceat(bends, starts, axis=1) / widths * GRID / table.blocks[rows]
    stretches = np.concatenate((np.minimum.reduceat(heights, starts, axis=1), bends_per_block), axis=1)
    inputs = (
        table.squashed_outline[rows],
        table.described.landmarks[rows],
        np.arcsinh(MAGNIFIED * (outline[:, 1:] - outline[:, :-1]) / table.scale[rows]),
        table.described.recent_values[rows],
        np.arcsinh(stretches / table.scale[rows]),
    )
    return np.concatenate(inputs, axis=1)


def _trend(table: _Table, rows: Rows) -> Floats:
    weights, gains = _slope_weights()
    slopes = row_products(table.heights[rows], weights.T)
    errors = gains * (table.noise[rows] + 1e-6) * np.sqrt(GRID / table.blocks[rows])
    continued = np.arcsinh(2 * slopes * np.log(table.reach[rows, None]) / table.scale[rows])
    clearness = np.arcsinh(slopes / errors / 2) / 2
    shorter, longer = slopes[:, :-1], slopes[:, 1:]
    slowing = 2 * (shorter - longer) / (np.abs(shorter) + np.abs(longer) + 1e-9)
    return np.concatenate((continued, clearness, slowing), axis=1)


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


def _family_fits(table: _Table, series: Sequence[Features], training: Sequence[Features | None]) -> Floats:
    """To the height, to the loss itself, to the height against the summed rate, and to the training loss."""
    rows = table.rows_of(series)
    beside = table.rows_of(train or own for train, own in zip(training, series, strict=True))
    heights, ahead = table.heights[rows], table.reach - 1
    summed_rates, rates_to_come = zip(*map(_summed_rate, series), strict=True)
    curves = (
        heights,
        np.expm1(np.minimum(heights, _LARGEST_HEIGHT)),
        [np.interp(POSITIONS, summed, row) for summed, row in zip(summed_rates, heights, strict=True)],
        table.heights[beside],
    )
    distances = np.array([ahead[rows], ahead[rows], rates_to_come, ahead[beside]]).T
    fits = fit_family(np.stack(curves, axis=1), distances)
    fits.later[:, 1] = np.log1p(np.maximum(fits.later[:, 1], -_MOST_OF_THE_LOSS))
    changes = np.concatenate((3 * fits.now, fits.later, 3 * fits.doubt, 10 * fits.residual), axis=2)
    own = np.arcsinh(changes[:, :3].reshape(len(rows), -1) / table.scale[rows])
    levels_beside = np.arcsinh(changes[:, 3, : 2 * len(WINDOWS)] / table.scale[beside])
    return np.concatenate((own, levels_beside * (beside != rows)[:, None]), axis=1)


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


def _question(features: Features) -> list[float]:
    facts = {
        "planned": features.planned,
        "reach": math.log(features.reach),
        "share done": 2 / features.reach - 1,
        "a late drop is named": features.named_schedule in _LATE_DROPS,
    }
    return [*facts.values(), *(features.role == role for role in ROLES)]


def _evidence(table: _Table, series: Sequence[Features], others: Sequence[Features | None]) -> Floats:
    inputs = np.zeros((len(series), _EVIDENCE_INPUTS))
    present = [place for place, other in enumerate(others) if other is not None]
    if not present:
        return inputs
    ours, theirs = table.rows_of(series[place] for place in present), table.rows_of(filter(None, others))
    moves = table.heights[:, GRID // 2 + _MOVE :] - table.heights[:, GRID // 2 : -_MOVE]
    powers, scale, outline = np.vecdot(moves, moves), table.scale[:, 0], table.outline[theirs]
    same_unit = table.is_a_plain_loss[ours] & table.is_a_plain_loss[theirs]
    comparison = {
        "gap": np.arcsinh(3 * (table.level[ours] - table.level[theirs])) * same_unit,
        "its late change": np.arcsinh((row_means(outline[:, -6:]) - row_means(outline[:, 7:11])) / scale[ours]),
        "moves together": 2 * np.vecdot(moves[ours], moves[theirs]) / np.sqrt(powers[ours] * powers[theirs] + 1e-30),
        "its scale": 0.5 * np.log(scale[theirs] / scale[ours]),
    }
    described = table.squashed_outline[theirs], table.described.landmarks[theirs], table.described.summary[theirs]
    inputs[present] = np.concatenate((*described, columns(comparison)), axis=1)
    return inputs


def _others(question: Question) -> list[Features | None]:
    return [question.evidence.get(role) for role in ROLES if role != question.series.role]


def named_inputs(questions: Sequence[Question]) -> dict[str, Floats]:
    """Each has a row for each question."""
    table, series = _Table(questions), [question.series for question in questions]
    rows = table.rows_of(series)
    first, second = zip(*map(_others, questions), strict=True)
    training = [None if own.role == "train" else other for own, other in zip(series, first, strict=True)]
    return {
        "shape": _shape(table, rows),
        "family fits": _family_fits(table, series, training),
        "trend": _trend(table, rows),
        "summary": table.described.summary[rows],
        "question": np.array([_question(features) for features in series]),
        "schedule": np.array([_schedule(features) for features in series]),
        "first other series": _evidence(table, series, first),
        "second other series": _evidence(table, series, second),
    }


def inputs_of(questions: Sequence[Question]) -> NDArray[np.float32]:
    inputs = np.concatenate(list(named_inputs(questions).values()), axis=1)
    return np.asarray(np.minimum(np.maximum(inputs, -LARGEST_INPUT), LARGEST_INPUT), np.float32)

"""Lays trials side by side: a row for each, and a column for each equal share of its own plan."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from aitkenwatch.aitken.family import Floats
from aitkenwatch.engine import Curve
from aitkenwatch.engine.curves.smoothing import median
from aitkenwatch.sweep.params import rate_among
from aitkenwatch.sweep.trial import WORST, Progress, Trial

MOST_COLUMNS = 50
"""Tuned: deciding more often than at each 2% of the plan saves next to nothing."""
UNPLANNED_REACH = 4
"""Tuned: with no plan and no finished run to go by, the furthest run is taken to have done at most a quarter."""
_ROUNDING = 1e-6
_LEAST_RATE = 1e-12
_LEVEL_PART = 5
_NOISE_PART = 2
"""Tuned: the level is a mean over the last fifth of the columns so far, and the noise over the last half."""
_LARGEST_BEND = 1e6
"""Derived: a running sum keeps ten digits of its small terms if none is over this many times the best value."""


class Channel(IntEnum):
    """What a table holds for each row and column. Each depends on no later column."""

    VALUE = 0
    """The mean of the column's points, as a loss."""
    BEST = 1
    LEVEL = 2
    NOISE = 3
    BEST_AGE = 4
    """The columns since the best last improved."""
    TRAINING_LOSS = 5
    RATE = 6
    PEAK_RATE = 7
    """The rates are logarithms. The last three are NaN where they are not known."""


def _recent_mean(values: Floats, part: int) -> Floats:
    """At each column, the mean over the last `part`-th of the columns up to it."""
    column = np.arange(values.shape[-1])
    first = column - column // part
    sums = np.cumsum(values, axis=-1)
    return np.asarray((sums - sums[..., first] + values[..., first]) / (column - first + 1))


def channels_of(value: Floats, best: Floats, training_loss: Floats, rate: Floats, set_rate: Floats) -> Floats:
    """Takes one row or many, and puts the channels on a new first axis.

    `set_rate` is the rate among the params, which stands in for the peak of one that is not logged.
    """
    log_rate = np.log(np.maximum(rate, _LEAST_RATE))
    peak = np.fmax.accumulate(log_rate, axis=-1)
    column = np.arange(value.shape[-1])
    tame = np.minimum(value, _LARGEST_BEND * (np.abs(best) + 1))
    bends = np.zeros(value.shape)
    bends[..., 2:] = np.abs(tame[..., 2:] - 2 * tame[..., 1:-1] + tame[..., :-2]) / 2
    improved = np.zeros(value.shape, dtype=np.intp)
    improved[..., 1:] = (best[..., 1:] < best[..., :-1]) * column[1:]
    return np.array(
        (
            value,
            best,
            np.maximum(_recent_mean(tame, _LEVEL_PART), best),
            np.abs(_recent_mean(bends, _NOISE_PART)),
            column - np.maximum.accumulate(improved, axis=-1),
            training_loss,
            log_rate,
            np.where(np.isnan(peak), np.log(set_rate)[..., None], peak),
        )
    )


def _column_means(curve: Curve | None, edges: Floats) -> Floats:
    """A column with no point takes the value on the line between its neighbours."""
    if curve is None or not len(curve):
        return np.full(len(edges), np.nan)
    # A point at step 0 comes before any training, and would only blur the first column.
    trained = curve.step > 0
    column = edges.searchsorted(curve.step[trained])
    counts = np.bincount(column, minlength=len(edges))[: len(edges)]
    sums = np.bincount(column, curve.loss[trained], minlength=len(edges))[: len(edges)]
    return np.where(counts > 0, sums / np.maximum(counts, 1), np.interp(edges, curve.step, curve.loss))


def _row_of(trial: Trial, horizon: float, columns: int) -> Floats:
    edges = (np.arange(1, columns + 1) + _ROUNDING) * (horizon / columns)
    loss, logged = trial.loss, trial.settled.curve
    if len(loss):
        value = _column_means(loss, edges)
        points_so_far = loss.step.searchsorted(edges, side="right")
        points_so_far[-1] = len(loss)
        best = np.minimum(np.minimum.accumulate(loss.loss)[points_so_far - 1], np.minimum.accumulate(value))
        # Before its first point a run has shown nothing, and so is ahead of no other.
        best[points_so_far == 0] = WORST
    else:
        value = best = np.full(columns, WORST)
    training_loss = None if trial.training_loss is None else trial.training_loss.finite()
    rate = None if logged.lr is None else logged.with_values(logged.lr).finite()
    return channels_of(
        value=value,
        best=best,
        training_loss=_column_means(training_loss, edges).clip(-WORST, WORST),
        rate=_column_means(rate, edges),
        set_rate=np.array(rate_among(trial.params)),
    )


@dataclass(frozen=True)
class Layout:
    """How the steps of a sweep's trials map to columns."""

    common_horizon: float
    """For the trials that have no plan of their own."""
    horizon_is_guessed: bool
    columns: int

    @staticmethod
    def of(trials: Sequence[Trial]) -> "Layout":
        horizon, guessed = _common_horizon(trials)
        points = [(trial.total_steps or horizon) / trial.interval for trial in trials if trial.interval]
        columns = round(min(median(np.array(points)), MOST_COLUMNS)) if points else MOST_COLUMNS
        return Layout(common_horizon=horizon, horizon_is_guessed=guessed, columns=max(columns, 1))

    def horizon(self, trial: Trial) -> float:
        return trial.total_steps or self.common_horizon

    def reached(self, trial: Trial) -> int:
        """How many columns it has filled."""
        if trial.progress is Progress.FINISHED:
            return self.columns
        return max(0, int(min(trial.step / self.horizon(trial) * self.columns + _ROUNDING, self.columns)))

    def row(self, trial: Trial) -> Floats:
        """By channel and column."""
        key = (self.horizon(trial), self.columns)
        if (row := trial.laid.get(key)) is None:
            trial.laid.clear()
            row = trial.laid[key] = _row_of(trial, *key)
        return row


def _common_horizon(trials: Sequence[Trial]) -> tuple[float, bool]:
    """The other trials' plan, or else the length of the longest that finished, unless a run has outlasted that."""
    furthest = max((trial.step for trial in trials if not trial.total_steps), default=0.0)
    plans = [trial.total_steps for trial in trials if trial.total_steps]
    lengths = (trial.step for trial in trials if trial.progress is Progress.FINISHED)
    known = median(np.array(plans)) if plans else max(lengths, default=0.0)
    if known > 0 and known >= furthest:
        return known, False
    if furthest <= 0:
        return 1.0, True
    # A power of two, so that the rows need not be laid again at every point.
    return 2.0 ** math.ceil(math.log2(UNPLANNED_REACH * furthest)), True

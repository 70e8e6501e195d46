"""Finished runs sharpen a forecast: the engine's own misses on them predict its miss on this run.

The misses are modelled as a Gaussian process over runs, so that near-copies count once and strangers not at all.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from aitkenwatch.aitken.family import Floats
from aitkenwatch.engine.curves.curve import Curve
from aitkenwatch.engine.model.features import Features
from aitkenwatch.engine.model.network import HIGH, LOW, MIDDLE

LEAST_VARIANCE = 0.35
"""Tuned: the share of the band's variance that even an identical run leaves."""
SHIFT_DOUBT = 0.15
"""Tuned: this share of a correction is added to the band on each side."""
OUTLIER_SPREADS = 0.25
"""Tuned: a miss is held within this many band widths of the median, so that one blown-up run moves no forecast."""
MIN_INFLUENCE = 0.05
"""Tuned: a run with less weight than this has no say."""
_LEVEL_UNIT = 0.3
"""Tuned: a gap in level is measured against this height plus the band's width."""
_FULL_LIKENESS = 1 / 1.5
"""Tuned: a run this alike lends its forecast in full."""
_SETTLED_OUTLINE = slice(2, None)
"""The first few points of a run depend on how often it logs, and not on what it is."""


class Kernel(NamedTuple):
    """Fitted. The first six say how much a difference in each trait makes two runs unlike."""

    shape: float
    level: float
    length: float
    noise: float
    rate: float
    spread: float
    own_variance: float
    """The share of a miss that no other run can predict."""
    spread_power: float
    """How a miss grows with the width of the band."""
    level_pull: float
    level_nearness: float
    """How strongly a run is drawn to the level of one that is near it, and how near that must be."""
    borrowing: float
    """How far an alike run's forecast replaces this run's own."""
    boost: float
    """How far weights that add up to under 1 may be scaled up."""


@dataclass(frozen=True)
class Replay:
    """A run at one cut: how it looked, what was forecast for it at the knots, and what came true."""

    level: float
    traits: Floats
    """Its log length, its log noise and its learning rate."""
    outline: Floats
    spread: float
    """The width of the band at the horizon."""
    forecast: Floats
    truth: Floats


class Correction(NamedTuple):
    shift: Floats
    """Of the middle curve, at the knots."""
    variance_left: float
    weights: Floats
    """Of each finished run."""


def replay_of(features: Features, band: Floats, whole: Curve | None = None) -> Replay:
    """Without the whole curve, the forecast stands in for the truth."""
    smoothed, forecast = features.smoothed, band[MIDDLE]
    truth = forecast if whole is None else features.true_heights(whole)
    # Past the end of a shorter run, its last known miss stands.
    known = np.count_nonzero(np.isfinite(truth))
    last_miss = (truth - forecast)[known - 1]
    rate = 0.0 if features.schedule is None else features.schedule.rate
    return Replay(
        level=smoothed.level,
        traits=np.array([np.log(smoothed.span), np.log(smoothed.noise + 1e-4), rate]),
        outline=features.outline,
        spread=float(band[HIGH, -1] - band[LOW, -1]) + 1e-6,
        forecast=forecast,
        truth=np.concatenate((truth[:known], forecast[known:] + last_miss)),
    )


def _likeness(runs: Sequence[Replay], kernel: Kernel) -> Floats:
    """For each pair of runs, from 1 for identical ones down to 0."""
    spread = np.array([run.spread for run in runs])
    level = np.array([run.level for run in runs])
    outline = np.array([run.outline[_SETTLED_OUTLINE] for run in runs])
    traits = np.array([run.traits for run in runs])
    unit = (spread[:, None] + spread) / 2
    unlike = kernel.shape * np.abs(outline[:, None] - outline).mean(axis=2) / unit
    unlike += kernel.level * np.abs(level[:, None] - level) / (_LEVEL_UNIT + unit)
    unlike += np.abs(traits[:, None] - traits) @ np.array([kernel.length, kernel.noise, kernel.rate])
    unlike += kernel.spread * np.abs(np.log(spread[:, None] / spread))
    return np.asarray(np.exp(-unlike))


def _misses(ours: Replay, others: Sequence[Replay], likeness: Floats, kernel: Kernel) -> Floats:
    """By each finished run's example, how far our forecast will miss at each knot."""
    forecasts = np.array([run.forecast for run in others])
    truths = np.array([run.truth for run in others])
    spreads = np.array([[run.spread] for run in others])
    misses = (truths - forecasts) * (ours.spread / spreads) ** kernel.spread_power
    # Between alike runs, a gap in the change forecast is mostly the network's noise, and a small gap in level
    # is mostly the log's.
    level_gaps = np.array([[run.level - ours.level] for run in others])
    nearness = np.exp(-kernel.level_nearness * np.abs(level_gaps) / ours.spread)
    borrowed = (forecasts - ours.forecast - level_gaps) * kernel.borrowing / (1 + kernel.borrowing)
    borrowed += level_gaps * kernel.level_pull / (1 + kernel.level_pull) * nearness
    misses += borrowed * np.sqrt(np.minimum(likeness[:, None] / _FULL_LIKENESS, 1.0))
    # The curve still starts from this run's own level.
    misses[:, 0] = 0.0
    return np.asarray(misses)


def _credence(rise: Floats, spread: float) -> Floats:
    """A late drop comes from the schedule and repeats. A blow-up is mostly chance, even between identical runs."""
    return np.asarray(1 / (1 + np.maximum(rise / spread, 0.0) ** 2))


def _median_miss(misses: Floats, weights: Floats, spread: float) -> Floats:
    """The weighted median by final miss. The weight that no run has earned goes to no miss at all."""
    earned = np.maximum(weights, 0.0)
    votes = np.append(earned * _credence(misses[:, -1], spread), max(1 - earned.sum(), 0.0))
    misses = np.vstack((misses, np.zeros(misses.shape[1])))
    order = misses[:, -1].argsort()
    middle = votes[order].cumsum().searchsorted(votes.sum() / 2)
    return np.asarray(misses[order[middle]])


def correction(ours: Replay, others: Sequence[Replay], kernel: Kernel) -> Correction:
    likeness = _likeness([ours, *others], kernel)
    to_ours, among_others = likeness[0, 1:], likeness[1:, 1:]
    weights = np.linalg.solve(among_others + kernel.own_variance * np.eye(len(others)), to_ours).astype(np.float64)
    variance_left = float(np.clip(1 - weights @ to_ours, 0.0, 1.0))
    weights /= max(weights.sum(), 1 / (1 + kernel.boost))

    misses = _misses(ours, others, to_ours, kernel)
    usual = _median_miss(misses, weights, ours.spread)
    quirks = misses - usual
    room = OUTLIER_SPREADS * ours.spread
    tamed = usual + np.clip(quirks, -room, room) * _credence(quirks, ours.spread)
    return Correction(shift=weights @ tamed, variance_left=variance_left, weights=weights)


def sharpened(features: Features, band: Floats, others: Sequence[Replay], kernel: Kernel) -> tuple[Floats, int]:
    """The corrected band, and how many finished runs had a say."""
    if not others:
        return band, 0
    shift, variance_left, weights = correction(replay_of(features, band), others, kernel)
    if weights.sum() < MIN_INFLUENCE:
        return band, 0
    narrowing = np.sqrt(LEAST_VARIANCE + (1 - LEAST_VARIANCE) * variance_left)
    margins = (band - band[MIDDLE]) * narrowing
    margins[LOW] -= SHIFT_DOUBT * np.abs(shift)
    margins[HIGH] += SHIFT_DOUBT * np.abs(shift)
    heard = int(np.count_nonzero(weights >= MIN_INFLUENCE * weights.max()))
    return band[MIDDLE] + shift + margins, heard

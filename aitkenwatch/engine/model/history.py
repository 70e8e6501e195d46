"""Finished runs sharpen a forecast: the engine's own misses on them predict its miss on this run.

The misses are modelled as a Gaussian process over runs, so that near-copies count once and strangers not at all.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from aitkenwatch.aitken.family import Floats
from aitkenwatch.engine.curves.curve import Curve
from aitkenwatch.engine.curves.orientation import Orientation
from aitkenwatch.engine.curves.stages import MIN_POINTS, stages_of
from aitkenwatch.engine.curves.truth import true_heights
from aitkenwatch.engine.model.features import Situation, situation_of
from aitkenwatch.engine.model.network import in_use, predict

LEAST_VARIANCE = 0.35
SHIFT_DOUBT = 0.15
"""Tuned: the share of the band's variance that even a twin leaves, and how much of a shift is added to it."""
OUTLIER_SPREADS = 0.25
"""Tuned: a miss is held within this many band widths of the median, so that one blown-up run moves no forecast."""
MIN_INFLUENCE = 0.05
_CACHED_CUTS = 4


@dataclass(frozen=True)
class Replay:
    """A run at one cut: how it looked, and what was forecast for it at the knots."""

    traits: Floats
    outline: Floats
    spread: float
    heights: Floats
    truth: Floats


def replay_of(situation: Situation, heights: Floats, whole: Curve | None = None) -> Replay:
    stages = situation.stages
    rate = 0.0 if situation.schedule is None else situation.schedule.rate
    traits = np.array([stages.level, np.log(stages.span), np.log(stages.noise + 1e-4), rate])
    truth = heights[1] if whole is None else true_heights(situation, whole)
    # Past the end of a shorter run, its last known miss stands.
    known = np.count_nonzero(np.isfinite(truth))
    truth = np.concatenate((truth[:known], heights[1, known:] + (truth - heights[1])[known - 1]))
    spread = float(heights[2, -1] - heights[0, -1]) + 1e-6
    return Replay(traits, situation.outline - stages.level, spread, heights[1], truth)


_replays: WeakKeyDictionary[Curve, dict[tuple[object, ...], Replay | None]] = WeakKeyDictionary()


def _replay(finished: Curve, situation: Situation, validation: bool, orientation: Orientation) -> Replay | None:
    """The finished run at the same share of its length or, with no plan, after as many steps."""
    if len(finished) <= MIN_POINTS:
        return None
    ours = situation.stages.curve.step
    length = situation.knot_steps[-1] - ours[0] if situation.planned else finished.step[-1] - finished.step[0]
    count = len(finished.until(finished.step_at((ours[-1] - ours[0]) / length + 1e-9)))
    # On long logs the cut moves in strides, so that a live run finds its replays cached.
    count -= count % max(1, count // 200)
    key = count, situation.planned, validation, orientation
    cuts = _replays.setdefault(finished, {})
    if key not in cuts:
        if len(cuts) >= _CACHED_CUTS:
            del cuts[next(iter(cuts))]
        whole = orientation.as_loss(finished).finite()
        seen = whole.until(finished.step[count - 1])
        cuts[key] = None
        if MIN_POINTS <= len(seen) < len(whole):
            theirs = situation_of(stages_of(seen), whole.step[-1] if situation.planned else None, validation, None)
            cuts[key] = replay_of(theirs, predict(theirs)[0], whole)
    return cuts[key]


def _credence(rise: Floats, spread: float) -> Floats:
    """A late drop comes from the schedule and repeats. A blow-up is mostly chance, even between twins."""
    return np.asarray(1 / (1 + np.maximum(rise / spread, 0.0) ** 2))


def _median_miss(misses: Floats, weight: Floats, spread: float) -> Floats:
    """The weighted median by final miss. The weight that no run has earned goes to no miss at all."""
    earned = np.maximum(weight, 0.0)
    votes = np.append(earned * _credence(misses[:, -1], spread), max(1 - earned.sum(), 0.0))
    misses = np.vstack((misses, np.zeros(misses.shape[1])))
    order = misses[:, -1].argsort()
    return np.asarray(misses[order[votes[order].cumsum().searchsorted(votes.sum() / 2)]])


def correction(ours: Replay, others: Sequence[Replay], kernel: Floats) -> tuple[Floats, float, Floats]:
    """The shift of the middle curve, the share of its variance that is left, and each finished run's weight."""
    shape, level, length, noise, rate, size, own, power, pull, near, borrow, boost = kernel
    runs = [ours, *others]
    spread = np.array([run.spread for run in runs])
    unit = (spread[:, None] + spread) / 2
    outline, traits = np.array([run.outline[2:] for run in runs]), np.array([run.traits for run in runs])
    apart = np.abs(traits[:, None] - traits)
    unlike = shape * np.abs(outline[:, None] - outline).mean(axis=2) / unit + level * apart[..., 0] / (0.3 + unit)
    unlike += apart[..., 1:] @ np.array([length, noise, rate]) + size * np.abs(np.log(spread[:, None] / spread))
    likeness = np.exp(-unlike)
    weight = np.linalg.solve(likeness[1:, 1:] + own * np.eye(len(others)), likeness[0, 1:])
    left = float(np.clip(1 - weight @ likeness[0, 1:], 0.0, 1.0))
    weight *= 1 / max(weight.sum(), 1 / (1 + boost))
    forecasts = np.array([run.heights for run in others])
    misses = (np.array([run.truth for run in others]) - forecasts) * (spread[0] / spread[1:, None]) ** power
    # Between alike runs, a gap in the change forecast is mostly the network's noise, and a small gap in level
    # is mostly the log's.
    level_gaps = traits[1:, :1] - traits[0, 0]
    borrowed = (forecasts - ours.heights - level_gaps) * borrow / (1 + borrow)
    borrowed += level_gaps * pull / (1 + pull) * np.exp(-near * np.abs(level_gaps) / spread[0])
    misses += borrowed * np.sqrt(np.minimum(1.5 * likeness[1:, :1], 1.0))
    # The curve still starts from this run's own level.
    misses[:, 0] = 0.0
    usual, room = _median_miss(misses, weight, spread[0]), OUTLIER_SPREADS * spread[0]
    quirks = misses - usual
    return weight @ (usual + np.clip(quirks, -room, room) * _credence(quirks, spread[0])), left, weight


def replays_of(
    situation: Situation, history: Sequence[Curve], validation: bool, orientation: Orientation
) -> list[Replay]:
    return [replay for run in history if (replay := _replay(run, situation, validation, orientation))]


def sharpen(
    situation: Situation, heights: Floats, history: Sequence[Curve], validation: bool, orientation: Orientation
) -> tuple[Floats, int]:
    """The corrected heights, and how many finished runs had a say."""
    others = replays_of(situation, history, validation, orientation)
    if not others:
        return heights, 0
    shift, left, weight = correction(replay_of(situation, heights), others, in_use().kernel)
    if weight.sum() < MIN_INFLUENCE:
        return heights, 0
    narrowing = np.sqrt(LEAST_VARIANCE + (1 - LEAST_VARIANCE) * left)
    middle = heights[1] + shift
    margins = (heights - heights[1]) * narrowing + SHIFT_DOUBT * np.abs(shift) * np.array([[-1.0], [0.0], [1.0]])
    return middle + margins, int(np.count_nonzero(weight >= MIN_INFLUENCE * weight.max()))

"""Finished runs sharpen a forecast.

Each is replayed at the cut where this run stands, and makes several suggestions for each end: that the network will
miss as it did there, that this run will change as much, or that it will end at the same value. A small network
looks at how alike the two runs are, blends the suggestions into one more component of the mixture, and weighs it.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from aitkenwatch.aitken.family import Floats
from aitkenwatch.engine.model.features import LATER_HALF, Features
from aitkenwatch.engine.model.inputs import LARGEST_INPUT
from aitkenwatch.engine.model.mixture import Array, Mixture, sigmoid, softmax, width_from
from aitkenwatch.engine.model.network import Belief, Network
from aitkenwatch.engine.model.outcome import ENDS, FINAL, ends_so_far
from aitkenwatch.engine.model.replay import Replay, outline_losses, traits_of, wiggles_of

SUGGESTIONS = 9
HISTORY_OUTPUTS = ENDS * (SUGGESTIONS + 3)
"""For each end: the blend of the suggestions, a weight, a width, and a pull towards the other finished runs."""
MOST_RUNS = 12
"""Tuned: only this many finished runs, the most alike, have a say."""
MIN_INFLUENCE = 0.05
"""Tuned: with less weight than this among them, finished runs are left out."""

_SETTLED = slice(2, None)
"""The first stretches of an outline depend on how often a run logs, and not on what it is."""
_LATEST = slice(-5, None)
"""Tuned: the stretches of an outline, about a sixth of the run so far, over which a gap in level is measured."""
_EARLIER = slice(6, 11)
_EARLIER_DISTANCE = 0.5
"""Derived: stretches around the middle of the run so far, and their log distance from the latest."""
_MOST_STRETCH = 3.0
_STRETCH_PRIOR = 0.05
"""Tuned: one run's outline is at most this multiple of another's, and is taken for 1 where both are this flat."""
_NO_SAY = -1e4


class Comparison(NamedTuple):
    """This run beside each finished run. The last axis but one counts the finished runs."""

    inputs: Array
    suggestions: Array
    """For each end, in this run's units."""
    curve_misses: Array
    present: Array
    """False for a row that only pads a batch."""


def _gaps(features: Features, outlines: Floats) -> Floats:
    """How far each finished run's outline lies above this run's."""
    ours = features.change_to(outline_losses(features))
    return np.asarray(features.change_to(features.direction.turn(outlines)) - ours)


def _log_size(values: Floats, unit: float) -> Floats:
    return np.asarray(np.log(np.abs(values).sum(axis=-1) / values.shape[-1] / unit + 0.01) / 2)


def _most_alike(features: Features, replays: Sequence[Replay]) -> Replay:
    """As one replay whose arrays have a row for each."""
    every = Replay(*map(np.array, zip(*replays, strict=True)))
    distance = np.abs(_gaps(features, every.outline)[:, LATER_HALF]).sum(axis=1)
    nearest = distance.argsort(kind="stable")[:MOST_RUNS]
    return Replay(*(field[nearest] for field in every))


def _stretches(features: Features, gaps: Floats) -> Floats:
    """By least squares, how many times as far this run has moved as each finished one."""
    ours = features.outline[_SETTLED] - features.outline[_SETTLED].mean()
    theirs = ours + gaps[:, _SETTLED] - gaps[:, _SETTLED].mean(axis=1, keepdims=True)
    prior = (_STRETCH_PRIOR * features.scale) ** 2
    return np.asarray(np.clip((theirs @ ours + prior) / ((theirs**2).sum(axis=1) + prior), 0, _MOST_STRETCH))


def _suggestions(features: Features, belief: Belief, theirs: Replay, gaps: Floats) -> Floats:
    """By finished run, end and suggestion."""
    turn = features.direction.turn
    level_gap = gaps[:, _LATEST].mean(axis=1, keepdims=True)
    widening = (level_gap - gaps[:, _EARLIER].mean(axis=1, keepdims=True)) / _EARLIER_DISTANCE
    starts = features.change_to(ends_so_far(features))
    to_their_ends = features.change_to(turn(theirs.ends)) - starts
    to_where_they_settled = to_their_ends.copy()
    to_where_they_settled[:, FINAL] = features.change_to(turn(theirs.settled))
    expected = np.broadcast_to(belief.ends.mean, to_their_ends.shape)
    changes = {
        "the same change": theirs.changes,
        "a change in proportion": theirs.changes * _stretches(features, gaps)[:, None],
        "the same value": to_their_ends,
        "the same gap as lately": to_their_ends - level_gap,
        "the same gap as now": to_their_ends - gaps[:, -1:],
        "the same gap, without their luck": to_where_they_settled - level_gap,
        "a gap that goes on widening": to_their_ends - level_gap - widening * np.log(features.reach),
    }
    the_same_miss = expected + theirs.end_misses
    return np.stack((expected, the_same_miss, *features.units_of(np.array(list(changes.values())))), axis=-1)


def compared(features: Features, belief: Belief, replays: Sequence[Replay]) -> Comparison:
    theirs = _most_alike(features, replays)
    count, scale, turn = len(theirs.ends), features.scale, features.direction.turn
    gaps = _gaps(features, theirs.outline)
    level_gap = gaps[:, _LATEST].mean(axis=1, keepdims=True)
    starts = features.change_to(ends_so_far(features))
    stacked = _suggestions(features, belief, theirs, gaps)
    finals = stacked[:, FINAL]
    unlike = np.column_stack(
        (
            _log_size(gaps[:, _SETTLED], scale),
            _log_size(gaps[:, LATER_HALF], scale),
            _log_size(gaps[:, _SETTLED] - level_gap, scale),
            _log_size(gaps[:, LATER_HALF] - level_gap, scale),
            _log_size(gaps[:, LATER_HALF] - level_gap, features.smoothed.noise + 1e-4),
            _log_size(gaps[:, _SETTLED], 0.1),
        )
    )
    trait_gaps = np.arcsinh(2 * (theirs.traits - traits_of(features, belief)))
    own = [
        np.log(count) - 1,
        np.log(features.reach),
        np.log(belief.ends.spread[FINAL]) + 1,
        np.log(features.smoothed.noise / scale + 0.01) / 2,
        features.role == "train",
        features.planned,
    ]
    inputs = {
        "how unlike": unlike,
        "how much more unlike than the nearest": unlike - unlike.min(axis=0),
        "traits": trait_gaps,
        "traits, either way": np.abs(trait_gaps),
        "same wiggles": 2 * (theirs.wiggles @ wiggles_of(features))[:, None],
        "level gap": np.arcsinh(level_gap / scale),
        "gaps in the ends so far": features.units_of(features.change_to(turn(theirs.so_far)) - starts),
        "suggestions": finals[:, 1:] - finals[:, :1],
        "dissent": np.log(np.abs(finals[:, 1:] - np.sort(finals[:, 1:], axis=0)[count // 2]) + 0.05) / 2,
        "misses": theirs.end_misses,
        "this run": np.broadcast_to(own, (count, len(own))),
    }
    return Comparison(
        inputs=np.clip(np.hstack(list(inputs.values())), -LARGEST_INPUT, LARGEST_INPUT).astype(np.float32),
        suggestions=np.moveaxis(stacked, 0, 1),
        curve_misses=theirs.curve_misses,
        present=np.ones(count, dtype=bool),
    )


def with_history(network: Network, ends: Mixture, comparison: Comparison) -> Mixture:
    """The ends, each with one more component for each finished run, at the end of its last axis."""
    xp = comparison.inputs.__array_namespace__()
    outputs = network.outputs(comparison.inputs.reshape(-1, comparison.inputs.shape[-1])).mean(axis=0)
    outputs = xp.swapaxes(outputs.reshape(*comparison.inputs.shape[:-1], ENDS, -1), -2, -3)
    logits, log_widths, pulls = (outputs[..., SUGGESTIONS + place] for place in range(3))
    logits = xp.where(comparison.present[..., None, :], logits, _NO_SAY)
    centres = (softmax(outputs[..., :SUGGESTIONS]) * comparison.suggestions).sum(axis=-1)
    # Runs that differ only by luck are better averaged than chosen between.
    consensus = (softmax(logits) * centres).sum(axis=-1, keepdims=True)
    centres = centres + sigmoid(pulls) * (consensus - centres)
    shares = softmax(xp.concatenate((xp.zeros_like(logits[..., :1]), logits), axis=-1))
    return Mixture(
        weights=xp.concatenate((shares[..., :1] * ends.weights, shares[..., 1:]), axis=-1),
        centres=xp.concatenate((ends.centres, centres), axis=-1),
        widths=xp.concatenate((ends.widths, width_from(log_widths + xp.log(ends.spread)[..., None])), axis=-1),
    )


def sharpened(network: Network, belief: Belief, comparison: Comparison) -> tuple[Belief, int]:
    """The belief in the light of the finished runs, and how many of them had a say."""
    ends = with_history(network, belief.ends, comparison)
    weights = ends.weights[FINAL, -len(comparison.present) :]
    if weights.sum() < MIN_INFLUENCE:
        return belief, 0
    band = belief.band + weights @ comparison.curve_misses
    return Belief(band, ends), int(np.count_nonzero(weights >= MIN_INFLUENCE * weights.max()))

"""Moments from replayed sweeps, each with what came of the run."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from aitkenwatch.sweep.contest import Contest, Flags, Whole
from aitkenwatch.sweep.inputs import inputs_of
from aitkenwatch.sweep.table import Channel
from aitkenwatch.sweep.trial import WORST
from calibration.sweeps.corpus import Sweep
from calibration.sweeps.replays import Replays, Timeline, may_prune

Singles = NDArray[np.float32]

MOMENTS = 12
"""Of each run. They lie closer together early on, where most is decided."""
BEST_RUNS, OTHER_RUNS = 3, 7
"""Taken from each replay. Few runs win, so the best are always taken, and the others weigh more."""
RUNNER_UP_SHARE = 0.25
"""Tuned: this share of a regret is reckoned as if the best rival had been pruned, which it may have been."""
_REPLAYS_AT_ONCE = 250
_MEETINGS_AT_ONCE = 2000


class Examples(NamedTuple):
    """By run and moment."""

    inputs: Singles
    done: Singles
    """The share of its plan."""
    may_prune: Singles
    regret: Singles
    """Of pruning it then, times the sweep's number of runs, so that it compares with a share of one run's cost."""
    ends_best: Singles
    """Among the runs that have started, if the live ones all go on. A tie is shared."""
    breaks_record: Singles
    """Whether it ends better than all that are over."""
    weight: Singles

    def take(self, runs: Whole) -> "Examples":
        return Examples(*(array[runs] for array in self))

    @staticmethod
    def joined(parts: Sequence["Examples"]) -> "Examples":
        return Examples(*map(np.concatenate, zip(*parts, strict=True)))


def _partly_logged(rng: Generator, sweep: Sweep) -> Sweep:
    if rng.random() < 0.4:
        return sweep.one_series()
    nothing = sweep.one_series()
    dropped = [name for name in ("training_loss", "rate", "params") if rng.random() < 0.25]
    return replace(sweep, **{name: getattr(nothing, name) for name in dropped})


def _prune_by_rank(rng: Generator, replays: int) -> Callable[[Contest, Whole], Flags]:
    """The rivals in an example must have been pruned somehow, or not at all. Harsh and mild rules are mixed."""
    patience = np.exp(rng.uniform(np.log(0.1), np.log(8), replays)) + 1000 * (rng.random(replays) < 0.1)

    def prune(contest: Contest, replay: Whole) -> Flags:
        ahead = ((contest.gaps(Channel.LEVEL) > 0) & contest.comparable).sum(axis=1)
        done = (contest.column + 1) / contest.columns
        return np.asarray(ahead * done**0.7 * np.exp(rng.normal(0, 0.4, len(replay))) > patience[replay])

    return prune


def _moments(rng: Generator, columns: int) -> Whole:
    """In order. Where a run has too few, its last column fills the rest and weighs nothing."""
    chosen = np.arange(columns - 1)
    if len(chosen) > MOMENTS:
        chosen = np.sort(np.argsort(rng.exponential(size=len(chosen)) * (chosen + 1.0))[:MOMENTS])
    return np.concatenate((chosen, np.full(MOMENTS - len(chosen), columns - 1)))


def _examples_at(replays: Replays, timeline: Timeline, meetings: Whole, polled: Flags) -> list[np.ndarray]:
    replay, run, column = meetings.T
    contest = replays.contest(timeline, replay, run, column, polled[replay])
    final, their_finals = replays.final[replay, run], replays.final[replay].copy()
    their_finals[np.arange(len(run)), run] = WORST
    their_bests = np.where(contest.present, contest.at(Channel.BEST, contest.rivals, contest.latest), WORST)
    in_hand = np.minimum(their_bests.min(axis=1), contest.now(Channel.BEST))
    fallbacks = np.minimum(np.sort(their_finals, axis=1)[:, :2], in_hand[:, None])
    gain = replays.gain[replay, None]
    regret = (np.clip(fallbacks - final[:, None], 0, gain) / gain) @ [1 - RUNNER_UP_SHARE, RUNNER_UP_SHARE]
    endings = np.where(contest.present & contest.live, their_finals, their_bests)
    return [
        inputs_of(contest),
        (column + 1) / contest.columns,
        may_prune(contest),
        regret * replays.runs[replay],
        (final <= endings.min(axis=1)) / (1 + (endings == final[:, None]).sum(axis=1)),
        final < np.where(contest.live, WORST, their_bests).min(axis=1),
    ]


def _examples_from(rng: Generator, sweeps: list[Sweep]) -> Examples:
    workers = [rng.choice([1, int(rng.integers(2, 9)), len(sweep.loss)]) for sweep in sweeps]
    replays = Replays(sweeps, workers)
    timeline = replays.run(_prune_by_rank(rng, len(sweeps)))
    meetings, weights = [], []
    for replay, (runs, columns) in enumerate(zip(replays.runs, replays.columns, strict=True)):
        best, others = np.split(np.argsort(replays.final[replay, :runs]), [BEST_RUNS])
        taken = rng.permutation(others)[:OTHER_RUNS]
        for group, weight in ((best, 1.0), (taken, len(others) / max(len(taken), 1))):
            for run in group:
                moments = _moments(rng, columns)
                meetings += [(replay, run, column) for column in moments]
                weights.append((moments < columns - 1) * weight * (BEST_RUNS + OTHER_RUNS) / runs)
    polled = rng.random(len(sweeps)) < 0.5
    batches = np.array_split(np.array(meetings), len(meetings) // _MEETINGS_AT_ONCE + 1)
    parts = zip(*(_examples_at(replays, timeline, batch, polled) for batch in batches), strict=True)
    arrays = [np.concatenate(part).astype(np.float32) for part in parts]
    by_run = [array.reshape(-1, MOMENTS, *array.shape[1:]) for array in arrays]
    return Examples._make([*by_run, np.array(weights, np.float32)])


def draw_examples(rng: Generator, draw: Callable[[Generator], Sweep], count: int) -> Examples:
    """From `count` sweeps, each replayed once."""
    parts = []
    for first in range(0, count, _REPLAYS_AT_ONCE):
        sweeps: list[Sweep] = []
        while len(sweeps) < min(_REPLAYS_AT_ONCE, count - first):
            sweep = draw(rng)
            if np.isfinite(sweep.loss).any():
                sweeps.append(_partly_logged(rng, sweep))
        parts.append(_examples_from(rng, sweeps))
    return Examples.joined(parts)

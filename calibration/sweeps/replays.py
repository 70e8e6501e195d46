"""Many replays in lockstep, on the product's own inputs and guards. It is a hundred times faster than one by one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from aitkenwatch.aitken.family import Floats
from aitkenwatch.sweep.contest import Contest, Flags, Whole
from aitkenwatch.sweep.guards import FEWEST_POINTS, WARMING_GROWTH, clearly_ahead
from aitkenwatch.sweep.inputs import LEAST_GAIN
from aitkenwatch.sweep.table import MOST_COLUMNS, Channel, channels_of
from aitkenwatch.sweep.trial import WORST
from calibration.sweeps.corpus import Sweep

Rule = Callable[[Contest, Whole], Flags]
"""From some meetings, and the replay that each belongs to, to whether to prune."""
_NEVER = 10**6


def _carried(values: Floats, before_any: float) -> Floats:
    """Each NaN takes the last number before it."""
    last_number = np.maximum.accumulate(~np.isnan(values) * np.arange(values.shape[1]), axis=1)
    carried = np.take_along_axis(values, last_number, axis=1)
    return np.where(np.isnan(carried), before_any, np.clip(carried, -WORST, WORST))


def _table_of(sweep: Sweep) -> Floats:
    """A sweep with more points than columns must have a whole number of them in each."""
    runs, points = sweep.loss.shape
    shape = (runs, min(points, MOST_COLUMNS), -1)
    loss = _carried(sweep.loss, WORST).reshape(shape)
    return channels_of(
        value=loss.mean(axis=2),
        best=np.minimum.accumulate(loss.min(axis=2), axis=1),
        training_loss=_carried(sweep.training_loss, np.nan).reshape(shape).mean(axis=2),
        rate=_carried(sweep.rate, np.nan).reshape(shape).mean(axis=2),
        set_rate=sweep.set_rate,
    )


def may_prune(contest: Contest) -> Flags:
    """The guards, for trials that log one point in each column."""
    rate = contest.now(Channel.RATE)
    earlier = contest.at(Channel.RATE, contest.own, np.maximum(contest.column - 1, 0))
    warming_up = (rate >= contest.now(Channel.PEAK_RATE)) & (rate - earlier > np.log(WARMING_GROWTH))
    record = np.where(contest.present, contest.at(Channel.BEST, contest.rivals, contest.latest), WORST).min(axis=1)
    leads = contest.now(Channel.BEST) <= record
    can_finish = (contest.present & contest.live) | (contest.reached == contest.columns[:, None])
    is_midway = (contest.column + 1 >= FEWEST_POINTS) & (contest.column + 1 < contest.columns)
    return np.asarray(is_midway & clearly_ahead(contest).any(axis=1) & can_finish.any(axis=1) & ~leads & ~warming_up)


@dataclass(frozen=True)
class Timeline:
    """By replay and run."""

    start: Whole
    """The tick at which it reports its first point."""
    length: Whole
    """How many points it reports."""


class Replays:
    """Workers take runs from a queue, and at each tick report one point each, in the order in which they started."""

    def __init__(self, sweeps: Sequence[Sweep], workers: Sequence[int]) -> None:
        self.workers = np.array(workers)
        self.runs, points = np.array([sweep.loss.shape for sweep in sweeps]).T
        self.columns = np.minimum(points, MOST_COLUMNS)
        self.width = int(self.runs.max())
        table = np.full((len(Channel), len(sweeps), self.width, MOST_COLUMNS), WORST)
        for replay, sweep in enumerate(sweeps):
            table[:, replay, : self.runs[replay], : self.columns[replay]] = _table_of(sweep)
        self.best = table[Channel.BEST]
        self.table = table.reshape(len(Channel), -1, MOST_COLUMNS)
        self.final = self.best.min(axis=2)
        lowest = self.final.min(axis=1)
        middle = np.array([np.median(final[final < WORST]) for final in self.final])
        self.gain = np.maximum(middle - lowest, LEAST_GAIN * np.abs(lowest)) + 1e-300

    def contest(self, timeline: Timeline, replay: Whole, run: Whole, column: Whole, polled: Flags | bool) -> Contest:
        """Each run as it stood at a column, or would have if it had not been pruned.

        Where the runs are `polled`, they are all judged after the tick's last report.
        """
        others = np.arange(self.width)
        has_reported = (others < run[:, None]) | np.reshape(polled, (-1, 1))
        tick = timeline.start[replay, run] + column
        length = timeline.length[replay]
        reached = np.clip(tick[:, None] - timeline.start[replay] + has_reported, 0, length)
        waits_for_it = (self.workers[replay] == 1)[:, None] & (others > run[:, None])
        reached[(others == run[:, None]) | waits_for_it] = 0
        return Contest(
            table=self.table,
            own=replay * self.width + run,
            column=column,
            columns=self.columns[replay],
            rivals=replay[:, None] * self.width + others,
            reached=reached,
            live=reached < length,
        )

    def run(self, rule: Rule, polled: bool = False) -> Timeline:
        exists = np.arange(self.width) < self.runs[:, None]
        timeline = Timeline(start=np.full(exists.shape, _NEVER), length=exists * self.columns[:, None])
        for tick in range(_NEVER):
            waiting = exists & (timeline.start == _NEVER)
            active = ~waiting & exists & (tick < timeline.start + timeline.length)
            starting = waiting & (waiting.cumsum(axis=1) <= (self.workers - active.sum(axis=1))[:, None])
            timeline.start[starting] = tick
            replay, run = np.nonzero(active | starting)
            if not len(replay):
                break
            column = tick - timeline.start[replay, run]
            asked = may_prune(self.contest(timeline, replay, run, column, polled))
            replay, run, column = replay[asked], run[asked], column[asked]
            if len(replay):
                pruned = rule(self.contest(timeline, replay, run, column, polled), replay)
                timeline.length[replay[pruned], run[pruned]] = column[pruned] + 1
        return timeline

    def outcomes(self, timeline: Timeline) -> Floats:
        """For each replay, the share of its points that was spent, and its regret."""
        last = np.maximum(timeline.length - 1, 0)
        reached = np.take_along_axis(self.best, last[..., None], axis=2).min(axis=(1, 2))
        regret = np.minimum(reached - self.final.min(axis=1), self.gain) / self.gain
        return np.column_stack((timeline.length.sum(axis=1) / (self.runs * self.columns), regret))

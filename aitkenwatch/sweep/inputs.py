"""What the network sees of a trial and its rivals. No input depends on the metric's unit."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from aitkenwatch.aitken.family import Floats
from aitkenwatch.sweep.contest import Contest, Flags, Whole
from aitkenwatch.sweep.table import Channel
from aitkenwatch.sweep.trial import WORST

LEAST_GAIN = 0.02
"""Tuning is taken to gain at least this share of the best value, so that a sweep of equals has a scale too."""
_RESOLUTION = 0.02
"""Tuned: a size counts in proportion up to this share of the sweep's gain, and by its logarithm beyond."""
_LARGEST = 9.0
"""Tuned: on that scale, all that is over some 80 times the gain is alike."""
_TINY = 1e-30


def _squashed(ratios: list[Floats]) -> Floats:
    return np.asarray(np.clip(np.arcsinh(np.array(ratios)), -_LARGEST, _LARGEST) / 3)


class _Meetings:
    """The terms that several inputs share."""

    def __init__(self, contest: Contest) -> None:
        self.contest = contest
        self.each = np.arange(len(contest.own))
        self.column = contest.column
        self.done = (contest.column + 1) / contest.columns
        self.best = contest.now(Channel.BEST)
        self.level = contest.now(Channel.LEVEL)
        self.level_gaps = contest.gaps(Channel.LEVEL)
        self.compared = contest.comparable.sum(axis=1)
        self.longer = contest.reached > contest.column[:, None] + 2
        """The rivals that show what can happen from here on."""
        their_bests = contest.at(Channel.BEST, contest.rivals, contest.latest)
        self.their_bests = np.where(contest.present, their_bests, WORST)
        self.holder = self.their_bests.argmin(axis=1)
        self.record = self.their_bests[self.each, self.holder]
        self.overall = np.minimum(self.record, self.best)

    @cached_property
    def gain(self) -> Floats:
        """From the median run's best so far to the best of all."""
        bests = np.sort(np.concatenate((self.their_bests, self.best[:, None]), axis=1), axis=1)
        middle = bests[self.each, (bests < WORST).sum(axis=1) // 2]
        return np.asarray(np.maximum(middle - self.overall, LEAST_GAIN * np.abs(self.overall)) + _TINY)

    def own(self, channel: Channel, column: Whole) -> Floats:
        return self.contest.at(channel, self.contest.own, column)

    def ordered(self, values: Floats, among: Flags, shares: tuple[float, ...]) -> list[Floats]:
        """Quantiles over some of the rivals, or 0 where there are none."""
        count = among.sum(axis=1)
        ordered = np.sort(np.where(among, values, np.inf), axis=1)
        ordered[count == 0] = 0.0
        last = np.maximum(count - 1, 0)
        return [ordered[self.each, (share * last + 0.5).astype(np.intp)] for share in shares]

    def ranks(self, gaps: Floats, among: Flags) -> list[Floats]:
        """How many of some rivals are ahead, as a count and as a share."""
        ahead = ((gaps > 0) & among).sum(axis=1)
        return [np.log1p(ahead) / 2, (ahead + 0.5) / (among.sum(axis=1) + 1) * 2 - 1]


def _own_curve(meet: _Meetings) -> tuple[list[Floats], list[Floats]]:
    """Like each group of inputs, it gives sizes in the metric's unit, and then plain numbers."""
    contest, column = meet.contest, meet.column
    value, noise = contest.now(Channel.VALUE), contest.now(Channel.NOISE)
    before = np.maximum(column - 1, 0)
    sizes = [
        value - meet.best,
        meet.level - meet.best,
        noise,
        meet.own(Channel.VALUE, before) - value,
        meet.own(Channel.LEVEL, 3 * column // 4) - meet.level,
        meet.own(Channel.LEVEL, column // 2) - meet.level,
        meet.own(Channel.LEVEL, column // 4) - meet.own(Channel.LEVEL, column // 2),
        meet.own(Channel.BEST, column // 2) - meet.best,
        meet.own(Channel.VALUE, 0 * column) - meet.best,
        np.abs(meet.overall),
    ]
    numbers = [
        2 * meet.done - 1,
        np.log(meet.done) / 2 + 1,
        np.log(column + 1) / 2 - 1,
        1 / (column + 1),
        np.log(contest.columns - column) / 2 - 1,
        contest.now(Channel.BEST_AGE) / (column + 1),
        1.0 * (noise == 0),
    ]
    return sizes, numbers


def _standing(meet: _Meetings) -> tuple[list[Floats], list[Floats]]:
    """Against the rivals at the same point."""
    contest, among = meet.contest, meet.contest.comparable
    best_gaps = contest.gaps(Channel.BEST)
    value_gaps = contest.gaps(Channel.VALUE)
    earlier_gaps = contest.gaps(Channel.LEVEL, contest.shared // 2)
    closing = earlier_gaps - meet.level_gaps
    their_noise = contest.at(Channel.NOISE, contest.rivals, contest.shared)
    sizes = [
        *meet.ordered(best_gaps, among, (1.0, 0.9)),
        *meet.ordered(meet.level_gaps, among, (1.0, 0.9, 0.75, 0.5, 0.2)),
        *meet.ordered(closing, among, (0.1, 0.5)),
        *meet.ordered(their_noise, among, (0.5,)),
        meet.best - meet.record,
        meet.level - meet.record,
    ]
    numbers = [
        *meet.ranks(best_gaps, among),
        *meet.ranks(meet.level_gaps, among),
        *meet.ranks(value_gaps, among),
        *meet.ranks(earlier_gaps, among),
        *meet.ranks(meet.level_gaps - closing, among),
        *meet.ranks(np.minimum(meet.level_gaps, -closing), among),
        np.log1p(meet.compared) / 2 - 1,
        np.log1p(contest.present.sum(axis=1)) / 2 - 1,
        np.log1p((contest.present & contest.live).sum(axis=1)) / 2,
        np.log1p((contest.reached == contest.columns[:, None]).sum(axis=1)) / 2,
        np.log1p(meet.longer.sum(axis=1)) / 2,
        1.0 * (meet.compared == 0),
        np.sqrt(((value_gaps == 0) & among).sum(axis=1) / (meet.compared + 1)),
    ]
    return sizes, numbers


def _record_holder(meet: _Meetings) -> tuple[list[Floats], list[Floats]]:
    """How the best rival stood at this point, and what it has done since."""
    contest, which = meet.contest, (meet.each, meet.holder)
    place, shared, latest = contest.rivals[which], contest.shared[which], contest.latest[which]
    level, gap = contest.at(Channel.LEVEL, place, shared), meet.level_gaps[which]
    sizes = [
        gap,
        level - meet.record,
        contest.at(Channel.LEVEL, place, shared // 2) - level,
        contest.at(Channel.NOISE, place, shared),
        contest.at(Channel.NOISE, place, latest),
        contest.at(Channel.LEVEL, place, latest) - meet.record,
        contest.at(Channel.BEST, place, 2 * latest // 3) - meet.record,
    ]
    numbers = [
        *meet.ranks(meet.level_gaps - gap[:, None], contest.comparable),
        (latest + 1) / contest.columns - meet.done,
        contest.at(Channel.BEST_AGE, place, latest) / (latest + 1),
        1.0 * contest.live[which],
    ]
    return sizes, numbers


def _precedents(meet: _Meetings) -> tuple[list[Floats], list[Floats]]:
    """What became of the runs that went on from here, and so how well early ranks hold in this sweep."""
    contest, longer = meet.contest, meet.longer
    then = meet.level[:, None] - meet.level_gaps
    gained = then - meet.their_bests
    behind_record = meet.their_bests - meet.record[:, None]
    no_better_then = longer & (meet.level_gaps <= 0)
    went_far = longer & (2 * contest.reached >= (contest.columns + meet.column)[:, None])
    nearest = (meet.each, np.where(went_far, np.abs(meet.level_gaps), np.inf).argmin(axis=1))
    any_went_far = went_far.any(axis=1)
    holder_then = then[meet.each, meet.holder]
    overtaken = went_far & (then < holder_then[:, None])
    sizes = [
        *meet.ordered(gained, went_far, (0.0, 0.5, 1.0)),
        *meet.ordered(meet.level[:, None] - gained - meet.record[:, None], went_far, (0.0, 0.5)),
        *meet.ordered(behind_record, no_better_then, (0.0,)),
        *meet.ordered(behind_record, went_far, (0.25, 0.6)),
        *meet.ordered(then - holder_then[:, None], went_far, (0.0, 0.6)),
        any_went_far * meet.level_gaps[nearest],
        any_went_far * behind_record[nearest],
    ]
    numbers: list[Floats] = [
        np.where(any_went_far, 1.0, 0.0),
        np.log1p(no_better_then.sum(axis=1)) / 2,
        overtaken.sum(axis=1) / (went_far.sum(axis=1) + 1),
    ]
    return sizes, numbers


def _training_loss(meet: _Meetings) -> list[Floats]:
    contest = meet.contest
    now = contest.now(Channel.TRAINING_LOSS)
    gaps = contest.gaps(Channel.TRAINING_LOSS)
    among = contest.comparable & ~np.isnan(gaps)
    scale = _RESOLUTION * np.abs(now) + _TINY
    sizes = [
        meet.own(Channel.TRAINING_LOSS, 3 * meet.column // 4) - now,
        meet.own(Channel.TRAINING_LOSS, meet.column // 2) - now,
        meet.own(Channel.TRAINING_LOSS, 0 * meet.column) - now,
        gaps[meet.each, meet.holder],
        *meet.ordered(gaps, among, (1.0, 0.5)),
    ]
    logged = 1.0 * ~np.isnan(now)
    ranks = [*meet.ranks(gaps, among), *meet.ranks(np.minimum(gaps, meet.level_gaps), among)]
    return [logged, *_squashed([size / scale for size in sizes]), *(logged * rank for rank in ranks)]


def _rate(meet: _Meetings) -> list[Floats]:
    """A high rate holds a run back until it decays. The table holds its logarithm."""
    contest = meet.contest
    now, peak = contest.now(Channel.RATE), contest.now(Channel.PEAK_RATE)
    gaps, peak_gaps = contest.gaps(Channel.RATE), contest.gaps(Channel.PEAK_RATE)
    among = contest.comparable & ~np.isnan(peak_gaps)
    ahead = among & (meet.level_gaps > 0)
    leader = np.where(contest.comparable, meet.level_gaps, -np.inf).argmax(axis=1)
    holder = (meet.each, meet.holder)
    holder_latest = contest.at(Channel.RATE, contest.rivals[holder], contest.latest[holder])
    log_ratios = [
        peak - now,
        meet.own(Channel.RATE, 3 * meet.column // 4) - now,
        gaps[holder],
        gaps[meet.each, leader],
        now - gaps[holder] - holder_latest,
        peak_gaps[holder],
        peak_gaps[meet.each, leader],
        *meet.ordered(peak_gaps, ahead, (0.0, 0.5)),
    ]
    known = 1.0 * ~np.isnan(peak)
    ranks = [*meet.ranks(-peak_gaps, among), *meet.ranks(1e-6 - peak_gaps, ahead)]
    squashed = _squashed([5 * ratio for ratio in log_ratios])
    return [known, 1.0 * ~np.isnan(now), *squashed, *(known * rank for rank in ranks)]


TRAINING_LOSS_INPUTS = 11
RATE_INPUTS = 15
"""The last inputs, in this order. They are 0 for what is not logged."""


def inputs_of(contest: Contest) -> NDArray[np.float32]:
    """A row for each meeting."""
    meet = _Meetings(contest)
    groups = [group(meet) for group in (_own_curve, _standing, _record_holder, _precedents)]
    unit = _RESOLUTION * meet.gain
    inputs = [
        *_squashed([size / unit for sizes, _ in groups for size in sizes]),
        *(number for _, numbers in groups for number in numbers),
    ]
    for channel, group, count in (
        (Channel.TRAINING_LOSS, _training_loss, TRAINING_LOSS_INPUTS),
        (Channel.PEAK_RATE, _rate, RATE_INPUTS),
    ):
        is_logged = not np.isnan(contest.now(channel)).all()
        inputs.extend(group(meet) if is_logged else np.zeros((count, len(meet.each))))
    rows = np.array(inputs, dtype=np.float32).T
    return np.where(np.isnan(rows), np.float32(0), rows)

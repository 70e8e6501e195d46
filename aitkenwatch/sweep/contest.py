"""Each live trial beside its rivals. One contest holds many such meetings, so that they are judged at once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter

import numpy as np
from numpy.typing import NDArray

from aitkenwatch.aitken.family import Floats
from aitkenwatch.sweep.table import Channel, Layout
from aitkenwatch.sweep.trial import Progress, Trial

Whole = NDArray[np.intp]
Flags = NDArray[np.bool_]

STRONGEST_RIVALS = 16
SAMPLED_RIVALS = 40
"""Tuned: a trial meets the best of a large sweep and a sample of the rest, so that its cost does not grow."""
_MEETINGS_AT_ONCE = 250
"""Tuned: the arrays of this many stay in the processor's cache."""
_COMPARABLE_SHARE = 0.7
"""Tuned: a rival that has filled this share of a trial's columns, or all but one, is far enough on to compare."""


def rivals_among(trials: Sequence[Trial], keep: int = 1) -> list[Trial]:
    """The trials that the others are measured against, best so far first.

    Choosing among an earlier choice and some newcomers gives the same as choosing among them all.
    """
    by_best = sorted(trials, key=attrgetter("best", "key"))
    strongest = STRONGEST_RIVALS + keep
    if len(by_best) <= SAMPLED_RIVALS:
        return by_best
    chosen = {*by_best[:strongest], *sorted(trials, key=attrgetter("lot", "key"))[:SAMPLED_RIVALS]}
    chosen.update([trial for trial in by_best if trial.progress is Progress.FINISHED][:1])
    return [trial for trial in by_best if trial in chosen]


@dataclass(frozen=True, eq=False)
class Contest:
    """Arrays have a row for each meeting and, if they are about the rivals, a column for each rival."""

    table: Floats
    """By channel, trial and column."""
    own: Whole
    """The trial's place in the table."""
    column: Whole
    """The last that it has filled."""
    columns: Whole
    rivals: Whole
    """Their places in the table."""
    reached: Whole
    """How many columns each rival has filled. With none it is absent, as a trial is from its own rivals."""
    live: Flags

    @staticmethod
    def of(trials: Sequence[Trial], rivals: Sequence[Trial], layout: Layout) -> "Contest":
        everyone = {trial: place for place, trial in enumerate(dict.fromkeys((*rivals, *trials)))}
        own = np.array([everyone[trial] for trial in trials])
        places = np.tile(np.arange(len(rivals)), (len(trials), 1))
        reached = np.array([layout.reached(trial) for trial in everyone])
        if not reached.any():
            # So early that no column is full, the first holds what each trial has.
            reached = np.array([min(len(trial.loss), 1) for trial in everyone])
        return Contest(
            table=np.ascontiguousarray(np.array([layout.row(trial) for trial in everyone]).swapaxes(0, 1)),
            own=own,
            column=np.maximum(reached[own] - 1, 0),
            columns=np.full(len(trials), layout.columns),
            rivals=places,
            reached=reached[places] * (places != own[:, None]),
            live=np.array([trial.live for trial in rivals])[places],
        )

    def parts(self) -> Iterator["Contest"]:
        """The same meetings, in order, a few at a time."""
        for first in range(0, len(self.own), _MEETINGS_AT_ONCE):
            part = slice(first, first + _MEETINGS_AT_ONCE)
            yield Contest(
                table=self.table,
                own=self.own[part],
                column=self.column[part],
                columns=self.columns[part],
                rivals=self.rivals[part],
                reached=self.reached[part],
                live=self.live[part],
            )

    def at(self, channel: Channel, places: Whole, column: Whole) -> Floats:
        return np.asarray(self.table[channel].take(places * self.table.shape[2] + column))

    def now(self, channel: Channel) -> Floats:
        return self.at(channel, self.own, self.column)

    @cached_property
    def present(self) -> Flags:
        return self.reached > 0

    @cached_property
    def latest(self) -> Whole:
        """Each rival's last column."""
        return np.maximum(self.reached - 1, 0)

    @cached_property
    def shared(self) -> Whole:
        """The last column that both the trial and the rival have filled."""
        return np.minimum(self.latest, self.column[:, None])

    @cached_property
    def comparable(self) -> Flags:
        needed = np.minimum(_COMPARABLE_SHARE * (self.column + 1), self.column)
        return np.asarray(self.present & (self.reached >= needed[:, None]))

    @cached_property
    def before(self) -> Whole:
        """The column before the shared one, if there is one."""
        return np.maximum(self.shared - 1, 0)

    def gaps(self, channel: Channel, column: Whole | None = None) -> Floats:
        """How far the trial was behind each rival, by default at their shared column."""
        column = self.shared if column is None else column
        return self.at(channel, self.own[:, None], column) - self.at(channel, self.rivals, column)

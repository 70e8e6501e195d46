"""A run's saved checkpoints, and which of them is best by a series. One that cannot be placed is never named."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Literal, NamedTuple

import numpy as np

from aitkenwatch.logs.model.names import role_of, without_role
from aitkenwatch.logs.model.points import Floats
from aitkenwatch.logs.model.series import Series, scale

_EARLIEST_DATE = 1e9
"""Derived: a wall time past this, in 2001, is a date and not the seconds since the start."""
_CLOCK_SECONDS = 60.0
"""Tuned: how far a file server's clock may be from the job's."""
_SAME_MOMENT_SECONDS = 2.0
"""Derived: the coarsest file systems keep times to two seconds."""
_RECENT_SHARE = 0.5
"""Tuned: bare numbers count what the axis counts if the highest is at least this share of the way along it."""


@dataclass(frozen=True, kw_only=True)
class SavedAt:
    """What a checkpoint's name says about when it was saved."""

    step: float | None = None
    """As the log numbers steps."""
    epoch: float | None = None
    first_epoch: Literal[0, 1, "as logged"] | None = None
    """The number that such names give the first epoch, if that is known."""
    number: float | None = None
    """One that may be a step or an epoch."""
    is_best: bool = False
    best_by: tuple[str, ...] = ()
    """The series that its framework may select by; it is for the first that the run has. Else the config says."""
    is_last: bool = False
    follows_every_point: bool = False
    """Whether a last checkpoint is sure to be saved again after each validation."""


class Checkpoint(NamedTuple):
    path: str
    """As the user would type it."""
    modified: float
    saved_at: SavedAt


class Chosen(NamedTuple):
    path: str
    step: float | None
    """Where it was saved, on the axis of the series that chose it. None if the numbering leaves that open."""


class _Numbering(NamedTuple):
    """The number of the first epoch, in the checkpoints' names and in the log."""

    names: int
    log: int


_FROM_ONE = _Numbering(names=1, log=1)


@dataclass(frozen=True, kw_only=True)
class CheckpointChooser:
    checkpoints: Sequence[Checkpoint]
    series: Series
    training: Series
    counts_epochs: bool
    """Whether the series' axis is in epochs, whatever its log calls them."""
    series_names: Sequence[str]
    selected_by: str | None
    logs_modified: float

    def best(self, step: Floats, loss: Floats) -> Chosen | None:
        """A script that logs epochs from 1 numbers its files so too, if they allow it. No other doubt may matter."""
        current = list(filter(self._is_of_this_attempt, self.checkpoints))
        if not current or not len(step):
            return None
        numberings = list(self._numberings(current))
        named_by_a_script = all(checkpoint.saved_at.first_epoch is None for checkpoint in current)
        logs_from_one = all(numbering.log == 1 for numbering in numberings)
        if named_by_a_script and logs_from_one and _FROM_ONE in numberings:
            numberings = [_FROM_ONE]
        answers = {self._best_under(numbering, current, step, loss) for numbering in numberings}
        paths = {answer and answer.path for answer in answers}
        chosen = answers.pop() if len(paths) == 1 else None
        return chosen._replace(step=None) if chosen and answers else chosen

    def _best_under(
        self, numbering: _Numbering, current: list[Checkpoint], step: Floats, loss: Floats
    ) -> Chosen | None:
        numbers_fit = self._numbers_fit(current)
        ranked = []
        for checkpoint in current:
            saved_at = checkpoint.saved_at
            place = self._place_by_number(saved_at, numbering, numbers_fit)
            # A name with no number is overwritten as the run goes on, so it gives way to its equal.
            is_overwritten = place is None
            if self._is_best_by_series(saved_at):
                place = float(step[loss.argmin()])
            elif saved_at.is_last and self._is_up_to_date(checkpoint):
                place = float(self.series.step[-1])
            # A step may be numbered from 0 in one place and from 1 in the other.
            slack = 1 if saved_at.step is not None and self._counts_steps else 0
            if place is not None and step[0] <= place <= step[-1] + slack:
                value = float(np.interp(place, step, loss))
                chosen = Chosen(checkpoint.path, step=min(place, float(step[-1])))
                ranked.append((value, is_overwritten, saved_at.is_last, -checkpoint.modified, chosen))
        return min(ranked)[-1] if ranked else None

    def _is_of_this_attempt(self, checkpoint: Checkpoint) -> bool:
        wall = self.training.wall
        if wall is None or not wall[0] > _EARLIEST_DATE:
            return True
        return bool(checkpoint.modified > wall[0] - _CLOCK_SECONDS)

    def _is_up_to_date(self, last: Checkpoint) -> bool:
        if last.saved_at.follows_every_point and self.counts_epochs:
            return True
        return last.modified >= self.logs_modified - _SAME_MOMENT_SECONDS

    def _is_best_by_series(self, saved_at: SavedAt) -> bool:
        if not saved_at.is_best:
            return False
        if saved_at.best_by:
            return self.series.name == next((name for name in saved_at.best_by if name in self.series_names), None)
        if self.selected_by is None:
            return False
        is_same_role = (role_of(self.selected_by) == "train") == (self.series.role == "train")
        return is_same_role and without_role(self.selected_by) == without_role(self.series.name)

    @property
    def _counts_steps(self) -> bool:
        series = self.series
        if series.unit != "step" or series.has_foreign_steps or self.counts_epochs:
            return False
        return scale(series, self.training) == 1

    def _epochs_of(self, series: Series) -> Floats | None:
        """The epoch of each point."""
        is_on_the_same_axis = series.unit == self.series.unit and scale(series, self.series) == 1
        if series.unit == "epoch" or (self.counts_epochs and is_on_the_same_axis):
            return series.step
        return series.epoch

    def _numbers_fit(self, current: list[Checkpoint]) -> bool:
        highest = max((it.saved_at.number or 0 for it in current), default=0)
        last = self.series.step[-1]
        return bool(_RECENT_SHARE * last <= highest <= last + self.series.gap)

    def _numberings(self, current: list[Checkpoint]) -> Iterator[_Numbering]:
        """The ways of numbering that the names and the log leave open."""
        epochs = self._epochs_of(self.training)
        if epochs is None:
            epochs = self._epochs_of(self.series)
        if epochs is None:
            yield _Numbering(names=0, log=0)
            return
        in_log = [int(epochs[0])] if epochs[0] in (0, 1) else [0, 1]
        numbers = [self._epoch_in(it.saved_at) for it in current if it.saved_at.first_epoch is None]
        known = [number for number in numbers if number is not None]
        for names, log in product((0, 1), in_log):
            has_one_too_early = min(known, default=names) < names
            # Counted from 0, the highest would be of the very epoch that has yet to end.
            has_one_too_late = names == 0 and 0 not in known and max(known, default=-1) + log == epochs[-1] + 1
            if not has_one_too_early and not has_one_too_late:
                yield _Numbering(names=names, log=log)

    def _epoch_in(self, saved_at: SavedAt) -> float | None:
        if saved_at.epoch is None and self.counts_epochs:
            return saved_at.number
        return saved_at.epoch

    def _place_by_number(self, saved_at: SavedAt, numbering: _Numbering, numbers_fit: bool) -> float | None:
        if saved_at.number is not None and not numbers_fit:
            return None
        step = saved_at.number if saved_at.step is None else saved_at.step
        if step is not None and self._counts_steps and self._is_in_its_epoch(step, saved_at):
            return step
        epoch = self._epoch_in(saved_at)
        if epoch is None:
            return None
        if saved_at.first_epoch == "as logged":
            first = numbering.log
        else:
            first = numbering.names if saved_at.first_epoch is None else saved_at.first_epoch
        return self._end_of_epoch(done=epoch - first + 1, first_in_log=numbering.log)

    def _is_in_its_epoch(self, step: float, saved_at: SavedAt) -> bool:
        """With several optimisers, a name may count the steps of all while the log counts batches."""
        if saved_at.first_epoch != "as logged" or self.series.epoch is None:
            return True
        after = int(self.series.step.searchsorted(step))
        if after == len(self.series):
            return False
        return bool(self.series.epoch[max(after - 1, 0)] <= saved_at.epoch <= self.series.epoch[after])

    def _end_of_epoch(self, done: float, first_in_log: int) -> float | None:
        epochs = self._epochs_of(self.series)
        if epochs is None:
            return None
        if (epochs % 1 > 0).any():
            # Fractional epochs count those done, however the whole ones are numbered.
            return done if self.counts_epochs else None
        (points,) = np.nonzero(epochs == done - 1 + first_in_log)
        return float(self.series.step[points[-1]]) if len(points) else None

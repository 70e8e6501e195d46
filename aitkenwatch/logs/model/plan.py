"""Puts a run's stated length on a series' axis. A wrong plan can cause a wrong stop, so any doubt gives none."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from aitkenwatch.logs.model.facts import Facts
from aitkenwatch.logs.model.names import Kind, without_role
from aitkenwatch.logs.model.points import Floats
from aitkenwatch.logs.model.series import Series, scale

_MOST_DOUBT = 0.1
"""Tuned: the length of an epoch is used once it is known to within this share."""
_EPOCH_DECIMALS = 2
"""Trainers that round fractional epochs keep this many decimals."""
_RECENT_POINTS = 50
"""Tuned: enough to tell whether epochs are whole, rounded or exact, however long the log."""
_NEARLY_WHOLE = 0.02
"""Tuned: an epoch's length this close to a whole number of steps is that number."""
_SINGLE_PRECISION = 1e-6
"""Derived: about the error in a small number that was stored as a 32-bit float."""
_ROUNDING = 1e-9
"""Allows for the error of dividing one step by another."""


class _EpochLength(NamedTuple):
    steps: float
    doubt: float
    """The share by which it may be wrong."""


def _from_fractions(step: Floats, epoch: Floats) -> _EpochLength | None:
    length = float(step[-1] / epoch[-1])
    if not length > 0:
        return None
    if abs(length - round(length)) < _NEARLY_WHOLE:
        length = round(length)
    recent = epoch[-_RECENT_POINTS:]
    is_rounded = np.abs(recent - recent.round(_EPOCH_DECIMALS)).max() < _SINGLE_PRECISION
    doubt = 10.0**-_EPOCH_DECIMALS / epoch[-1] if is_rounded else 0.0
    return _EpochLength(steps=length, doubt=doubt)


def _from_whole_epochs(steps_done: Floats, epochs_begun: Floats) -> _EpochLength | None:
    """Each point lies within its epoch, which bounds the length from both sides."""
    later = epochs_begun > 1
    if not later.any() or epochs_begun.min() < 1:
        return None
    least = math.ceil((steps_done / epochs_begun).max() - _ROUNDING)
    most = ((steps_done[later] - 1) / (epochs_begun[later] - 1)).min()
    if not 0 < least <= most:
        return None
    # Points that fall on the very end of several epochs were logged because the epoch ended.
    at_ends = np.unique(epochs_begun[steps_done == least * epochs_begun])
    doubt = 0.0 if len(at_ends) > 1 else math.floor(most) / least - 1
    return _EpochLength(steps=least, doubt=doubt)


def _is_epoch_counter(series: Series) -> bool:
    return series.kind is Kind.OTHER and without_role(series.name) in (("epoch",), ("trainer", "epoch"))


def _counts_from_zero(series: Series) -> bool:
    """Whether steps go 0, 1, 2 or 49, 99, 149. With 0, 10, 20 the last step may be the count itself."""
    gap = series.gap
    if gap == 1:
        return bool(series.step[0] == 0)
    return bool((series.step[0] + 1) % gap == 0)


@dataclass(frozen=True, kw_only=True)
class Planner:
    facts: Facts
    every_series: Iterable[Series]
    training: Series
    validation: Series | None

    def plan_for(self, series: Series) -> float | None:
        if series.has_foreign_steps:
            return None
        plan = self._stated(series)
        if plan is None and series is not self.training and not self.training.has_foreign_steps:
            of_training = self._stated(self.training)
            if of_training:
                plan = round(of_training * scale(self.training, series))
        # A plan that has been passed was wrong.
        if plan is None or plan < series.step[-1] - _ROUNDING:
            return None
        return float(plan)

    def _stated(self, series: Series) -> float | None:
        facts, training = self.facts, self.training
        beside_training = scale(training, series) == 1
        if facts.last_step and beside_training:
            return facts.last_step
        if facts.epochs and self.counts_epochs(series):
            # Epochs alone cannot show whether a separate limit on steps comes first.
            return None if facts.ends_at else self._last_epoch(series, facts.epochs)
        if not (beside_training and series.unit == training.unit == "step"):
            return None
        if facts.steps and facts.epochs and facts.ends_at:
            return self._last_step_under_two_limits(facts.steps, facts.epochs)
        if facts.steps:
            return self._last_of_steps(facts.steps)
        if facts.epochs:
            return self._last_step_of(facts.epochs)
        return None

    def _last_of_steps(self, steps: float) -> float:
        ends_one_short = _counts_from_zero(self.training) and self.training.step[-1] < steps
        return steps - 1 if ends_one_short else steps

    def _last_step_under_two_limits(self, steps: float, epochs: float) -> float | None:
        """The steps end the run if they come first, whichever way the program combines the two."""
        by_steps = self._last_of_steps(steps)
        by_epochs = self._last_step_of(epochs)
        if by_epochs is None:
            # An epoch is at least as long as the steps so far, shared among the epochs that have begun.
            step, epoch = self._epochs_by_step()
            least_by_epochs = epochs * step[-1] / (abs(epoch[-1]) + 1) if len(step) else 0
            return by_steps if by_steps <= least_by_epochs else None
        if by_steps <= by_epochs:
            return by_steps
        return by_epochs if self.facts.ends_at == "the first" else None

    def counts_epochs(self, series: Series) -> bool:
        """Whether an axis is in epochs, even if its log calls them steps."""
        training, validation = self.training, self.validation
        if series.unit == "epoch":
            return True
        if validation is None or not series.gap == validation.gap == 1:
            return False
        if series is validation and scale(training, series) < 1:
            return True
        # A job that validates at every one of its steps is stepping by epochs.
        in_step = len(validation) > 1 and scale(training, series) == scale(validation, series) == 1
        return in_step and not self.facts.steps and series.epoch is None

    def _last_epoch(self, series: Series, epochs: float) -> float:
        # Validation may start before training or some epochs after it, so training shows where counting starts.
        training = self.training
        same_axis = training.unit == series.unit and scale(training, series) == 1
        step = training.step if same_axis and training.step[0].is_integer() else series.step
        numbered_from_zero = step[0] == 0 and step[-1].is_integer()
        has_reached_the_count = max(step[-1], series.step[-1]) >= epochs
        return epochs - 1 if numbered_from_zero and not has_reached_the_count else epochs

    def _epochs_by_step(self) -> tuple[Floats, Floats]:
        """The steps at which an epoch is logged, and those epochs."""
        counter = next(filter(_is_epoch_counter, self.every_series), None)
        if counter:
            step, epoch = counter.step, counter.value
        else:
            step, epoch = np.empty(0), np.empty(0)
            for loss in filter(None, (self.validation, self.training)):
                if loss.unit == "step" and loss.epoch is not None and scale(loss, self.training) == 1:
                    step = np.append(step, loss.step)
                    epoch = np.append(epoch, loss.epoch)
        usable = np.isfinite(epoch) & (step > 0)
        return step[usable], epoch[usable]

    def _epoch_lengths(self, step: Floats, epoch: Floats) -> Iterable[tuple[_EpochLength | None, int]]:
        """The length under each way of counting, with what must be added to a step to give the steps done."""
        if (epoch[-_RECENT_POINTS:] % 1).any():
            yield _from_fractions(step, epoch), 0
            return
        # Steps and epochs are each numbered from 0 or from 1, and the first that is logged need not be the first.
        if self.training.step[0] == 0:
            step_offsets = [1, 0]
        elif _counts_from_zero(self.training):
            step_offsets = [1]
        else:
            step_offsets = [0]
        for step_offset in step_offsets:
            for epoch_offset in (1, 0):
                yield _from_whole_epochs(step + step_offset, epoch + epoch_offset), step_offset

    def _last_step_of(self, epochs: float) -> float | None:
        step, epoch = self._epochs_by_step()
        if not len(step) or epoch[-1] <= 0:
            return None
        lengths = self._epoch_lengths(step, epoch)
        known = [(length, offset) for length, offset in lengths if length and length.doubt <= _MOST_DOUBT]
        if not known:
            return None
        length, offset = min(known, key=lambda pair: pair[0].doubt)
        return round(epochs * length.steps) - offset

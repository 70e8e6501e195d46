"""Puts a run's stated length on a series' axis. A wrong plan can cause a wrong stop, so any doubt gives none."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from aitkenwatch.logs.model.names import Kind, without_role
from aitkenwatch.logs.model.series import Series, scale
from aitkenwatch.logs.model.track import Facts, Floats

_DOUBT = 0.1
"""Tuned: the length of an epoch is used once it is known to within this share."""
_EPOCH_ROUNDING = 0.005
"""Hugging Face long logged epochs to two decimals."""


class _Length(NamedTuple):
    """The steps in an epoch, as far as the logs tell."""

    doubt: float
    steps: float


def _from_fractions(step: Floats, epoch: Floats) -> _Length | None:
    length = float(step[-1] / epoch[-1])
    rounded = np.abs(epoch[-50:] - epoch[-50:].round(2)).max() < 1e-6
    doubt = 2 * _EPOCH_ROUNDING / epoch[-1] if rounded else 0.0
    return _Length(doubt, round(length) if abs(length - round(length)) < 0.02 else length) if length > 0 else None


def _from_whole_epochs(steps_done: Floats, epochs_begun: Floats) -> _Length | None:
    """Each point lies within its epoch, which bounds the length from both sides."""
    later = epochs_begun > 1
    if not later.any() or epochs_begun.min() < 1:
        return None
    least = math.ceil((steps_done / epochs_begun).max() - 1e-9)
    most = ((steps_done[later] - 1) / (epochs_begun[later] - 1)).min()
    if not 0 < least <= most:
        return None
    # Points that fall on the very end of several epochs were logged because the epoch ended.
    at_ends = np.unique(epochs_begun[steps_done == least * epochs_begun])
    return _Length(0.0 if len(at_ends) > 1 else float(most // 1 / least - 1), least)


def _is_epoch_counter(series: Series) -> bool:
    return series.kind is Kind.OTHER and without_role(series.name) in (("epoch",), ("trainer", "epoch"))


def _counts_from_zero(series: Series) -> bool:
    """Whether steps go 0, 1, 2 or 49, 99, 149. With 0, 10, 20 the last step may be the count itself."""
    gap = series.gap
    return bool(series.step[0] == 0 if gap == 1 else (series.step[0] + 1) % gap == 0)


@dataclass(frozen=True)
class Planner:
    facts: Facts
    every_series: Iterable[Series]
    training: Series
    validation: Series | None

    def plan_for(self, series: Series) -> float | None:
        plan = self._stated(series)
        if plan is None and series is not self.training and (theirs := self._stated(self.training)):
            plan = round(theirs * scale(self.training, series))
        # A plan that has been passed was wrong.
        return float(plan) if plan is not None and plan >= series.step[-1] - 1e-9 else None

    def _stated(self, series: Series) -> float | None:
        facts, training = self.facts, self.training
        beside_training = scale(training, series) == 1
        if facts.last_step and beside_training:
            return facts.last_step
        if facts.epochs and self._counts_epochs(series):
            return self._last_epoch(series, facts.epochs)
        if not (beside_training and series.unit == training.unit == "step"):
            return None
        if facts.steps:
            return facts.steps - bool(_counts_from_zero(training) and training.step[-1] < facts.steps)
        return self._last_step_of(facts.epochs) if facts.epochs else None

    def _counts_epochs(self, series: Series) -> bool:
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
        same_axis = self.training.unit == series.unit and scale(self.training, series) == 1
        step = self.training.step if same_axis and not self.training.step[0] % 1 else series.step
        return epochs - bool(step[0] == 0 and not step[-1] % 1 and max(step[-1], series.step[-1]) < epochs)

    def _epochs_by_step(self) -> tuple[Floats, Floats]:
        """The steps at which an epoch is logged, and those epochs."""
        if counter := next(filter(_is_epoch_counter, self.every_series), None):
            step, epoch = counter.step, counter.value
        else:
            losses = [it for it in (self.validation, self.training) if it and it.unit == "step"]
            pairs = [(it.step, it.epoch) for it in losses if it.epoch is not None and scale(it, self.training) == 1]
            step, epoch = np.hstack([np.empty((2, 0)), *pairs])
        usable = np.isfinite(epoch) & (step > 0)
        return step[usable], epoch[usable]

    def _last_step_of(self, epochs: float) -> float | None:
        step, epoch = self._epochs_by_step()
        if not len(step) or epoch[-1] <= 0:
            return None
        if (epoch[-50:] % 1).any():
            guesses = [(_from_fractions(step, epoch), 0)]
        else:
            # Steps and epochs are each numbered from 0 or from 1, and the first that is logged need not be the first.
            offsets = (1, 0) if self.training.step[0] == 0 else (int(_counts_from_zero(self.training)),)
            guesses = [(_from_whole_epochs(step + by, epoch + first), by) for by in offsets for first in (1, 0)]
        known = [(length, offset) for length, offset in guesses if length and length.doubt <= _DOUBT]
        if not known:
            return None
        length, offset = min(known, key=lambda guess: guess[0].doubt)
        return round(epochs * length.steps) - offset

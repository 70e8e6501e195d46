"""Whether two logs hold the same curve, whatever they call it and however they round it."""

from collections.abc import Iterable
from enum import IntEnum
from functools import cached_property

import numpy as np

from aitkenwatch.logs.model.names import Kind
from aitkenwatch.logs.model.points import Floats
from aitkenwatch.logs.model.series import Series

_MOST_CURVES = 4
"""Tuned: of each role. The main loss is among a log's first few, and a log may have hundreds."""
_SAMPLED_POINTS = 32
"""Tuned: this many values show how a series is rounded."""
_MOST_DIGITS = 7
"""Derived: single precision, which event files store, holds no more."""
_ROUNDING_ERROR = 0.6
"""Derived: half a unit of the last digit, and a little for a value that was rounded twice."""
_SINGLE_PRECISION = 2e-7
_TELLING_DIGITS = 3.0
"""Tuned: the digits in which two series must move alike. Two points to four decimals do, and three to two."""


class Agreement(IntEnum):
    """In rising order of what it says."""

    UNRELATED = 0
    UNSURE = 1
    """They agree so far, in too little to tell."""
    PARTED = 2
    """They began alike and then differed, as runs with one seed do."""
    SAME = 3


class Compared:
    """A series without any point that may be cut short."""

    def __init__(self, series: Series) -> None:
        settled = slice(len(series) - series.provisional)
        self.series = series
        self.step = series.step[settled]
        self.value = series.value[settled]

    @cached_property
    def _rounding(self) -> tuple[float, float]:
        """The unit of the last digit if it is printed to so many decimals, and its share if to so many digits."""
        sample = self.value[:_SAMPLED_POINTS]
        printed = [f"{abs(value):.{_MOST_DIGITS}e}" for value in sample[np.isfinite(sample)].tolist()]
        decimals, digits = 0, 0
        for text in printed:
            mantissa, _, exponent = text.partition("e")
            places = len(mantissa.rstrip("0")) - 2
            decimals, digits = max(decimals, places - int(exponent)), max(digits, places)
        return 10.0**-decimals, 10.0**-digits

    def margin(self, values: Floats) -> Floats:
        """By how much rounding may have moved each of these."""
        unit, share = self._rounding
        size = np.abs(values)
        leading = 10.0 ** np.floor(np.log10(size))
        margin: Floats = _ROUNDING_ERROR * np.maximum(unit, share * leading) + _SINGLE_PRECISION * size
        return margin


def compared_in(every_series: Iterable[Series]) -> list[Compared]:
    """A log's main losses or, if it has none, its scores. Training comes first."""
    candidates = [series for series in every_series if len(series) - series.provisional > 1]
    losses = [series for series in candidates if series.kind is Kind.LOSS]
    curves = losses or [series for series in candidates if series.kind is Kind.SCORE]
    curves.sort(key=lambda series: (series.rank, series.name))
    training = [series for series in curves if series.role != "validation"]
    validation = [series for series in curves if series.role == "validation"]
    return [Compared(series) for series in (*training[:_MOST_CURVES], *validation[:_MOST_CURVES])]


def _of_values(one: Compared, other: Compared, ours: Floats, theirs: Floats) -> Agreement:
    """NaN and constants agree with their like, but are no evidence."""
    with np.errstate(all="ignore"):
        margin = np.maximum(one.margin(ours), other.margin(theirs))
        are_finite = np.isfinite(ours) & np.isfinite(theirs)
        alike = np.where(are_finite, np.abs(ours - theirs) <= margin, np.isfinite(ours) == np.isfinite(theirs))
        agreeing = len(alike) if alike.all() else int(alike.argmin())
        moves = np.abs(np.diff(ours[:agreeing])) / margin[1:agreeing]
        digits = np.log10(moves[np.isfinite(moves) & (moves > 1)]).sum()
    if digits < _TELLING_DIGITS:
        return Agreement.UNSURE if agreeing == len(alike) else Agreement.UNRELATED
    return Agreement.SAME if agreeing == len(alike) else Agreement.PARTED


def _in_order(one: Compared, other: Compared, most: int | None) -> Agreement:
    count = min(len(one.value[:most]), len(other.value))
    return _of_values(one, other, one.value[:count], other.value[:count])


def _by_step(one: Compared, other: Compared, most: int | None) -> Agreement:
    """One may be logged less often than the other, or from a later step."""
    if not one.series.unit == other.series.unit != "row":
        return Agreement.UNRELATED
    sparse, dense = (one, other) if len(one.step) < len(other.step) else (other, one)
    first = int(sparse.step.searchsorted(dense.step[0]))
    step, value = sparse.step[first:][:most], sparse.value[first:][:most]
    place = np.minimum(dense.step.searchsorted(step), len(dense.step) - 1)
    shared = dense.step[place] == step
    if not shared.any():
        return Agreement.UNRELATED
    return _of_values(sparse, dense, value[shared], dense.value[place[shared]])


def _of_series(one: Compared, other: Compared) -> Agreement:
    """The whole overlap is compared, but only if its first points leave that worth doing."""
    found = Agreement.UNRELATED
    for align in (_in_order, _by_step):
        outcome = align(one, other, _SAMPLED_POINTS)
        is_longer = min(len(one.step), len(other.step)) > _SAMPLED_POINTS
        if is_longer and outcome in (Agreement.SAME, Agreement.UNSURE):
            outcome = align(one, other, None)
        if outcome is Agreement.SAME:
            return outcome
        found = max(found, outcome)
    return found


def agreement_of(ours: list[Compared], theirs: list[Compared]) -> Agreement:
    """Training losses that have parted outweigh a validation loss that has not been logged since."""
    of_training, of_any = Agreement.UNRELATED, Agreement.UNRELATED
    for one in ours:
        for other in theirs:
            outcome = _of_series(one, other)
            of_any = max(of_any, outcome)
            if one.series.role == other.series.role == "train":
                of_training = max(of_training, outcome)
            if of_training is Agreement.SAME:
                return of_training
    return of_training if of_training is Agreement.PARTED else of_any

"""Values that were logged but never measured. Left in, each would pass for a best or for a plateau."""

import numpy as np
from numpy.typing import NDArray

from aitkenwatch.aitken.family import Floats
from aitkenwatch.engine.curves.curve import Curve
from aitkenwatch.engine.curves.smoothing import median

Flags = NDArray[np.bool_]

_NEAR_ZERO = 0.05
_START_PART = 10
"""Tuned: a zero is real if a value just before it was under this share of the level in the curve's first tenth."""
_APPROACH_POINTS = 3
_FIRST_CHANGES_LOOKED_AT = 16
"""A series that is measured at every row shows it at once, which spares a long log the full test."""
_FEWEST_CARRIED_CHANGES = 3
"""A training loss that never moves is frozen, and is taken for carried forward only once it has moved this often."""
_UNEVEN = 3
_AVERAGE_FIRST_GROWTH = 1.15
_AVERAGE_GROWTH = 1.8
"""Tuned: an average that starts at zero grows by the first factor at once, and by the second in all."""
_AVERAGE_HEADROOM = 1.5
"""Derived: it grows no faster than the steps do. This allows for the noise of its first value."""
_AVERAGE_PEAK_PASSED = 0.9
_NEAR_THE_PEAK = 0.98
"""Tuned: shares of its highest value so far."""


def _is_unapproached_zero(values: Floats) -> Flags:
    """A loss reaches zero by way of small values. A zero that comes from nowhere stands for no value."""
    zero: Flags = values == 0
    measured = np.abs(values[~zero])
    if not len(measured):
        return zero
    measured_before = np.cumsum(~zero)
    padded = np.concatenate((np.full(_APPROACH_POINTS, np.inf), measured))
    lowest_lately = np.min([padded[measured_before + shift] for shift in range(_APPROACH_POINTS)], axis=0)
    start = median(measured[: len(measured) // _START_PART + 1])
    from_nowhere: Flags = zero & (lowest_lately > _NEAR_ZERO * start)
    return from_nowhere | _is_filler_zero(values)


def _is_filler_zero(values: Floats) -> Flags:
    """Zeros that part each measured value from the next. No others are placeholders for a score that rises."""
    zero: Flags = values == 0
    measured = np.flatnonzero(~zero)
    gaps = np.diff(measured, prepend=-1)
    if not len(measured) or (gaps[1:] == 1).any():
        return np.zeros(len(values), dtype=bool)
    # Zeros that go on past the time for the next value are a collapse.
    return np.asarray(zero & (np.arange(len(values)) <= measured[-1] + gaps.max()))


def _without_sentinels(curve: Curve) -> Curve:
    """Before the first validation, some trainers log a made-up constant such as -1 or 999."""
    values = curve.loss
    if len(values) < 3 or values[0] != values[1] or values[0] != round(values[0]):
        return curve
    first_real = int((values != values[0]).argmax())
    return curve[first_real:] if values[first_real] != round(values[first_real]) else curve


def _without_repeats(curve: Curve, fewest_changes: int, can_repeat: bool = False) -> Curve:
    """A value that is carried forward is one point. It is told from rounding in that it never changes twice running."""
    for values in (curve.loss[:_FIRST_CHANGES_LOOKED_AT], curve.loss):
        changed = values[1:] != values[:-1]
        if (changed[1:] & changed[:-1]).any():
            return curve
    changes = np.flatnonzero(changed) + 1
    if len(curve) < 3 or len(changes) < fewest_changes:
        return curve
    measured = np.concatenate(([0], changes))
    if can_repeat and len(changes) > 1:
        # A score that outlasts the usual interval has been measured again, and found the same. A loss is stale.
        interval = int(np.diff(measured).max())
        measured = np.concatenate((measured, np.arange(measured[-1] + interval, len(curve), interval)))
    return curve[measured]


def _without_opening_climb(curve: Curve) -> Curve:
    """A running average that starts at zero climbs until it meets the loss, and says nothing before then."""
    values = curve.loss
    if len(values) < 2 or not 0 < _AVERAGE_FIRST_GROWTH * values[0] < values[1]:
        return curve
    past_peak = values < _AVERAGE_PEAK_PASSED * np.maximum.accumulate(values)
    climb = values[: past_peak.argmax()] if past_peak.any() else values
    peak = int(climb.argmax())
    steps_taken = curve.step[: peak + 1] + (curve.step[0] == 0)
    in_proportion = climb[: peak + 1] * steps_taken[0] <= _AVERAGE_HEADROOM * values[0] * steps_taken
    if climb[peak] < _AVERAGE_GROWTH * values[0] or not in_proportion.all():
        return curve
    # Noise can put the very highest value anywhere on a level stretch, so the climb ends on nearing it.
    return curve[int((climb >= _NEAR_THE_PEAK * climb[peak]).argmax()) :]


def real_loss_points(curve: Curve, validation: bool) -> Curve:
    curve = curve.finite()
    if not curve.loss.all():
        curve = curve[~_is_unapproached_zero(curve.loss)]
    if validation:
        return _without_repeats(_without_sentinels(curve), fewest_changes=0)
    return _without_opening_climb(_without_repeats(curve, _FEWEST_CARRIED_CHANGES))


def real_score_points(curve: Curve, rises: bool) -> Curve:
    curve = curve.finite()
    if not curve.loss.all():
        is_placeholder = _is_filler_zero if rises else _is_unapproached_zero
        curve = curve[~is_placeholder(curve.loss)]
    measured = _without_repeats(curve, _FEWEST_CARRIED_CHANGES, can_repeat=True)
    # A score that counts right answers can stand still by itself, but then for uneven stretches.
    stretches = np.diff(measured.step[1:])
    is_uneven = len(stretches) > 0 and stretches.max() > _UNEVEN * stretches.min()
    return curve if is_uneven else measured

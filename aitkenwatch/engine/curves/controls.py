"""What the trainer did on purpose: restarts of the learning rate, and settings that were stepped or ramped."""

import numpy as np

from aitkenwatch.aitken.family import Floats
from aitkenwatch.engine.curves.curve import MIN_POINTS, Curve
from aitkenwatch.engine.curves.run_curves import Control, RunCurves

RATE = "the learning rate"

_RESTART_FALL = 0.7
_RESTART_GROWTH = 1.5
"""Tuned: a restart is a rate that has fallen under the first share of its peak and then grows by the second factor."""
_MOST_POINTS = 2048
"""A setting is smooth, so a longer log of one is thinned."""
_MOST_TURNS = 0.1
"""Tuned: a setting changes direction at under this share of its points. Anything measured does so far more often."""
_STEP_SHARE = 0.5
"""Tuned: a setting has stepped if it moved by this share of all that it moved over a stretch ten times as long."""
_STEP_SURROUNDINGS = 10
_COUNTER_EVENNESS = 0.05


def _thinned(curve: Curve) -> Curve:
    every = len(curve) // _MOST_POINTS + 1
    return curve[(len(curve) - 1) % every :: every]


def logged_rate(run: RunCurves) -> Curve | None:
    """The learning rate as a curve of its own, from the series that is logged most often."""
    curve = max((metric.curve for metric in run.every_metric if metric.curve.lr is not None), key=len, default=None)
    if curve is None or curve.lr is None or not len(curve):
        return None
    return _thinned(curve.with_values(curve.lr)).finite()


def restarts_of(rate: Curve) -> list[float]:
    """The first step of each new cycle."""
    values = rate.loss
    grows = values[1:] > values[:-1]
    troughs = np.flatnonzero(grows[1:] & ~grows[:-1]) + 1
    if not len(troughs):
        return []
    has_fallen = values[troughs] < _RESTART_FALL * np.maximum.accumulate(values)[troughs]
    grows_back = np.maximum.reduceat(values, troughs) > _RESTART_GROWTH * values[troughs]
    restarts: list[float] = rate.step[troughs[has_fallen & grows_back] + 1].tolist()
    return restarts


def _is_counter(curve: Curve) -> bool:
    """Whole numbers that grow evenly count tokens or samples, and set nothing."""
    if (curve.loss % 1).any():
        return False
    pace = np.diff(curve.loss) / np.diff(curve.step)
    return bool(pace.min() > 0 and pace.max() - pace.min() < _COUNTER_EVENNESS * pace.max())


def is_smooth(values: Floats) -> bool:
    moves = np.sign(np.diff(values))
    moves = moves[moves != 0]
    return bool(len(moves) and np.count_nonzero(moves[1:] != moves[:-1]) <= _MOST_TURNS * len(values))


def settings_of(run: RunCurves) -> list[Control]:
    """The controls that behave like settings, and have changed."""
    settings = []
    for control in run.controls:
        curve = _thinned(control.curve).finite()
        if len(curve) >= MIN_POINTS and is_smooth(curve.loss) and (control.known or not _is_counter(curve)):
            settings.append(Control(control.name, curve, known=control.known))
    return settings


def last_move(setting: Control) -> float:
    """The step at which it took the value that it has now."""
    values = setting.curve.loss
    return float(setting.curve.step[np.flatnonzero(values[1:] != values[:-1])[-1] + 1])


def is_ramping(setting: Control) -> bool:
    """Whether it has moved at each of its last two points."""
    before_last, last_but_one, last = setting.curve.loss[-3:]
    return bool(before_last != last_but_one != last)


def moved_between(setting: Control, first: float, last: float) -> bool:
    values = setting.curve.since(first).until(last).loss
    return len(values) > 1 and bool(values.max() > values.min())


def stepped_at(setting: Control, step: float) -> bool:
    """Whether it changed at once, within a point of this step, and not as part of a ramp."""
    values = setting.curve.loss
    place = int(setting.curve.step.searchsorted(step))
    near = values[max(place - 2, 0) : place + 2]
    around = values[max(place - _STEP_SURROUNDINGS, 0) : place + 2]
    if len(near) < 2 or not np.ptp(near):
        return False
    return bool(np.abs(np.diff(near)).max() >= _STEP_SHARE * np.ptp(around))

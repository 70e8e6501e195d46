"""A run that has never learned. Many start late, so it is given half of its plan."""

import math

from aitkenwatch.engine.curves.run_curves import Metric, RunCurves
from aitkenwatch.engine.curves.trend import fall_of, last_share
from aitkenwatch.engine.stopping.progress import FROZEN, has_learned, is_at_chance, most_it_may_have_learned

LATEST_START = 0.5
"""Past this share of the plan, a late start is unlikely."""
HIDDEN_LEARNING = 0.015
HIDDEN_AT_CHANCE = 0.06
"""Tuned: the share of a loss that its noise may hide. More is allowed where its very level says that it guesses."""
HIDDEN_IN_THE_OTHER_LOSS = 0.1
"""Tuned: one steady loss is enough, if the other is not so noisy that it says nothing."""
_OPENING_SHARE = 0.02
_OPENING_POINTS = 2
"""Tuned: a fall within this share of the plan, or these points, may be no more than learning the classes' shares."""
_SETTLING = 0.05
"""Tuned: a fall of this share in the opening is no learning."""
_WAY_TO_CHANCE = 0.1
"""Tuned: a loss that is at chance may have taken this share of the plan to come down to it."""


def _opening_end(run: RunCurves, metric: Metric) -> float:
    steps = metric.loss.step
    share = _WAY_TO_CHANCE if is_at_chance(metric) else _OPENING_SHARE
    by_points = float(steps[min(_OPENING_POINTS, len(steps) - 1)])
    if run.total_steps is None and is_at_chance(metric):
        return float(metric.loss.step_at(1 / 2))
    return max(by_points, float(steps[0]) + share * (run.total_steps or 0.0))


def _witnesses(run: RunCurves) -> list[Metric]:
    metrics = [run.metric] if run.metric_was_chosen else run.every_metric
    return [metric for metric in metrics if len(metric.loss)]


def is_flat_since_its_opening(run: RunCurves) -> bool:
    return not any(has_learned(metric, since=_opening_end(run, metric)) for metric in _witnesses(run))


def _creeps_down(loss: Metric) -> bool:
    """Continued pre-training may gain under 1% in all, and that is what it is run for."""
    fall = fall_of(last_share(loss.loss, 1 - _WAY_TO_CHANCE))
    return fall.at_least > 0 and fall.amount > FROZEN * abs(loss.measured.loss[-1])


def _learned_in_its_opening(metric: Metric) -> bool:
    """Any loss settles a little from its random start."""
    gain = metric.loss.loss[0] - metric.loss.final()
    return has_learned(metric) and (metric.role == "score" or bool(gain > _SETTLING * abs(metric.loss.loss[0])))


def has_never_learned(run: RunCurves) -> bool:
    """That no learning can be seen is no evidence: a loss must be steady enough to show that there was none."""
    witnesses = _witnesses(run)
    losses = [metric for metric in witnesses if metric.known and metric.role != "score"] or [run.metric]
    if not is_flat_since_its_opening(run):
        return False
    long_enough = [loss for loss in losses if loss.has_enough]
    hidden = [most_it_may_have_learned(loss, since=_opening_end(run, loss)) for loss in long_enough] or [math.inf]
    if any(map(is_at_chance, losses)):
        return min(hidden) < HIDDEN_AT_CHANCE
    is_steady = min(hidden) < HIDDEN_LEARNING and max(hidden) < HIDDEN_IN_THE_OTHER_LOSS
    return is_steady and not any(map(_creeps_down, long_enough)) and not any(map(_learned_in_its_opening, witnesses))


def has_had_time_to_start(run: RunCurves) -> bool:
    """Only the steps that are in the log count: one that begins at a checkpoint shows nothing of those before."""
    if run.total_steps is None:
        return False
    first = min(float(metric.curve.step[0]) for metric in run.every_metric if len(metric.curve))
    before_the_log = run.metric.smoothed.origin if first > _WAY_TO_CHANCE * run.total_steps else 0.0
    return run.step - before_the_log >= LATEST_START * run.total_steps

"""A rise is not a failure. This tells a spike from a change in what is being trained, and cuts the curves to suit.

A regime is the stretch since the last lasting change: a restart, a new data mix, unfrozen layers, a ramped weight.
"""

from dataclasses import dataclass, replace
from enum import Enum, auto
from itertools import pairwise

import numpy as np

from aitkenwatch.engine.curves.controls import (
    RATE,
    is_ramping,
    last_move,
    logged_rate,
    moved_between,
    restarts_of,
    settings_of,
    stepped_at,
)
from aitkenwatch.engine.curves.curve import MIN_POINTS, Curve
from aitkenwatch.engine.curves.rises import Rise, rises_in
from aitkenwatch.engine.curves.run_curves import Metric, RunCurves
from aitkenwatch.engine.curves.smoothing import block_means, median
from aitkenwatch.engine.curves.trend import fall_of

_BRIEF_SHARE = 0.1
_BRIEF_POINTS = 3
"""Tuned: a rise that healed within this share of the run before it, or this many points, was only a spike."""
_HEALING_PACE = 0.6
"""Tuned: in a spike that is healing, each third of its time leaves at most this share of the excess."""
_FEWEST_CYCLES = 3
"""Tuned: from this many rises that each healed, they are a rhythm of the run, and its whole curve is the guide."""
_SETTLED_SHARE = 0.5
"""Tuned: a climb is over once the loss has not risen for this share of the time that the climb took."""
_RATE_GROWTH = 1.2
"""Tuned: a rate that grew by this factor while the loss rose explains the rise."""


class Phase(Enum):
    STEADY = auto()
    """Nothing has changed lately."""
    SPIKE = auto()
    """The loss has jumped, and is coming back or has not had time to."""
    CLIMBING = auto()
    """The training loss is rising by degrees."""
    NEW_REGIME = auto()
    CYCLES = auto()
    """The loss rises and heals again and again."""


@dataclass(frozen=True)
class Regime:
    phase: Phase = Phase.STEADY
    start: float | None = None
    """The first step of the spike, the climb, the regime or the latest cycle."""
    cause: str | None = None
    """The logged series that explains it."""
    changes: tuple[float, ...] = ()
    """The steps of all lasting changes so far."""
    rise: Rise | None = None
    """The lead loss's latest rise, unless it has healed."""
    lead: Metric | None = None
    """The loss in which changes are looked for."""


def _lead(run: RunCurves) -> Metric | None:
    """The training loss shows a change soonest. Scores are too erratic to show one at all."""
    for metric in (run.training_loss, run.metric):
        is_a_loss = metric is not None and metric.role != "score" and run.game is None
        if metric is not None and is_a_loss and metric.has_enough:
            return metric
    return None


def _lasted(rise: Rise, lead: Metric) -> bool:
    if rise.healed is None:
        return True
    points = len(lead.loss.since(rise.start).until(rise.healed))
    return points > _BRIEF_POINTS and rise.healed - rise.start > _BRIEF_SHARE * (rise.start - lead.smoothed.origin)


def _is_healing(rise: Rise, lead: Metric) -> bool:
    """Whether the excess over the old level shrinks geometrically, which one that levels off above it does not."""
    since = lead.loss.since(rise.top)
    if len(since) < MIN_POINTS:
        return True
    first, second, third = block_means(since.loss, np.arange(4) * len(since) // 3) - rise.level_before
    is_young = since.step[-1] - rise.start < _BRIEF_SHARE * (rise.start - lead.smoothed.origin)
    if is_young and third < first:
        return True
    return bool(second < _HEALING_PACE * first and third < _HEALING_PACE * second)


def _is_still_climbing(rise: Rise, lead: Metric) -> bool:
    since = lead.loss.since(rise.top)
    if len(since) < MIN_POINTS:
        return True
    has_turned = fall_of(since).at_least > 0
    return not has_turned and since.step[-1] - rise.top < _SETTLED_SHARE * (rise.top - rise.start)


def _cause(run: RunCurves, rise: Rise, rate: Curve | None) -> str | None:
    if rate is not None and len(rate):
        before = np.interp(rise.last_before, rate.step, rate.loss)
        if np.interp(rise.top, rate.step, rate.loss) > _RATE_GROWTH * before:
            return RATE
    settings = sorted(settings_of(run), key=lambda setting: not setting.known)
    for setting in settings:
        if stepped_at(setting, rise.start) if rise.sudden else moved_between(setting, rise.start, rise.top):
            return setting.name
    return None


def _ramp_end(run: RunCurves, cause: str | None) -> float | None:
    """Where the setting of this name came to rest; infinity if it has yet to."""
    for setting in settings_of(run):
        if setting.name == cause:
            return np.inf if is_ramping(setting) else last_move(setting)
    return None


def _after_restarts(restarts: list[float], rise: Rise | None, lead: Metric | None) -> Regime:
    phase = Phase.CYCLES if len(restarts) >= _FEWEST_CYCLES and _is_even(restarts) else Phase.NEW_REGIME
    return Regime(phase, start=restarts[-1], cause=RATE, changes=tuple(restarts), rise=rise, lead=lead)


def _is_even(changes: list[float]) -> bool:
    """Cycles that double in length leave the latest as long as all the rest, and so a regime of its own."""
    lengths = [later - earlier for earlier, later in pairwise(changes)]
    return lengths[-1] < 2 * lengths[-2]


def _after_rises(run: RunCurves, rises: list[Rise], lead: Metric, rate: Curve | None) -> Regime:
    latest = rises[-1]
    cause = _cause(run, latest, rate)
    changes = [rise.start for rise in rises]
    regime = Regime(
        Phase.NEW_REGIME,
        start=latest.top,
        cause=cause,
        changes=tuple(changes),
        rise=latest if latest.healed is None else None,
        lead=lead,
    )
    if len(rises) >= _FEWEST_CYCLES and rises[-2].healed is not None and rises[-2].healed <= latest.start:
        return replace(regime, phase=Phase.CYCLES, start=latest.start)
    if latest.healed is not None:
        # It is back on its old course, which makes the whole curve the better guide.
        return replace(regime, phase=Phase.STEADY, start=None)
    if latest.sudden:
        is_spike = cause is None and _is_healing(latest, lead)
        return (
            replace(regime, phase=Phase.SPIKE, start=latest.start, changes=tuple(changes[:-1])) if is_spike else regime
        )
    ramp_end = _ramp_end(run, cause)
    if ramp_end == np.inf or _is_still_climbing(latest, lead):
        return replace(regime, phase=Phase.CLIMBING, start=latest.start)
    return regime


def regime_of(run: RunCurves) -> Regime:
    lead = _lead(run)
    rises = []
    if lead is not None:
        # A validation loss that climbs by degrees is overfitting, and no change of regime.
        rises = [rise for rise in rises_in(lead.smoothed) if rise.sudden or lead.role == "train"]
        rises = [rise for rise in rises if _lasted(rise, lead)]
    rate = logged_rate(run)
    if restarts := restarts_of(rate) if rate is not None else []:
        unhealed = rises[-1] if rises and rises[-1].healed is None else None
        return _after_restarts(restarts, unhealed, lead)
    if lead is None or not rises:
        return Regime(lead=lead)
    return _after_rises(run, rises, lead, rate)


def _was_set_back(metric: Metric, start: float) -> bool:
    """Whether a series got worse at a change. One that did not is still on its old course."""
    before, after = metric.loss.until(start)[:-1], metric.loss.since(start)
    if not len(before) or not len(after):
        return False
    return bool(median(after.loss[:_BRIEF_POINTS]) > before.loss[-_BRIEF_POINTS:].max())


def in_regime(run: RunCurves, regime: Regime | None = None) -> RunCurves:
    """The run as it should be forecast: from the start of a new regime, or up to a spike that has yet to heal."""
    regime = regime or regime_of(run)
    if regime.phase is Phase.SPIKE and regime.rise is not None:
        before = run.until(regime.rise.last_before)
        return before if before.metric.has_enough else run
    if regime.phase is not Phase.NEW_REGIME or regime.start is None:
        return run
    start = regime.start
    change = regime.changes[-1]

    def cut(metric: Metric) -> Metric:
        since = metric.since(start)
        return since if since.has_enough and (metric is regime.lead or _was_set_back(metric, change)) else metric

    within = run.with_each_metric(cut)
    # Finished runs are replayed from their beginnings, and so no longer line up.
    return within if within.metric is run.metric else replace(within, history=(), score_history=())

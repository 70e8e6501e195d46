"""Which of the runs in a folder will win, compared at one common step."""

import math
import os
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import median_high
from weakref import WeakKeyDictionary

from aitkenwatch.engine import Estimate
from aitkenwatch.monitor.status import RunStatus, Standing

CLEAR_LEAD = 0.5
"""A lead of this many joint 90% half-widths is kept about four times in five."""


@dataclass(frozen=True)
class Placing:
    standing: Standing
    step: float
    leader: str
    rivals: int
    """How many other runs are too close to the leader to call."""


_known: WeakKeyDictionary[RunStatus, tuple[float, Estimate | None]] = WeakKeyDictionary()


def _result_at(status: RunStatus, step: float) -> Estimate | None:
    """The value at a step, or at the run's own end if that comes first, turned so that lower is better."""
    if _known.get(status, (None,))[0] != step:
        forecast, result = status.forecast, None
        if status.subject is not None and forecast.final is not None and forecast.step is not None:
            if status.state.over or forecast.step >= step:
                seen = status.subject.curve.until(step).finite()
                result = Estimate(value := seen.final(), value, value, step) if len(seen) else None
            else:
                result = forecast.at(min(step, max(status.total_steps or math.inf, forecast.step)))
        if result is not None and forecast.orientation.rises:
            result = Estimate(-result.value, -result.high, -result.low, step)
        _known[status] = step, result
    return _known[status][1]


def _race(runs: list[RunStatus]) -> dict[str, Placing]:
    plans = [status.total_steps for status in runs if status.total_steps]
    step = median_high(plans) if plans else max((status.step or 0) * (1 if status.state.over else 2) for status in runs)
    if not plans and not all(status.state.over for status in runs) and step > 0:
        # Two digits, so that the step of comparison does not move with every point.
        step = float(f"{step:.1e}")
    results = {status: result for status in runs if (result := _result_at(status, step))}
    if len(results) < 2:
        return {}
    leader = min(results, key=lambda status: (results[status].value, status.key))
    lead = results.pop(leader)
    close = {
        status for status, result in results.items()
        if result.value - lead.value <= CLEAR_LEAD * math.hypot(lead.high - lead.value, result.value - result.low)
    }  # fmt: skip
    standings = {status: Standing.BEHIND for status, result in results.items() if result.low > lead.high}
    standings |= dict.fromkeys(close, Standing.CONTENDER) | {leader: Standing.CONTENDER if close else Standing.WINNER}
    return {status.key: Placing(standing, step, leader.key, len(close)) for status, standing in standings.items()}


def placings_of(statuses: Iterable[RunStatus]) -> dict[str, Placing]:
    races = defaultdict(list)
    for status in statuses:
        if status.forecast.final is not None:
            races[os.path.dirname(status.key), status.metric].append(status)
    return {key: placing for runs in races.values() if len(runs) > 1 for key, placing in _race(runs).items()}

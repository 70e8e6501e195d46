"""Which of some runs will win, compared at one common step."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from statistics import median_high

from aitkenwatch.engine import Curve, Estimate, Forecast

CLEAR_LEAD = 0.5
"""Tuned: a lead of this many joint 90% half-widths is kept about four times in five."""
_UNPLANNED_REACH = 2
"""With no plan, live runs are compared at this many times the furthest one's steps."""


class Standing(StrEnum):
    """A run's place among those beside it. It is advice, and never a stop."""

    WINNER = "likely winner"
    CONTENDER = "too close to call"
    BEHIND = "cannot catch the leader"


@dataclass(frozen=True)
class Placing:
    standing: Standing
    step: float
    leader: str
    rivals: int
    """How many other runs are too close to the leader to call."""


@dataclass(frozen=True, eq=False)
class Trial:
    """One run of a sweep, with a forecast."""

    key: str
    curve: Curve
    forecast: Forecast
    total_steps: float | None
    over: bool
    _results: dict[float, Estimate | None] = field(default_factory=dict, init=False)
    """The latest answer of `result_at`: most runs of a large sweep are unchanged from one race to the next."""

    def _value_at(self, step: float) -> Estimate | None:
        now = float(self.curve.step[-1])
        if self.over or now >= step:
            seen = self.curve.until(step).finite()
            return Estimate.exactly(seen.final(), step) if len(seen) else None
        own_end = max(self.total_steps or math.inf, now)
        return self.forecast.at(min(step, own_end))

    def result_at(self, step: float) -> Estimate | None:
        """The value at a step, or at the run's own end if that comes first, turned so that lower is better."""
        if step in self._results:
            return self._results[step]
        result = self._value_at(step)
        if result is not None and self.forecast.direction.rises:
            result = Estimate(value=-result.value, low=-result.high, high=-result.low, step=step)
        self._results.clear()
        self._results[step] = result
        return result


def _common_step(trials: Sequence[Trial]) -> float:
    if plans := [trial.total_steps for trial in trials if trial.total_steps]:
        return median_high(plans)
    step = max(float(trial.curve.step[-1]) * (1 if trial.over else _UNPLANNED_REACH) for trial in trials)
    if all(trial.over for trial in trials):
        return step
    # Two digits, so that the step of comparison does not move with every point.
    return float(f"{step:.1e}")


def _too_close_to_call(lead: Estimate, result: Estimate) -> bool:
    joint_half_width = math.hypot(lead.high - lead.value, result.value - result.low)
    return result.value - lead.value <= CLEAR_LEAD * joint_half_width


def race(trials: Sequence[Trial]) -> dict[str, Placing]:
    """By key. A run that is neither close to the leader nor out of the race has no placing."""
    if len(trials) < 2:
        return {}
    step = _common_step(trials)
    results = {trial.key: result for trial in trials if (result := trial.result_at(step))}
    if len(results) < 2:
        return {}
    leader = min(results, key=lambda key: (results[key].value, key))
    lead = results.pop(leader)
    standings = {}
    for key, result in results.items():
        if _too_close_to_call(lead, result):
            standings[key] = Standing.CONTENDER
        elif result.low > lead.high:
            standings[key] = Standing.BEHIND
    rivals = list(standings.values()).count(Standing.CONTENDER)
    standings[leader] = Standing.CONTENDER if rivals else Standing.WINNER
    return {key: Placing(standing, step=step, leader=leader, rivals=rivals) for key, standing in standings.items()}

"""Turns a run's place into the verdict `outclassed`, and holds that verdict steady."""

from dataclasses import replace
from typing import NamedTuple

from aitkenwatch.engine import Verdict
from aitkenwatch.monitor.place import Mark, Place
from aitkenwatch.monitor.status import RunStatus, State


class _Held(NamedTuple):
    sweep_metric: str
    reason: str
    step: float
    resumed_at: float | None


class Pruned:
    """The runs that have been outclassed.

    A sweep judges only live runs, and a chance near the threshold crosses it often. So the verdict is held until the
    run contends again or starts over. Actions fire only while the sweep still gives it.
    """

    def __init__(self) -> None:
        self._held: dict[str, _Held] = {}

    def __contains__(self, key: object) -> bool:
        return key in self._held

    def forget(self, key: str) -> None:
        self._held.pop(key, None)

    def review(self, status: RunStatus, place: Place, sweep_metric: str) -> None:
        """Takes note of a fresh ranking."""
        held, step = self._held.get(status.key), status.curves.step if status.curves else 0.0
        resumed_at = status.curves.resumed_at if status.curves else None
        if place.reason and (held or not status.forecast.stop):
            self._held[status.key] = _Held(sweep_metric, place.reason, step, resumed_at)
        elif held:
            has_recovered = place.mark is not None and step > held.step
            is_doubted = place.doubt is not None or sweep_metric != held.sweep_metric
            has_started_over = step < held.step or resumed_at != held.resumed_at
            if has_recovered or has_started_over or (is_doubted and status.state is State.RUNNING):
                self.forget(status.key)

    def applied_to(self, status: RunStatus, place: Place, is_fresh: bool) -> RunStatus:
        """`is_fresh` says whether the place was worked out from this very status."""
        held = self._held.get(status.key)
        if held is None or status.forecast.verdict is Verdict.DIVERGED or status.state is State.STOPPED:
            return replace(status, place=place)
        forecast = replace(
            status.forecast,
            verdict=Verdict.OUTCLASSED,
            reason=held.reason,
            steps_remaining=0.0,
            stages_remaining=0,
            worth_acting_on=is_fresh and place.reason is not None,
        )
        return replace(status, forecast=forecast, place=replace(place, mark=Mark.BEATEN, reason=held.reason))

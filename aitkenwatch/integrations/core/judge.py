"""Puts a job's history to the one stop policy, as often as the job can afford."""

import time
from dataclasses import replace

from aitkenwatch.engine import Forecaster, forecast_of
from aitkenwatch.engine.stopping.decision import Decision
from aitkenwatch.engine.stopping.probation import has_too_little_new
from aitkenwatch.integrations.core.guard import say
from aitkenwatch.integrations.core.history import History
from aitkenwatch.logs import Run
from aitkenwatch.logs.model.facts import Facts
from aitkenwatch.logs.model.points import Unit
from aitkenwatch.logs.model.problems import short_list
from aitkenwatch.monitor.curves import curves_of
from aitkenwatch.monitor.settings import Settings
from aitkenwatch.stop_files import Request

SHARE_OF_TIME = 0.002
"""Chosen: what judging may take of the training's time. It leaves room under 1% for recording and looking."""
MOST_WAITING = 10
"""Chosen: on a busy machine judging is charged for waiting too, but not for the hours of a suspended job."""
MOST_GROWTH = 4 / 3
LEAST_NEW_ROWS = 8
"""Chosen: a job too brief to afford any judging is judged each time that its history has grown by both of these."""


class Judge:
    def __init__(self, settings: Settings, unit: Unit, facts: Facts) -> None:
        self._settings = settings
        self._unit = unit
        self._facts = facts
        self._policy = settings.policy(Forecaster())
        self._rows_judged = 0
        self._affordable_at = time.monotonic()
        self._has_complained = False
        self._was_overruled = False
        self.overdue_at_row = 0.0

    def note_resume(self, history: History) -> None:
        """Before any new point. A resume from where a stop was due overrules it, in whichever folder it now runs."""
        decision = self.decide(history) if history else None
        self._was_overruled = decision is not None and decision.verdict.stop

    def is_due(self, history: History) -> bool:
        if history.rows == self._rows_judged:
            return False
        return history.rows > self.overdue_at_row or time.monotonic() >= self._affordable_at

    def decide(self, history: History) -> Decision | None:
        """None if there is nothing to judge."""
        run = history.as_run(self._unit, self._facts)
        found = curves_of(run, self._settings)
        if found is None:
            self._complain(run)
            return None
        _, curves = found
        # A `Run` counts its resume in steps of the training loss, which a job need not give us.
        return self._policy.decide(replace(curves, resumed_at=run.resumed_at))

    def skip(self, history: History) -> None:
        """It is overdue again only once the history has grown."""
        self.overdue_at_row = max(MOST_GROWTH * history.rows, history.rows + LEAST_NEW_ROWS - 1)

    def request(self, history: History) -> Request | None:
        """The stop that a daemon would ask for now."""
        self._rows_judged = history.rows
        self.skip(history)
        began, began_working = time.monotonic(), time.thread_time()
        try:
            decision = self.decide(history)
        finally:
            cost = min(time.monotonic() - began, MOST_WAITING * (time.thread_time() - began_working))
            self._affordable_at += cost / SHARE_OF_TIME
        if decision is None or decision.run.finished or not (decision.verdict.stop and decision.worth_acting_on):
            return None
        if self._was_overruled and has_too_little_new(decision.run, decision.verdict):
            return None
        return Request(step=decision.run.step, verdict=decision.verdict.value, reason=forecast_of(decision).reason)

    def _complain(self, run: Run) -> None:
        """Before the first validation, the series that was asked for may be yet to come."""
        has_validated = any(series.role == "validation" for series in run.series.values())
        if has_validated and not self._has_complained:
            self._say_what_is_missing(run)

    def close(self, history: History) -> None:
        """A job that was never judged must not pass for one that was found healthy."""
        run = history.as_run(self._unit, self._facts)
        if history and not self._has_complained and curves_of(run, self._settings) is None:
            self._say_what_is_missing(run)

    def _say_what_is_missing(self, run: Run) -> None:
        self._has_complained = True
        wanted = self._settings.metric or "a loss or a score"
        say(f"This job cannot be judged until it logs {wanted}. It has logged: {short_list(run.series)}.")

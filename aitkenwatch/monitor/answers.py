"""Adds the answers about the baseline, the deadline and the plan to complete statuses, so they change no verdict."""

import logging
import os
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from aitkenwatch.logs import Problem, ProblemKind
from aitkenwatch.logs.params.secrets import masked
from aitkenwatch.monitor.baseline import Baseline, NoBaseline, baseline_among, is_a_watched_path, on_disk
from aitkenwatch.monitor.deadline import at_deadline
from aitkenwatch.monitor.forecasts import Forecasts
from aitkenwatch.monitor.plan import plan_change_of
from aitkenwatch.monitor.settings import Settings
from aitkenwatch.monitor.status import RunStatus, Snapshot

if TYPE_CHECKING:
    from aitkenwatch.monitor.tracker import Tracker

logger = logging.getLogger(__name__)

OpenTracker = Callable[[list[str], Settings], "Tracker"]


def _about(forecasts: Forecasts, key: str, metric: str) -> RunStatus:
    """The target and the direction that were given are another series'."""
    return forecasts.status_under(key, replace(forecasts.settings, metric=metric, mode=None, target=None))


class Answers:
    """Call `find_baseline`, then `added_to`. A status that has not changed stays the same object."""

    def __init__(self, settings: Settings, forecasts: Forecasts, open_tracker: OpenTracker) -> None:
        self.settings = settings
        self._forecasts = forecasts
        self._open_tracker = open_tracker
        self._outside: Tracker | None = None
        """Follows a baseline that is not watched. Its runs are no rivals and no history, and raise no alert."""
        self._baseline: Baseline | None = None
        self._problem: str | None = None
        self._answered: dict[str, tuple[RunStatus, RunStatus]] = {}
        """By key, a status and the same with its answers."""

    @property
    def busy(self) -> bool:
        return self._outside is not None and self._outside.busy

    def _read_outside(self, asked: str, seconds: float, poll: bool) -> None:
        if is_a_watched_path(asked, self._forecasts.sweeps.statuses.values()):
            self._outside = None
        elif self._outside is not None:
            if poll:
                self._outside.workspace.check()
            self._outside.advance(seconds, review_states=poll, rank=False)
        elif os.path.exists(path := on_disk(asked)):
            self._outside = self._open_tracker([path], self.settings.without_questions())
            self._outside.advance(seconds, rank=False)

    def _baseline_from(self, asked: str) -> Baseline:
        watched = self._forecasts.sweeps.statuses
        outside = self._outside.snapshot.runs if self._outside else {}
        status = baseline_among(asked, watched.values(), list(outside.values()))
        if self._baseline is not None and self._baseline.status is status:
            return self._baseline
        is_outside = watched.get(status.key) is not status
        forecasts = self._outside.forecasts if self._outside and is_outside else self._forecasts
        return Baseline(status, about=partial(_about, forecasts, status.key))

    def find_baseline(self, seconds: float, poll: bool) -> bool:
        """Says whether it has changed. With `poll`, the files of one that is not watched are looked at again."""
        asked, before = self.settings.baseline, (self._baseline, self._problem)
        if asked is None:
            return False
        self._read_outside(asked, seconds, poll)
        if self._outside is not None and self._outside.snapshot.loading:
            return False
        try:
            self._baseline, self._problem = self._baseline_from(asked), None
        except NoBaseline as error:
            self._baseline, self._problem = None, masked(str(error))
        if self._baseline is not before[0]:
            self._answered = {}
        return (self._baseline, self._problem) != before

    def answered(self, status: RunStatus, settings: Settings) -> RunStatus:
        """`settings` are those that the status was made with, and name the same baseline as ours."""
        try:
            return self._with_answers(status, settings)
        except Exception as error:
            # One bad run harms no other, and a question must not cost a run its verdict.
            logger.debug("cannot answer for %r", status.key, exc_info=True)
            problem = Problem.of(ProblemKind.ANSWER_FAILED, error=type(error).__name__)
            return replace(status, problems=(*status.problems, problem))

    def _with_answers(self, status: RunStatus, settings: Settings) -> RunStatus:
        if self._baseline is not None:
            status = self._baseline.beside(status)
        if settings.deadline is not None:
            deadline = at_deadline(status, settings.deadline, time.time())
            warnings = [Problem(ProblemKind.PLAN_WILL_NOT_FIT)] if deadline and deadline.fits is False else []
            status = replace(status, deadline=deadline, problems=(*status.problems, *warnings))
        if settings.total_steps is not None:
            status = replace(status, plan_change=plan_change_of(status))
        return status

    def added_to(self, snapshot: Snapshot) -> Snapshot:
        if (self.settings.baseline, self.settings.deadline, self.settings.total_steps) == (None, None, None):
            return snapshot
        before, self._answered = self._answered, {}
        for key, status in snapshot.runs.items():
            is_unchanged = key in before and before[key][0] is status
            self._answered[key] = before[key] if is_unchanged else (status, self.answered(status, self.settings))
        problems = [Problem.of(ProblemKind.NO_BASELINE, reason=self._problem)] if self._problem else []
        return replace(
            snapshot,
            problems=(*problems, *snapshot.problems),
            runs={key: answered for key, (_, answered) in self._answered.items()},
            baseline_key=self._baseline.status.key if self._baseline else None,
        )

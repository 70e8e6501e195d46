"""The runs under other settings than a tracker's. It alters none of the tracker's, so nothing reaches an alert."""

import math
import time
from dataclasses import replace

from aitkenwatch.engine import Forecaster
from aitkenwatch.monitor.answers import Answers, OpenTracker
from aitkenwatch.monitor.forecasts import Forecasts
from aitkenwatch.monitor.settings import Settings
from aitkenwatch.monitor.status import RunStatus, Snapshot


class WhatIfs:
    """It keeps its work for the settings that it was last given."""

    def __init__(self, actual: Forecasts, roots: list[str], forecaster: Forecaster, open_tracker: OpenTracker) -> None:
        self.poll_is_due = False
        self._actual = actual
        self._roots = roots
        self._forecaster = forecaster
        self._open_tracker = open_tracker
        self._forecasts = actual
        self._answers = Answers(actual.settings.without_questions(), actual, open_tracker)
        self._taken_from: dict[str, tuple[object, ...]] = {}
        """By key, what the actual run was when it was last copied."""

    def _use(self, settings: Settings) -> None:
        """Another baseline or deadline needs no new forecast."""
        judging = settings.without_questions()
        if judging == self._actual.settings.without_questions():
            self._forecasts, self._taken_from = self._actual, {}
        elif self._forecasts is self._actual or judging != self._forecasts.settings:
            self._forecasts, self._taken_from = Forecasts(judging, self._roots, self._forecaster), {}
        if settings != self._answers.settings:
            self._answers = Answers(settings, self._forecasts, self._open_tracker)

    def _catch_up(self) -> None:
        supposed, now = self._forecasts, time.time()
        changed = supposed.watched.keys() - self._actual.watched.keys()
        for key in changed:
            supposed.remove(key)
            del self._taken_from[key]
        for key, watched in self._actual.watched.items():
            if self._taken_from.get(key) != (watched.run, watched.state):
                self._taken_from[key] = watched.run, watched.state
                supposed.put(watched.under(supposed.settings, now))
                changed.add(key)
        supposed.update_history(changed, math.inf)
        supposed.forecast_until(math.inf)
        supposed.sweeps.rank()

    def of_all(self, actual: Snapshot, settings: Settings) -> Snapshot:
        self._use(settings)
        if settings == self._actual.settings or actual.loading:
            return actual
        if self._forecasts is not self._actual:
            self._catch_up()
        poll, self.poll_is_due = self.poll_is_due, False
        self._answers.find_baseline(math.inf, poll)
        sweeps = self._forecasts.sweeps
        supposed = Snapshot(runs=dict(sweeps.statuses), problems=actual.file_problems, sweeps=sweeps.by_name)
        return self._answers.added_to(supposed)

    def of_one(self, key: str, settings: Settings, actual_answers: Answers) -> RunStatus:
        """It keeps its place in its sweep, and has the history and the baseline of the latest what-if on all runs."""
        forecasts = self._forecasts if key in self._forecasts.watched else self._actual
        status = forecasts.status_of(self._actual.watched[key].under(settings, time.time()))
        placed = forecasts.sweeps.statuses.get(key)
        status = replace(status, place=placed.place if placed else None)
        is_supposing = self._answers.settings != self._actual.settings
        for answers in (self._answers, actual_answers) if is_supposing else (actual_answers,):
            if answers.settings.baseline == settings.baseline:
                return answers.answered(status, settings)
        answers = Answers(settings, forecasts, self._open_tracker)
        answers.find_baseline(math.inf, poll=False)
        return answers.answered(status, settings)

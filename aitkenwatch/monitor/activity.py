"""Whether a run is still going, and how fast."""

from collections import deque
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from aitkenwatch.logs import Run, Series
from aitkenwatch.logs.model.facts import NO_FACTS
from aitkenwatch.logs.model.points import Floats
from aitkenwatch.monitor.growth import COPY_SECONDS, UNIX_TIMES, Growth
from aitkenwatch.monitor.records import LONG_CLOSING_SECONDS, Stop, stop_of
from aitkenwatch.monitor.status import State

SILENT_GAPS = 10
"""A run is silent after this many of its usual gaps between points."""
LEAST_SILENCE_SEEN = 60.0
LEAST_SILENCE_LOGGED = 300.0
"""Where we have not watched the points arrive: TensorBoard's writers may hold them back for two minutes."""
SILENCE_UNKNOWN = 3600.0
ENDED_SILENCES = 6
LEAST_ENDED = 1800.0
"""A run has ended after this many times its silence, and at least this many seconds."""
CRASH_SECONDS = 30.0
"""A job may outlive an error, so it has crashed only once it has logged nothing for this long."""
CAUGHT_ERROR_GAPS = 2
"""Chosen: after an error that the job caught, this many of its usual gaps between points must also pass."""

_PACE_SAMPLES = 17
_MOST_PACE_POINTS = 2000
"""The pace comes from this many samples of the last quarter of a log, or of this many points if that is less."""
_LEAST_FORWARD_SHARE = 0.8
"""Times that go backwards more often than this allows are no clock."""
_PAUSE_FACTOR = 5
_ARRIVALS_KEPT = 64
_FEWEST_GAPS = 4
_LAST_POINT_SHARE = 0.02
"""A run that logs rarely has not reached its plan while more than this share of it is left."""


class _Arrival(NamedTuple):
    time: float
    step: float


def seconds_per_step(step: Floats, wall: Floats) -> float | None:
    """The recent pace. Stretches far slower than the usual one are pauses or restarts, and are left out."""
    count = max(_PACE_SAMPLES, min(len(step) // 4, _MOST_PACE_POINTS))
    every = max(1, min(count, len(step)) // _PACE_SAMPLES)
    steps = -np.diff(step[-count:][::-every])
    seconds = -np.diff(wall[-count:][::-every])
    forward = (seconds >= 0) & (steps > 0)
    if np.count_nonzero(forward) < max(1, _LEAST_FORWARD_SHARE * len(steps)):
        return None
    steps, seconds = steps[forward], seconds[forward]
    pace = seconds / steps
    ordinary = pace <= _PAUSE_FACTOR * np.sort(pace)[(len(pace) - 1) // 2]
    return float(seconds[ordinary].sum() / steps[ordinary].sum()) or None


def _last_pause(series: Series, seconds: float) -> float | None:
    """The step after which the logged times last show a break of more than this."""
    wall = series.wall
    if wall is None or not wall[-1] - wall[-min(len(wall), _MOST_PACE_POINTS)] > seconds:
        return None
    breaks = np.flatnonzero(np.diff(wall[-_MOST_PACE_POINTS:]) > seconds)
    return float(series.step[-_MOST_PACE_POINTS:][breaks[-1]]) if len(breaks) else None


def densest(run: Run, metric: Series | None) -> Series:
    return run.training_loss or metric or max(run.series.values(), key=len)


def reached_plan(run: Run, metric: Series, plan: float | None) -> bool:
    if run.facts.finished:
        return True
    if plan is None:
        return False
    dense = densest(run, metric)
    is_further = run.scale(dense, metric) == 1 and dense.step[-1] > metric.step[-1]
    furthest = dense if is_further else metric
    left = plan - furthest.step[-1]
    # No further point is due before the plan. A run that has gone on past a stated plan is still running.
    return bool(-furthest.gap < left < min(furthest.gap, _LAST_POINT_SHARE * plan + 1e-9))


class Activity:
    """What has been seen of one run's growth."""

    def __init__(self) -> None:
        self.grew = False
        self.seconds_per_step: float | None = None
        """On the metric's axis."""
        self.stop: Stop | None = None
        self._resumed_at: float | None = None
        """On the axis of the densest series."""
        self._seen: tuple[Run, Series] | None = None
        self._state = State.RUNNING
        self._over_since: float | None = None
        self._growth = Growth()
        self._launched_at = 0.0
        """When it was last seen to start over, or to go on past a record."""
        self._last_step = np.inf
        self._dense_name = ""
        self._points = 0
        self._modified = 0.0
        self._arrivals: deque[_Arrival] = deque(maxlen=_ARRIVALS_KEPT)
        self._last_active = 0.0
        self._silence = 0.0
        self._usual_gap = 0.0
        """In seconds between points, or 0 if that is unknown."""
        self._facts = NO_FACTS
        self._was_seen_sound = False

    def _note_growth(self, run: Run, dense: Series, now: float) -> None:
        last_step = float(dense.step[-1])
        has_more = last_step > self._last_step and len(dense) > self._points
        # An old file's unterminated last line is counted late, which is not growth.
        has_grown = has_more and run.modified != self._modified
        logged = None if dense.wall is None else float(dense.wall[-1])
        was_left_for_dead = self._state.over or (self._state is State.SILENT and not self.grew)
        self._growth.observe(now=now, has_grown=has_grown, logged=logged, is_torn=run.origin.is_torn)
        self.grew |= self._growth.is_live
        if has_more and self.grew:
            self._arrivals.append(_Arrival(now, last_step))
        if has_grown and was_left_for_dead and self._state is not State.STOPPED:
            self._resumed_at = self._last_step
        elif dense.name == self._dense_name and last_step < self._last_step and run.modified != self._modified:
            self._resumed_at, self._launched_at = None, now
        self._last_step, self._points, self._modified = last_step, len(dense), run.modified
        self._dense_name = dense.name

    def _last_sign_of_life(self, run: Run, dense: Series) -> float:
        if dense.wall is not None and not self.grew:
            logged = float(dense.wall[-1])
            if UNIX_TIMES[0] < logged < min(UNIX_TIMES[1], run.modified - COPY_SECONDS):
                return logged
        return max(run.modified, self._arrivals[-1].time) if self._arrivals else run.modified

    def _pace(self, dense: Series) -> float | None:
        """By the logged times, else by when points were seen to arrive."""
        pace = None if dense.wall is None else seconds_per_step(dense.step, dense.wall)
        if pace is None and len(self._arrivals) > 1:
            times, steps = np.array(self._arrivals).T
            return seconds_per_step(steps, times)
        return pace

    def _seconds_until_silent(self, dense: Series, pace: float | None) -> float:
        gaps = sorted(later.time - earlier.time for earlier, later in pairwise(self._arrivals))
        if len(gaps) >= _FEWEST_GAPS:
            usual, longest = gaps[len(gaps) // 2], gaps[-1]
            return max(LEAST_SILENCE_SEEN, SILENT_GAPS * usual, min(2 * longest, SILENCE_UNKNOWN))
        if pace:
            return max(LEAST_SILENCE_LOGGED, SILENT_GAPS * pace * dense.gap)
        return SILENCE_UNKNOWN

    def observe(self, run: Run, metric: Series | None, now: float) -> None:
        dense = densest(run, metric)
        self._facts = run.facts
        self._was_seen_sound |= not run.facts.crash
        self._note_growth(run, dense, now)
        self._last_active = self._last_sign_of_life(run, dense)
        pace = self._pace(dense)
        self._silence = self._seconds_until_silent(dense, pace)
        self._usual_gap = (pace or 0.0) * dense.gap
        self.seconds_per_step = pace / run.scale(dense, metric) if pace and metric else None
        self._seen, self._over_since = (run, dense), None

    @property
    def may_be_a_copy(self) -> bool:
        return self._growth.may_be_a_copy

    @property
    def _seconds_until_ended(self) -> float:
        return max(ENDED_SILENCES * self._silence, LEAST_ENDED)

    def _look_for_a_stop(self, now: float) -> None:
        if self._seen is None:
            return
        run, dense = self._seen
        self.stop = stop_of(run, dense=dense, silence=self._silence, now=now)
        if self.stop is None:
            return
        # A launch that we saw begin after the record may pass the same step, or log within its closing time.
        if self.stop.record.time < self._launched_at:
            self.stop = self.stop._replace(holds=False)
        elif self.grew and not self.stop.holds:
            self._launched_at = now

    def resumed_at(self, metric: Series) -> float | None:
        """The metric's step at which the job went on after it had ended, where its steps show no break."""
        if self._seen is None:
            return None
        run, dense = self._seen
        steps = [self._resumed_at, _last_pause(dense, self._seconds_until_ended)]
        if self.stop and not self.stop.holds:
            steps.append(self.stop.step)
        passed = [step for step in steps if step is not None and step <= dense.step[-1]]
        return max(passed) * run.scale(dense, metric) if passed else None

    def review(self, finished: bool, now: float) -> State:
        # A record is written after the job's last point, and so comes with no change to its logs.
        if self._over_since is None or now - self._over_since < LONG_CLOSING_SECONDS:
            self._look_for_a_stop(now)
        self._state = self._state_at(finished, now)
        if not self._state.over:
            self._over_since = None
        elif self._over_since is None:
            self._over_since = now if self.grew else self._modified
        return self._state

    def _state_at(self, finished: bool, now: float) -> State:
        quiet = now - self._last_active
        if self.stop and self.stop.holds:
            return State.STOPPED
        if self._facts.crash:
            overdue = CAUGHT_ERROR_GAPS * self._usual_gap if self._facts.crash_was_caught and not finished else 0.0
            if quiet < max(CRASH_SECONDS, overdue):
                return State.RUNNING
            # An error that we saw arrive is news, even from a job that logs too seldom for us to have seen a point.
            self.grew |= self._was_seen_sound and not self._growth.may_be_a_copy
            return State.CRASHED
        if finished:
            return State.FINISHED
        if self._facts.cut_short or quiet > self._seconds_until_ended:
            return State.ENDED
        return State.SILENT if quiet > self._silence else State.RUNNING

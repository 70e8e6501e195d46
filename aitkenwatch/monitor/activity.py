"""Whether a run is still going, and how fast."""

from collections import deque
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from aitkenwatch.logs import Run, Series
from aitkenwatch.logs.model.facts import NO_FACTS
from aitkenwatch.logs.model.points import Floats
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

_COPY_SECONDS = 86_400.0
"""A file this much newer than its last point is a copy of an old log."""
_UNIX_TIMES = (1e9, 1e10)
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


def _densest(run: Run, metric: Series | None) -> Series:
    return run.training_loss or metric or max(run.series.values(), key=len)


def reached_plan(run: Run, metric: Series, plan: float | None) -> bool:
    if run.facts.finished:
        return True
    if plan is None:
        return False
    dense = _densest(run, metric)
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
        self._last_step = np.inf
        self._points = 0
        self._modified = 0.0
        self._arrivals: deque[_Arrival] = deque(maxlen=_ARRIVALS_KEPT)
        self._last_active = 0.0
        self._silence = 0.0
        self._facts = NO_FACTS
        self._was_seen_sound = False

    def _note_growth(self, run: Run, dense: Series, now: float) -> None:
        last_step = float(dense.step[-1])
        if last_step > self._last_step and len(dense) > self._points:
            # An old file's unterminated last line is counted late, which is not growth.
            self.grew |= run.modified != self._modified
            if self.grew:
                self._arrivals.append(_Arrival(now, last_step))
        self._last_step, self._points, self._modified = last_step, len(dense), run.modified

    def _last_sign_of_life(self, run: Run, dense: Series) -> float:
        if dense.wall is not None and not self.grew:
            logged = float(dense.wall[-1])
            if _UNIX_TIMES[0] < logged < min(_UNIX_TIMES[1], run.modified - _COPY_SECONDS):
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
        dense = _densest(run, metric)
        self._facts = run.facts
        self._was_seen_sound |= not run.facts.crash
        self._note_growth(run, dense, now)
        self._last_active = self._last_sign_of_life(run, dense)
        pace = self._pace(dense)
        self._silence = self._seconds_until_silent(dense, pace)
        self.seconds_per_step = pace / run.scale(dense, metric) if pace and metric else None

    def state(self, finished: bool, now: float) -> State:
        quiet = now - self._last_active
        if self._facts.crash:
            if quiet < CRASH_SECONDS:
                return State.RUNNING
            # An error that we saw arrive is news, even from a job that logs too seldom for us to have seen a point.
            self.grew |= self._was_seen_sound
            return State.CRASHED
        if finished:
            return State.FINISHED
        if self._facts.cut_short or quiet > max(ENDED_SILENCES * self._silence, LEAST_ENDED):
            return State.ENDED
        return State.SILENT if quiet > self._silence else State.RUNNING

"""Whether a run is still going, and how fast."""

from collections import deque
from itertools import pairwise

import numpy as np

from aitkenwatch.logs import Run, Series
from aitkenwatch.logs.model.track import Floats
from aitkenwatch.monitor.status import State
from aitkenwatch.monitor.subject import Subject

SILENT_GAPS = 10
LEAST_SILENCE_SEEN = 60.0
LEAST_SILENCE_LOGGED = 300.0
"""Where we have not watched the points arrive: TensorBoard's writers may hold them back for two minutes."""
SILENCE_UNKNOWN = 3600.0
ENDED_SILENCES = 6
LEAST_ENDED = 1800.0
_COPY_SECONDS = 86_400.0
_UNIX_TIMES = (1e9, 1e10)


def seconds_per_step(step: Floats, wall: Floats) -> float | None:
    """The recent pace. Stretches far slower than the usual one are pauses or restarts, and are left out."""
    count = min(len(step), max(17, min(len(step) // 4, 2000)))
    chosen = slice(len(step) - 1, len(step) - count - 1 if count < len(step) else None, -max(1, count // 17))
    steps, seconds = -np.diff(step[chosen]), -np.diff(wall[chosen])
    forward = (seconds >= 0) & (steps > 0)
    if np.count_nonzero(forward) < max(1, 0.8 * len(steps)):
        return None
    steps, seconds = steps[forward], seconds[forward]
    pace = seconds / steps
    ordinary = pace <= 5 * np.sort(pace)[(len(pace) - 1) // 2]
    return float(seconds[ordinary].sum() / steps[ordinary].sum()) or None


def _densest(run: Run, subject: Subject | None) -> Series:
    return run.training_loss or (subject.series if subject else max(run.series.values(), key=len))


def reached_plan(run: Run, subject: Subject | None) -> bool:
    if run.facts.finished or subject is None or subject.total_steps is None:
        return run.facts.finished
    dense = _densest(run, subject)
    same_axis = run.scale(dense, subject.series) == 1
    series = dense if same_axis and dense.step[-1] > subject.series.step[-1] else subject.series
    left = subject.total_steps - series.step[-1]
    # No further point is due before the plan. A run that has gone on past a stated plan is still running.
    return bool(-series.gap < left < min(series.gap, 0.02 * subject.total_steps + 1e-9))


class Activity:
    """What has been seen of one run's growth."""

    def __init__(self) -> None:
        self.grew = False
        self._progress: tuple[float, int] | None = None
        self._arrivals: deque[tuple[float, float]] = deque(maxlen=64)
        self._last_activity = self._silence = self._modified = 0.0
        self.seconds_per_step: float | None = None

    def observe(self, run: Run, subject: Subject | None, now: float) -> None:
        dense = _densest(run, subject)
        progress = float(dense.step[-1]), len(dense)
        if self._progress is not None and progress[0] > self._progress[0] and progress[1] > self._progress[1]:
            # An old file's unterminated last line is counted late, which is not growth.
            self.grew |= run.modified != self._modified
            self._arrivals.extend([(now, progress[0])] * self.grew)
        self._progress, self._modified = progress, run.modified
        self._last_activity = max(run.modified, self._arrivals[-1][0] if self._arrivals else 0.0)
        logged = None if dense.wall is None else seconds_per_step(dense.step, dense.wall)
        if dense.wall is not None and not self.grew:
            # A file far newer than its last point is a copy of an old log.
            last = float(dense.wall[-1])
            if _UNIX_TIMES[0] < last < min(_UNIX_TIMES[1], run.modified - _COPY_SECONDS):
                self._last_activity = last
        pace, gaps = logged, [later[0] - earlier[0] for earlier, later in pairwise(self._arrivals)]
        if pace is None and gaps:
            pace = seconds_per_step(*np.array(self._arrivals).T[::-1])
        if len(gaps) >= 4:
            usual = sorted(gaps)[len(gaps) // 2]
            self._silence = max(LEAST_SILENCE_SEEN, SILENT_GAPS * usual, min(2 * max(gaps), SILENCE_UNKNOWN))
        else:
            self._silence = max(LEAST_SILENCE_LOGGED, SILENT_GAPS * pace * dense.gap) if pace else SILENCE_UNKNOWN
        self.seconds_per_step = pace / run.scale(dense, subject.series) if pace and subject else None

    def state(self, finished: bool, now: float) -> State:
        if finished:
            return State.FINISHED
        quiet = now - self._last_activity
        if quiet > max(ENDED_SILENCES * self._silence, LEAST_ENDED):
            return State.ENDED
        return State.SILENT if quiet > self._silence else State.RUNNING

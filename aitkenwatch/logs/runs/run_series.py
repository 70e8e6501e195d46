"""Makes a run's series from the points in its logs: on a rising axis, and each with a name of its own."""

from collections import defaultdict
from math import isnan

import numpy as np

from aitkenwatch.logs import frameworks
from aitkenwatch.logs.formats import TENSORBOARD, Format
from aitkenwatch.logs.model.log import Log, SeriesKey
from aitkenwatch.logs.model.points import Floats
from aitkenwatch.logs.model.series import Series
from aitkenwatch.logs.runs.attempts import main_loss
from aitkenwatch.logs.runs.fits import validates_at_each_step
from aitkenwatch.logs.runs.locations import RunLog
from aitkenwatch.logs.runs.restarts import Restart, Stitched, Stitcher, restarts_each_epoch
from aitkenwatch.logs.runs.roles import name_and_meaning

Stitchers = defaultdict[tuple[Format, str, SeriesKey], Stitcher]
"""By format, stream and series. They are kept from one build of a run to the next."""


def _steps_restart(log: Log) -> bool:
    main = main_loss(log)
    if main is None or log.series[main].rising:
        return False
    return restarts_each_epoch(log.series[main].points()) and not validates_at_each_step(log, main)


def _stitched(run_logs: list[RunLog], stitchers: Stitchers) -> dict[SeriesKey, Stitched]:
    """The series of one stream that lie in several files, or whose steps go back. Most runs have none."""
    last = run_logs[-1]
    seen: set[SeriesKey] = set()
    keys = set()
    for run_log in run_logs:
        for key, part in run_log.log.series.items():
            if not part.rising or (seen and key in seen):
                keys.add(key)
        if run_log is not last:
            seen.update(run_log.log.series)
    stitched = {}
    steps_restart = bool(keys) and _steps_restart(last.log)
    for key in keys:
        parts = [run_log.log.series[key] for run_log in run_logs if key in run_log.log.series]
        stitched[key] = stitchers[last.file.format, last.stream, key].update(parts, key[1], steps_restart)
    return stitched


class RunSeries:
    """The series of a run's files of one format. A sweep has tens of thousands, so each must cost little."""

    __slots__ = ("by_name", "restarts", "rows")

    def __init__(self) -> None:
        self.by_name: dict[str, Series] = {}
        self.rows: dict[Series, Floats] = {}
        """The row of each point, for those from a text file."""
        self.restarts: dict[Series, Restart] = {}
        """The latest, for those that have had one."""

    def add_stream(self, run_logs: list[RunLog], stitchers: Stitchers) -> None:
        """Add each series of one stream, over all of its files."""
        last = run_logs[-1]
        stream, stream_role, log = last.stream, last.role, last.log
        is_event_stream = bool(stream) and last.file.format is TENSORBOARD
        has_finished = False
        logged = {}
        for run_log in run_logs:
            has_finished |= frameworks.has_finished(run_log.log)
            logged.update(run_log.log.series)
        stitched = _stitched(run_logs, stitchers)

        for key, raw in logged.items():
            logged_name, unit = key
            joined = stitched.get(key) if stitched else None
            if joined:
                points, unit = joined.points, joined.unit
            else:
                points = raw.points()
            if is_event_stream and unit == "step" and frameworks.steps_are_epochs(logged_name):
                unit = "epoch"
            name, (kind, role, rank) = name_and_meaning(logged_name, stream, stream_role, has_finished)
            step, value, wall, row, epoch = points
            # A column that a file has for other series may be empty for this one.
            if wall is not None and isnan(wall[0]) and np.isnan(wall).all():
                wall = None
            if epoch is not None and isnan(epoch[0]) and np.isnan(epoch).all():
                epoch = None
            # Keywords would make this call three times as slow.
            series = Series(name, role, kind, unit, step, value, wall, epoch, rank)
            if log.settled_counts is not None and key in log.series:
                series.provisional = raw.count - log.settled_counts.get(key, 0)
            if log.foreign_steps:
                series.has_foreign_steps = unit == "step" and logged_name in log.foreign_steps
            if joined:
                series.is_mixed = joined.is_mixed
                if joined.restart:
                    self.restarts[series] = joined.restart
            if row is not None:
                self.rows[series] = row
            if name in self.by_name:
                self._tell_apart(self.by_name.pop(name), series, stream)
            else:
                self.by_name[name] = series

    def _tell_apart(self, earlier: Series, later: Series, stream: str) -> None:
        """Of two series with one name, the longer keeps it."""
        minor = min(earlier, later, key=lambda series: (len(series), series.unit != "row", series.unit))
        minor.name += f" ({stream})" if stream and earlier.unit == later.unit else f" (by {minor.unit})"
        self.by_name.update({earlier.name: earlier, later.name: later})

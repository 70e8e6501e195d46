"""Whether the record of a stop that lies in a job's folder is about this run, and whether the run has gone on since."""

import math
import os
from collections.abc import Iterator
from typing import NamedTuple

from aitkenwatch.logs import Run, Series
from aitkenwatch.logs.runs.job_folders import JobFolder, job_folders
from aitkenwatch.stop_files import RECORD_NAME, Record, read_record

CLOSING_SECONDS = 30.0
"""Chosen: a job's loggers flush and close within this time of its record."""
LONG_CLOSING_SECONDS = 1800.0
"""Chosen: a job that logs no further step may save, test and print for this long."""
_MOST_NAME_CHARACTERS = 56
"""Derived: at four bytes each, a record's name then stays under the 255 bytes that a file system allows."""


class Stop(NamedTuple):
    record: Record
    holds: bool
    """False once the run has been resumed, or a new one has taken its place."""
    step: float | None
    """Where it stopped, on the axis of its densest series. None if its log has been written anew since."""


def _is_its_own(run: Run, folder: JobFolder) -> bool:
    return folder.holds_its_logs and run.origin.is_named_by_folder and not run.shares_folder


def record_name(run: Run, folder: JobFolder) -> str:
    """In a folder that other runs may use, a record bears its run's name, so that the next one does not replace it."""
    if _is_its_own(run, folder):
        return RECORD_NAME
    origin = run.origin
    own = origin.logs[0] if folder.holds_its_logs or origin.label else run.folder
    mark = os.path.join(os.path.relpath(own, folder.path), origin.label).strip("./").replace("/", "_")
    return f"{mark[-_MOST_NAME_CHARACTERS:]}.{RECORD_NAME}"


def last_point(series: Series) -> tuple[float, float | None]:
    """As a record keeps it."""
    value = float(series.value[-1])
    return float(series.step[-1]), value if math.isfinite(value) else None


def _has_its_last_point(series: Series, record: Record) -> bool:
    """A log that lacks the point at which the watcher saw the job stop is another run's, or a later launch's."""
    if record.logged_step is None:
        return True
    place = int(series.step.searchsorted(record.logged_step))
    if place == len(series) or series.step[place] != record.logged_step:
        return False
    value = float(series.value[place])
    return (value if math.isfinite(value) else None) == record.logged_value


def _reach(series: Series) -> float:
    """The furthest that a job can be which has logged no more than this. Many logs count from 0."""
    return float(series.step[-1]) + series.gap + 1


def _count_on(series: Series, record: Record) -> float | None:
    """Where the job stopped, on a series' axis. Event files call every counter a step, so epochs are tried too."""
    if series.unit == "epoch" and record.epoch is not None:
        return record.epoch
    counts = [it for it in (record.step, record.epoch, record.logged_step) if it is not None and it <= _reach(series)]
    return max(counts, default=None)


def _ends_where_it_stopped(series: Series, record: Record) -> bool:
    count = _count_on(series, record)
    return count is not None and series.step[-1] <= count <= _reach(series)


def _is_about(record: Record, run: Run, dense: Series, silence: float) -> bool:
    """For a record with no name, in a folder that other runs may use."""
    quiet_before = record.time - run.modified
    was_live = quiet_before < CLOSING_SECONDS or (quiet_before < silence and _ends_where_it_stopped(dense, record))
    return was_live and _has_its_last_point(dense, record)


def _records_of(run: Run, dense: Series, silence: float) -> Iterator[Record]:
    for folder in job_folders(run):
        if not _is_its_own(run, folder) and (named := read_record(folder.path, record_name(run, folder))):
            yield named
        record = read_record(folder.path)
        is_alone = folder.holds_its_logs and not run.shares_folder
        if record and (is_alone or _is_about(record, run, dense, silence)):
            yield record


def stop_of(run: Run, *, dense: Series, silence: float, now: float) -> Stop | None:
    """`dense` is the series that is logged most often, and `silence` how long the run may be quiet while it lives."""
    record = max(_records_of(run, dense, silence), key=lambda record: record.time, default=None)
    if record is None:
        return None
    if not _has_its_last_point(dense, record):
        return Stop(record, holds=False, step=None)
    written_after = run.modified - record.time
    # A copy of the folder has new times too, but a new launch that passes the same step does not rest there.
    is_at_rest = written_after < LONG_CLOSING_SECONDS or now - run.modified > silence
    holds = written_after < CLOSING_SECONDS or (is_at_rest and _ends_where_it_stopped(dense, record))
    has_recovered = record.logged_step is not None and record.logged_value is None and last_point(dense)[1] is not None
    return Stop(record, holds=holds and not has_recovered, step=_count_on(dense, record))

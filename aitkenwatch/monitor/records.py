"""Whether the record of a stop that lies in a job's folder is about this run, and whether the run has gone on since."""

import os
from typing import NamedTuple

from aitkenwatch.logs import Run, Series
from aitkenwatch.logs.runs.job_folders import JobFolder, job_folders
from aitkenwatch.stop_files import Record, read_record

CLOSING_SECONDS = 30.0
"""Chosen: a job's loggers flush and close within this time of its record."""
LONG_CLOSING_SECONDS = 1800.0
"""Chosen: a job that logs no further step may save, test and print for this long."""


class Stop(NamedTuple):
    record: Record
    holds: bool
    """False once the run has been resumed, or a new one has taken its place."""


def mark_of(run: Run, folder: str) -> str:
    """What a record in this folder calls the run. It is the same wherever the folder is moved or watched from."""
    mark = os.path.relpath(run.origin.logs[0], folder)
    return f"{mark}/{run.origin.label}" if run.origin.label else mark


def count_on(series: Series, record: Record) -> float | None:
    """Where the job stopped, on a series' axis. Event files call every counter a step, so epochs are tried too."""
    if series.unit == "epoch" and record.epoch is not None:
        return record.epoch
    counts = [count for count in (record.step, record.epoch) if count is not None and count <= _reach(series)]
    return max(counts, default=None)


def _reach(series: Series) -> float:
    """The furthest that a job can be which has logged no more than this. Many logs count from 0."""
    return float(series.step[-1]) + series.gap + 1


def _ends_where_it_stopped(series: Series, record: Record) -> bool:
    count = count_on(series, record)
    return count is not None and series.step[-1] <= count <= _reach(series)


def _is_about(record: Record, run: Run, folder: JobFolder, dense: Series, silence: float) -> bool:
    is_its_own = folder.holds_its_logs and not run.shares_folder
    if record.run is not None and not is_its_own:
        return record.run == mark_of(run, folder.path)
    quiet_before = record.time - run.modified
    if is_its_own:
        return True
    return quiet_before < CLOSING_SECONDS or (quiet_before < silence and _ends_where_it_stopped(dense, record))


def stop_of(run: Run, *, dense: Series, silence: float, now: float) -> Stop | None:
    """`dense` is the series that is logged most often, and `silence` how long the run may be quiet while it lives."""
    records = [
        record
        for folder in job_folders(run)
        if (record := read_record(folder.path)) and _is_about(record, run, folder, dense, silence)
    ]
    if not records:
        return None
    record = max(records, key=lambda record: record.time)
    written_after = run.modified - record.time
    # A copy of the folder has new times too, but a new launch that passes the same step does not rest there.
    is_at_rest = written_after < LONG_CLOSING_SECONDS or now - run.modified > silence
    return Stop(record, holds=written_after < CLOSING_SECONDS or (is_at_rest and _ends_where_it_stopped(dense, record)))

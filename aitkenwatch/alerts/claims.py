"""Which folders are one job's alone. A file in any other could stop the wrong job."""

import os
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, lru_cache
from typing import NamedTuple

from aitkenwatch.logs import format_of
from aitkenwatch.logs.files.clutter import family_of
from aitkenwatch.logs.model.paths import folders_above, is_within
from aitkenwatch.logs.runs.job_folders import JobFolder, is_watched, job_folders
from aitkenwatch.monitor import RunStatus, Settings, Snapshot, State, snapshot_of
from aitkenwatch.monitor.activity import LEAST_SILENCE_SEEN, SILENCE_UNKNOWN, SILENT_GAPS, densest
from aitkenwatch.monitor.growth import UNIX_TIMES

REREAD_SECONDS = 15.0
"""Chosen: how long a reading of the logs that are not watched is trusted. A new log is noticed at once."""
_KEPT_READINGS = 16


class Address(NamedTuple):
    folders: list[JobFolder]
    """Where a request reaches this job and no other."""
    doubt: str | None = None
    """Why there is no such folder, or none in which the job is likely to look."""


def _came_before(other: RunStatus, status: RunStatus) -> bool:
    """Whether it has not written since this run began, for far longer than this one ever pauses."""
    began, wall = status.run.origin.first_seen, densest(status.run, status.series).wall
    if status.run.origin.label and wall is not None and wall[0] > UNIX_TIMES[0]:
        # Its database is older than it is.
        began = float(wall[0])
    if other.run.modified > began:
        return False
    if other.state is State.SILENT:
        return True
    if status.seconds_per_step is None or status.series is None:
        return False
    pause = max(LEAST_SILENCE_SEEN, SILENT_GAPS * status.seconds_per_step * status.series.gap)
    return status.run.modified - other.run.modified > pause


def is_another_log_of(other: RunStatus, status: RunStatus) -> bool:
    """As `train.log` and `tb/` in one folder are, although their numbers did not show it."""
    ours, theirs = status.run, other.run
    if not (ours.origin.is_named_by_folder and theirs.origin.is_named_by_folder):
        return False
    return is_within(ours.folder, theirs.folder) or is_within(theirs.folder, ours.folder)


def may_be_a_job(other: RunStatus, beside: RunStatus) -> bool:
    """Whether a run could be a second live job, and not one that has ended or a table that the first job keeps."""
    if other.state.over or (other.state is State.SILENT and not other.grew) or _came_before(other, beside):
        return False
    if (other.metric, other.unit) == (beside.metric, beside.unit):
        return True
    if other.curves is not None and other.curves.metric.known:
        return other.grew or other.unit != "row"
    return other.grew and not beside.run.origin.is_named_by_folder


def _fresh_logs(folder: str) -> list[str]:
    fresh = []
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            with suppress(OSError):
                is_log = entry.name[0] != "." and format_of(folder, entry.name) and entry.is_file()
                if is_log and time.time() - entry.stat().st_mtime < SILENCE_UNKNOWN:
                    fresh.append(entry.path)
    return fresh


@lru_cache(maxsize=_KEPT_READINGS)
def _other_runs(own: tuple[str, ...], *, unread: tuple[str, ...], period: int) -> list[RunStatus]:
    """They are read together, so that a second copy of the run's own log is known for one. `period` ages the cache."""
    statuses = snapshot_of([*own, *unread], Settings()).runs.values()
    return [status for status in statuses if set(own).isdisjoint(status.run.origin.logs)]


class Claims:
    """Of one snapshot. `may_share` says whether another run may as well be stopped with this one."""

    def __init__(self, snapshot: Snapshot, may_share: Callable[[RunStatus, RunStatus], bool]) -> None:
        self._snapshot = snapshot
        self._may_share = may_share
        self._looking_in: defaultdict[str, list[RunStatus]] = defaultdict(list)
        self._below: defaultdict[str, list[RunStatus]] = defaultdict(list)
        self._fresh_logs: dict[str, list[str]] = {}
        for status in snapshot.runs.values():
            if not status.state.over:
                for folder in job_folders(status.run):
                    self._looking_in[folder.path].append(status)
                for above in folders_above(status.run.folder):
                    self._below[above].append(status)

    @cached_property
    def _logs_of_runs(self) -> set[str]:
        return {path for status in self._snapshot.runs.values() for path in status.run.origin.logs}

    def _is_rival(self, other: RunStatus, status: RunStatus) -> bool:
        return other.key != status.key and may_be_a_job(other, beside=status) and not self._may_share(other, status)

    def _unread_rival(self, status: RunStatus, folder: str) -> str | None:
        """A job whose log has no point yet, or is not among the paths that are watched."""
        view = status.run.origin.view
        is_all_read = not view.has_exclusions and any(is_within(folder, root) for root in view.roots)
        if is_all_read and status.run.origin.is_named_by_folder:
            return None
        if folder not in self._fresh_logs:
            self._fresh_logs[folder] = [path for path in _fresh_logs(folder) if path not in self._logs_of_runs]
        unread, own = self._fresh_logs[folder], status.run.origin.logs
        families = {family_of(path) for path in own}
        if not status.run.origin.is_named_by_folder:
            for path in unread:
                if family_of(path) in families:
                    return os.path.basename(path)
        if not unread or is_all_read:
            return None
        others = _other_runs(own, unread=tuple(sorted(unread)), period=int(time.time() / REREAD_SECONDS))
        return next((os.path.basename(it.run.name) for it in others if may_be_a_job(it, beside=status)), None)

    def rival_in(self, folder: JobFolder, status: RunStatus) -> str | None:
        """The name of another live job that a file in this folder might stop."""
        others = self._looking_in.get(folder.path, [])
        if not folder.holds_its_logs:
            others = [*others, *self._below.get(folder.path, [])]
        rival = next((other for other in others if self._is_rival(other, status)), None)
        if rival is not None:
            return rival.run.name
        return self._unread_rival(status, folder.path) if folder.holds_its_logs else None

    def owner_beside(self, status: RunStatus) -> RunStatus | None:
        """The live job whose folder this run's log merely lies in."""
        if status.run.origin.is_named_by_folder:
            return None
        beside = [it for it in self._looking_in.get(status.run.folder, []) if it.run.folder == status.run.folder]
        owners = (other for other in beside if other.run.origin.is_named_by_folder)
        return next((owner for owner in owners if self._is_rival(owner, status)), None)

    def address_of(self, status: RunStatus) -> Address:
        folders, rivals = [], []
        for folder in job_folders(status.run):
            if not is_watched(status.run, folder.path):
                continue
            if rival := self.rival_in(folder, status):
                rivals.append(rival)
            else:
                folders.append(folder)
        if not folders and rivals:
            return Address([], f"it shares its folder with {rivals[0]}, and the file could stop the wrong job")
        if not folders:
            return Address([], "its folder is not under the paths that are watched")
        if all(folder.is_a_loggers for folder in folders):
            return Address(folders, "the only folder known to be its own is its logger's, where a job seldom looks")
        return Address(folders)

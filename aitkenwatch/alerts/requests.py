"""Asks jobs to stop with a file, and follows each request until it is taken, withdrawn or out of date."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace

from aitkenwatch.alerts.claims import Address, Claims
from aitkenwatch.alerts.ledger import STOPS, Alert, Event
from aitkenwatch.logs.runs.job_folders import JobFolder, is_watched, job_folders
from aitkenwatch.monitor import RunStatus, Snapshot, State
from aitkenwatch.monitor.activity import densest
from aitkenwatch.monitor.records import CLOSING_SECONDS, last_point, record_name
from aitkenwatch.monitor.watched import COMPLETE
from aitkenwatch.stop_files import RECORD_NAME, Record, Request, read_record, read_request, write_record, write_request
from aitkenwatch.views.document import counted

IGNORED_SECONDS = 30.0
IGNORED_POINTS = 3
"""Chosen: a job that has logged this many more points, over this long, is not looking for the file."""
RETRY_SECONDS = 5.0
"""Chosen: how often a request that could not be written is tried again."""
_CLOCK_SKEW_SECONDS = 5.0
"""Chosen: a job's record may come from a machine whose clock is this far behind."""
ADVICE = "log the job's folder as output_dir, and watch it"


@dataclass
class _Errand:
    """One run's stop, from the alert until the job has gone or the alert is no longer due."""

    alert: Alert
    paths: list[str] = field(default_factory=list)
    """The requests that are out."""
    written_at: float = 0.0
    points: int = 0
    """How many the run had then."""
    next_try: float = 0.0
    failure: str | None = None
    was_called_ignored: bool = False


def _leave_record(folder: JobFolder, errand: _Errand, status: RunStatus) -> None:
    """The job's own, with what we know added. A job that only removes the file, or only exits, has left none."""
    record = read_record(folder.path)
    is_the_jobs = (
        record is not None and record.time > errand.written_at - _CLOCK_SKEW_SECONDS and not record.logged_step
    )
    if record is None or not is_the_jobs:
        request = _request_of(errand.alert)
        stopped_at = time.time() if status.state is State.RUNNING else status.run.modified
        record = Record(time=stopped_at, verdict=request.verdict, reason=request.reason)
    step, value = last_point(densest(status.run, status.series))
    name = record_name(status.run, folder)
    # The folder may have been deleted with the request in it.
    with suppress(OSError):
        write_record(folder.path, replace(record, logged_step=step, logged_value=value), name)
        if is_the_jobs and name != RECORD_NAME:
            os.unlink(os.path.join(folder.path, RECORD_NAME))


def _can_hear(errand: _Errand, status: RunStatus) -> bool:
    """A request for a run that has fallen silent would only lie in wait for the next job."""
    return status.state is State.RUNNING or errand.alert.trigger == status.state


def _request_of(alert: Alert) -> Request:
    return Request(step=counted(alert.status.step), verdict=alert.trigger, reason=alert.status.forecast.reason)


class StopFile:
    """Call `ask` for each alert, and `review` at every turn of the monitor, on one thread."""

    def __init__(self, name: str, *, dry_run: bool, is_due: Callable[[RunStatus], bool]) -> None:
        """`is_due` says whether a run has a verdict or a state that the user wants stopped."""
        self._name = name
        self._dry_run = dry_run
        self._is_due = is_due
        self._errands: dict[str, _Errand] = {}
        self._taken: dict[str, _Errand] = {}
        """Those whose jobs have yet to show that they have really stopped."""
        self._has_adopted = False
        self._doubts: dict[str, str | None] = {}
        """By key, for the live runs: what was last said about where a request would go."""

    def ask(self, alert: Alert) -> None:
        errand = self._errands.get(alert.status.key)
        if errand is not None and errand.paths:
            errand.alert = alert
        else:
            self._errands[alert.status.key] = _Errand(alert)

    def review(self, snapshot: Snapshot, claims: Callable[[], Claims]) -> Iterator[Event | Alert]:
        """Yields what there is to tell. An `Alert` is news for the people who are notified."""
        if not (self._has_adopted or snapshot.loading or self._dry_run):
            self._has_adopted = True
            self._adopt(snapshot)
        for key, errand in list(self._taken.items()):
            if key in snapshot.runs:
                yield from self._follow_taken(errand, snapshot.runs[key])
        for key, errand in list(self._errands.items()):
            status = snapshot.runs.get(key)
            if status is None:
                self._remove_files(self._errands.pop(key))
            elif errand.paths:
                yield from self._follow_pending(errand, status, claims)
            elif self._is_due(status) and status.forecast.worth_acting_on and _can_hear(errand, status):
                yield from self._deliver(errand, status, claims)
            elif status.state.over:
                del self._errands[key]

    def forewarn(self, snapshot: Snapshot, claims: Callable[[], Claims]) -> Iterator[Event]:
        """Says, while there is time to mend it, which live runs a request would not reach."""
        live = {key: status for key, status in snapshot.runs.items() if status.state is State.RUNNING}
        if snapshot.loading or live.keys() == self._doubts.keys():
            return
        before, self._doubts = self._doubts, {}
        for key, status in live.items():
            address = claims().address_of(status)
            self._doubts[key] = address.doubt
            if address.doubt and not before.get(key):
                reach = "may not reach it" if address.folders else "cannot be written for it"
                yield Event("problem", status, f"{self._name} {reach}: {address.doubt}; {ADVICE}")

    def _path_in(self, folder: JobFolder) -> str:
        return os.path.join(folder.path, self._name)

    def _paths_at(self, address: Address) -> list[str]:
        return [self._path_in(folder) for folder in address.folders]

    def _deliver(self, errand: _Errand, status: RunStatus, claims: Callable[[], Claims]) -> Iterator[Event | Alert]:
        if time.time() < errand.next_try:
            return
        trigger, address = errand.alert.trigger, claims().address_of(status)
        paths = self._paths_at(address)
        failure = address.doubt
        if self._dry_run and paths:
            del self._errands[status.key]
            yield Event("action", status, f"{trigger}: would write {' and '.join(paths)} (dry run)")
            return
        written = []
        for path in [path for path in paths if path not in errand.paths]:
            try:
                # One that is there already is a person's, or ours from before a restart.
                if read_request(path) is None:
                    write_request(path, _request_of(errand.alert))
                written.append(path)
            except OSError as error:
                failure = f"{path}: {error.strerror}"
        errand.paths += written
        if not written:
            errand.next_try = time.time() + RETRY_SECONDS
            if errand.failure is None:
                yield Event("problem", status, f"{trigger}: failed to write {self._name}: {failure}")
            errand.failure = failure
            return
        errand.written_at, errand.points, errand.failure = time.time(), status.points, None
        wrote = f"{trigger}: wrote {' and '.join(written)}"
        yield Event("problem", status, f"{wrote}, but {failure}") if failure else Event("action", status, wrote)
        if status.state is not State.RUNNING:
            # Someone who asks for a file when a run ends or falls silent wants it as a mark, which must stay.
            del self._errands[status.key]

    def _follow_pending(
        self, errand: _Errand, status: RunStatus, claims: Callable[[], Claims]
    ) -> Iterator[Event | Alert]:
        taken = [path for path in errand.paths if not os.path.lexists(path)]
        if taken or status.state is not State.RUNNING:
            self._close(errand, status, taken)
            return
        allowed = self._paths_at(claims().address_of(status)) if self._is_due(status) else []
        if unwanted := [path for path in errand.paths if path not in allowed]:
            why = "another job now uses the folder" if self._is_due(status) else "the stop is no longer due"
            for path in unwanted:
                errand.paths.remove(path)
                if self._withdraw(path):
                    yield Event("action", status, f"{errand.alert.trigger}: withdrew {path}: {why}")
        elif len(allowed) > len(errand.paths) and time.time() >= errand.next_try:
            # A folder that another job used has come free.
            yield from self._deliver(errand, status, claims)
        elif time.time() - errand.written_at > IGNORED_SECONDS:
            yield from self._complain(errand, status, f"has not taken {errand.paths[0]}")

    def _follow_taken(self, errand: _Errand, status: RunStatus) -> Iterator[Event | Alert]:
        """Its record holds for a while whatever the job does, so it is only after this that we can tell."""
        waited = time.time() - errand.written_at
        has_restarted = status.run.resumed_at != errand.alert.status.run.resumed_at or status.points < errand.points
        if has_restarted or waited > CLOSING_SECONDS + 2 * IGNORED_SECONDS:
            del self._taken[status.key]
        elif waited > CLOSING_SECONDS and status.state is State.RUNNING:
            yield from self._complain(errand, status, f"removed {self._name}")

    def _complain(self, errand: _Errand, status: RunStatus, what: str) -> Iterator[Event | Alert]:
        if errand.was_called_ignored or status.points < errand.points + IGNORED_POINTS:
            return
        errand.was_called_ignored = True
        message = f"was asked to stop, but {what} and is still training"
        yield Event("problem", status, message, is_alarm=True)
        yield replace(errand.alert, status=status, message=message)

    def _close(self, errand: _Errand, status: RunStatus, taken: list[str]) -> None:
        share_done = status.curves.share_done if status.curves else None
        ran_its_course = status.state is State.FINISHED and (share_done or 0) >= COMPLETE
        left_at_once = status.run.modified - errand.written_at < CLOSING_SECONDS and status.state is not State.CRASHED
        has_started_over = status.points < errand.points
        if (taken or left_at_once) and not (ran_its_course or has_started_over):
            for folder in job_folders(status.run):
                if self._path_in(folder) in (taken or errand.paths):
                    _leave_record(folder, errand, status)
        self._remove_files(errand)
        # One that has only fallen silent is asked again if it wakes.
        if taken or status.state.over:
            del self._errands[status.key]
        if taken and not has_started_over:
            self._taken[status.key] = _Errand(errand.alert, written_at=time.time(), points=status.points)

    def _adopt(self, snapshot: Snapshot) -> None:
        """Requests from before a restart, which would else wait for the next job. Each goes to the latest run."""
        adopted: set[str] = set()
        for status in sorted(snapshot.runs.values(), key=lambda it: (not it.forecast.stop, -it.run.modified)):
            for path in map(self._path_in, job_folders(status.run)):
                request = None if path in adopted else read_request(path)
                if request is None or request.verdict not in STOPS or not is_watched(status.run, os.path.dirname(path)):
                    continue
                with suppress(OSError):
                    written_at = os.stat(path).st_mtime
                    # A fresh one that we would not have made is another watcher's, with other options.
                    if status.forecast.stop or time.time() - written_at > IGNORED_SECONDS:
                        alert = Alert(request.verdict, status)
                        errand = _Errand(alert, written_at=written_at, points=status.points)
                        self._errands.setdefault(status.key, errand).paths.append(path)
                        adopted.add(path)

    def _remove_files(self, errand: _Errand) -> None:
        while errand.paths:
            self._withdraw(errand.paths.pop())

    def _withdraw(self, path: str) -> bool:
        """A request that gives no verdict is a person's or a batch script's, and not ours to take back."""
        request = read_request(path)
        if request is None or request.verdict is None:
            return False
        try:
            os.unlink(path)
        except OSError:
            return False
        # Another run may have asked with the same file, and must not think that its job took it.
        for errand in self._errands.values():
            errand.paths = [other for other in errand.paths if other != path]
        return True

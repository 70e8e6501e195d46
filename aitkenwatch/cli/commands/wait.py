import os
import sys
import threading
import time
from contextlib import suppress

import click

from aitkenwatch.alerts.actions import is_due
from aitkenwatch.alerts.claims import Claims
from aitkenwatch.alerts.ledger import STOPS, Alert, Event
from aitkenwatch.cli.action_options import trigger_option
from aitkenwatch.cli.command import Command, option
from aitkenwatch.cli.errors import SIGNAL_BASE, ExitCode
from aitkenwatch.cli.headless import follow
from aitkenwatch.cli.options import reading_options, run_argument, sweep_options
from aitkenwatch.cli.values import natural, positive
from aitkenwatch.logs.model.paths import is_within
from aitkenwatch.logs.params import folder_around
from aitkenwatch.logs.runs.job_folders import JobFolder, job_folders
from aitkenwatch.monitor import RunStatus, Settings, Snapshot, snapshot_of
from aitkenwatch.monitor.live import Monitor
from aitkenwatch.views.words import plain

RESTART_SECONDS = 60
"""Chosen: a job that is starting writes something into its folder within this time."""
START_UP_SECONDS = 600.0
"""Chosen: and having done so, it may load data and compile for this long before it writes again."""


def _paths_to_watch(path: str, settings: Settings) -> list[str]:
    """To be outclassed a run needs its rivals in view, unless the path holds a whole sweep."""
    if not settings.prune:
        return [path]
    awaited = os.path.abspath(path)
    if os.path.isdir(path):
        sweeps = snapshot_of([path], settings).sweeps.values()
        if any(len(sweep.ranking.settings) > 1 for sweep in sweeps):
            return [path]
    around = folder_around(awaited)
    return [around if os.path.isabs(path) else os.path.relpath(around)]


def _runs_meant_by(path: str, snapshot: Snapshot) -> dict[str, RunStatus]:
    """The runs of the job whose folder or log this is. Only if there is none does a folder stand for those below."""
    within = [it for it in snapshot.runs.values() if any(is_within(log, path) for log in it.run.origin.logs)]
    own = [status for status in within if any(folder.path == path for folder in job_folders(status.run))]
    return {status.key: status for status in own or within}


def _last_write_in(path: str) -> float:
    times = [0.0]
    with suppress(OSError), os.scandir(path) as entries:
        times += [entry.stat().st_mtime for entry in entries if entry.is_file()]
    return max(times)


class _Wait:
    def __init__(self, path: str, *, triggers: frozenset[str], restart_seconds: float) -> None:
        self._path = os.path.abspath(path)
        self._triggers = triggers
        self._restart_seconds = restart_seconds
        self._began = time.time()
        self._snapshot = Snapshot()
        self._runs: dict[str, RunStatus] = {}
        self._alerts: dict[str, Alert] = {}
        self._was_alive = False
        self._said: set[str] = set()

    @property
    def is_over(self) -> bool:
        runs = self._runs.values()
        return bool(runs) and not self._snapshot.loading and all(status.state.over for status in runs)

    def _say_once(self, note: str) -> None:
        if note not in self._said:
            self._said.add(note)
            print(f"aitkenwatch: {plain(note)}", file=sys.stderr)

    def _may_yet_restart(self) -> bool:
        """Whether what has ended is an earlier launch's log, which the job that is awaited has yet to add to."""
        last_point = max(status.run.modified for status in self._runs.values())
        if self._was_alive or last_point > self._began or not self._restart_seconds:
            return False
        waited, written = time.time() - self._began, _last_write_in(self._path)
        is_starting = written > max(last_point, self._began) and time.time() - written < START_UP_SECONDS
        return waited < self._restart_seconds or is_starting

    def _may_return_for(self, status: RunStatus) -> bool:
        """What follows `wait` acts on the whole folder, so every live job that logs there must be due."""
        if all(folder.path != self._path for folder in job_folders(status.run)):
            return True
        claims = Claims(self._snapshot, may_share=lambda other, _: is_due(other, self._triggers))
        rival = claims.rival_in(JobFolder(self._path, holds_its_logs=True), status)
        if rival:
            self._say_once(
                f"{status.run.name} is due, but {rival} logs in the same folder; wait for a log file instead"
            )
        return rival is None

    def outcome(self, snapshot: Snapshot, alerts: list[Alert]) -> ExitCode | None:
        if snapshot is not self._snapshot:
            self._snapshot, self._runs = snapshot, _runs_meant_by(self._path, snapshot)
            self._was_alive |= any(status.grew or not status.state.over for status in self._runs.values())
        for alert in alerts:
            if alert.trigger in self._triggers and alert.may_reach_the_job:
                self._alerts[alert.status.key] = alert
        for key, alert in self._alerts.items():
            status = self._runs.get(key)
            if status and not snapshot.loading and is_due(status, (alert.trigger,)) and self._may_return_for(status):
                print(alert.event.json(), flush=True)
                return ExitCode.DONE
        if not self.is_over:
            return None
        if not self._may_yet_restart():
            return ExitCode.RUN_ENDED
        self._say_once("the run is over; waiting a little in case it is restarting (see --restart-timeout)")
        return None


@click.command("wait", cls=Command)
@run_argument
@trigger_option
@option("--timeout", type=positive, metavar="SECONDS", help="give up after this long")
@option(
    "--restart-timeout",
    type=natural,
    default=RESTART_SECONDS,
    metavar="SECONDS",
    help=f"how long a run that is already over may take to start again (default: {RESTART_SECONDS:g})",
)
@reading_options
@sweep_options
def command(
    path: str, triggers: frozenset[str] | None, timeout: float | None, restart_timeout: int, settings: Settings
) -> int:
    """Block until an action would fire for RUN, a folder or log file, which need not exist yet.

    Exits 0 when it would, after printing the event as JSON; 4 if the run ends first; 5 on time-out.
    With --prune it also reads the run's rivals, in the folder around it.

    example:
      aitkenwatch wait runs/gpt-small && kill -USR1 "$TRAINING_PID"
    """
    monitor = Monitor(_paths_to_watch(path, settings), settings)
    wait = _Wait(path, triggers=triggers or STOPS, restart_seconds=restart_timeout)
    outcomes: list[ExitCode] = []

    def finish(code: ExitCode) -> None:
        outcomes.append(code)
        monitor.stop()

    def handle(_: list[Event], alerts: list[Alert]) -> None:
        if not outcomes and (code := wait.outcome(monitor.tracker.snapshot, alerts)) is not None:
            finish(code)

    if timeout:
        timer = threading.Timer(timeout, lambda: finish(ExitCode.RUN_ENDED if wait.is_over else ExitCode.TIMED_OUT))
        timer.daemon = True
        timer.start()
    signal_number = follow(monitor, handle)
    if outcomes:
        return outcomes[0]
    # Being interrupted must never look like an alert, or `wait && kill` would kill the job.
    if signal_number:
        return SIGNAL_BASE + signal_number
    return ExitCode.PROBLEM

import os
import threading
from collections.abc import Callable

import click

from aitkenwatch.alerts.ledger import STOPS, Alert, Event
from aitkenwatch.cli.action_options import trigger_option
from aitkenwatch.cli.command import Command, option
from aitkenwatch.cli.errors import SIGNAL_BASE, ExitCode
from aitkenwatch.cli.headless import follow
from aitkenwatch.cli.options import reading_options, run_argument, sweep_options
from aitkenwatch.cli.values import positive
from aitkenwatch.logs.params import folder_around
from aitkenwatch.monitor import RunStatus, Settings, Snapshot, snapshot_of
from aitkenwatch.monitor.live import Monitor


def _is_within(status: RunStatus, path: str) -> bool:
    """A log file stands for its run, which is known by its folder once the folder above is watched."""
    awaited, own = os.path.abspath(path), status.run.location
    is_its_log = os.path.isfile(awaited) and os.path.dirname(awaited) == own and not status.run.shares_folder
    return is_its_log or os.path.commonpath([awaited, own]) == awaited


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


def _all_over(snapshot: Snapshot, is_awaited: Callable[[RunStatus], bool]) -> bool:
    states = [status.state for status in snapshot.runs.values() if is_awaited(status)]
    return bool(states) and not snapshot.loading and all(state.over for state in states)


@click.command("wait", cls=Command)
@run_argument
@trigger_option
@option("--timeout", type=positive, metavar="SECONDS", help="give up after this long")
@reading_options
@sweep_options
def command(path: str, triggers: frozenset[str] | None, timeout: float | None, settings: Settings) -> int:
    """Block until an action would fire for RUN, a folder or log file, which need not exist yet.

    Exits 0 when it would, after printing the event as JSON; 4 if the run ends first; 5 on time-out.
    With --prune it also reads the run's rivals, in the folder around it.

    example:
      aitkenwatch wait runs/gpt-small && kill -USR1 "$TRAINING_PID"
    """
    monitor = Monitor(_paths_to_watch(path, settings), settings)
    awaited = triggers or STOPS
    outcomes: list[ExitCode] = []

    def is_awaited(status: RunStatus) -> bool:
        return not settings.prune or _is_within(status, path)

    def finish(code: ExitCode) -> None:
        outcomes.append(code)
        monitor.stop()

    def handle(_: list[Event], alerts: list[Alert]) -> None:
        fired = [alert for alert in alerts if alert.trigger in awaited and is_awaited(alert.status)]
        if fired:
            print(fired[0].event.json(), flush=True)
            finish(ExitCode.DONE)
        elif _all_over(monitor.tracker.snapshot, is_awaited):
            finish(ExitCode.RUN_ENDED)

    if timeout:
        timer = threading.Timer(timeout, finish, [ExitCode.TIMED_OUT])
        timer.daemon = True
        timer.start()
    signal_number = follow(monitor, handle)
    if outcomes:
        return outcomes[0]
    # Being interrupted must never look like an alert, or `wait && kill` would kill the job.
    if signal_number:
        return SIGNAL_BASE + signal_number
    return ExitCode.PROBLEM

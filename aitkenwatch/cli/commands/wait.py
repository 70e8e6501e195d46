import threading

import click

from aitkenwatch.alerts.ledger import STOPS, Alert, Event
from aitkenwatch.cli.action_options import trigger_option
from aitkenwatch.cli.command import Command, option
from aitkenwatch.cli.errors import SIGNAL_BASE, ExitCode
from aitkenwatch.cli.headless import follow
from aitkenwatch.cli.options import reading_options, run_argument
from aitkenwatch.cli.values import positive
from aitkenwatch.monitor import Settings, Snapshot
from aitkenwatch.monitor.live import Monitor


def _all_over(snapshot: Snapshot) -> bool:
    if snapshot.loading or not snapshot.runs:
        return False
    return all(status.state.over for status in snapshot.runs.values())


@click.command("wait", cls=Command)
@run_argument
@trigger_option
@option("--timeout", type=positive, metavar="SECONDS", help="give up after this long")
@reading_options
def command(path: str, triggers: frozenset[str] | None, timeout: float | None, settings: Settings) -> int:
    """Block until an action would fire for RUN, a folder or log file, which need not exist yet.

    Exits 0 when it would, after printing the event as JSON; 4 if the run ends first; 5 on time-out.

    example:
      aitkenwatch wait runs/gpt-small && kill -USR1 "$TRAINING_PID"
    """
    monitor = Monitor([path], settings)
    awaited = triggers or STOPS
    outcomes: list[ExitCode] = []

    def finish(code: ExitCode) -> None:
        outcomes.append(code)
        monitor.stop()

    def handle(_: list[Event], alerts: list[Alert]) -> None:
        fired = [alert for alert in alerts if alert.trigger in awaited]
        if fired:
            print(fired[0].event.json(), flush=True)
            finish(ExitCode.DONE)
        elif _all_over(monitor.tracker.snapshot):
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

"""Block until an action would fire for a run, which need not exist yet.

Exits 0 when it would, after printing the event as JSON; 4 if the run ends first; 5 on time-out.

example:
  aitkenwatch wait runs/gpt-small && kill -USR1 "$TRAINING_PID"
"""

import argparse
import threading

from aitkenwatch.alerts.ledger import STOPS, Alert, Event
from aitkenwatch.cli.action_options import add_trigger_option
from aitkenwatch.cli.headless import follow
from aitkenwatch.cli.options import add_reading_options, positive, settings_of
from aitkenwatch.monitor.live import Monitor

FIRED, RUN_ENDED, TIMED_OUT = 0, 4, 5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", metavar="RUN", help="a run's folder or log file")
    add_trigger_option(parser)
    parser.add_argument("--timeout", type=positive, metavar="SECONDS", help="give up after this long")
    add_reading_options(parser)


def run(options: argparse.Namespace) -> int:
    monitor, outcomes = Monitor([options.path], settings_of(options)), []

    def finish(code: int) -> None:
        outcomes.append(code)
        monitor.stop()

    def handle(_: list[Event], alerts: list[Alert]) -> None:
        snapshot = monitor.tracker.snapshot
        if alert := next((alert for alert in alerts if alert.trigger in (options.on or STOPS)), None):
            print(alert.event.json(), flush=True)
            finish(FIRED)
        elif snapshot.runs and not snapshot.loading and all(status.state.over for status in snapshot.runs.values()):
            finish(RUN_ENDED)

    if options.timeout:
        timer = threading.Timer(options.timeout, finish, [TIMED_OUT])
        timer.daemon = True
        timer.start()
    signal_number = follow(monitor, handle)
    # Being interrupted must never look like an alert, or `wait && kill` would kill the job.
    return outcomes[0] if outcomes else 128 + signal_number if signal_number else 1

"""Runs a monitor with no screen until a signal, a closed pipe or the caller ends it."""

import os
import signal
import sys
import threading
from collections.abc import Callable

from aitkenwatch.alerts.ledger import Alert, Event, Ledger
from aitkenwatch.cli.hangup import on_hangup
from aitkenwatch.monitor.live import Monitor


def follow(monitor: Monitor, handle: Callable[[list[Event], list[Alert]], None]) -> int | None:
    """Hand over what is new at each turn, which is often nothing. Returns the signal that ended it, if one did."""
    ledger, received = Ledger(monitor.tracker.settings.prune), []

    def stop(number: int, _: object) -> None:
        received.append(number)
        # From a thread, because the handler may have interrupted the very lock that `stop` takes.
        threading.Thread(target=monitor.stop).start()

    def turn(fresh: bool) -> None:
        events, alerts = ledger.update(monitor.tracker.snapshot) if fresh else ([], [])
        handle(events, alerts)

    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, stop)
    if not os.isatty(sys.stdout.fileno()):
        on_hangup(monitor.stop)
    monitor.run(turn)
    return received[0] if received else None

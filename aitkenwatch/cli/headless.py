"""Runs a monitor with no screen until a signal, a closed pipe or the caller ends it."""

import os
import select
import signal
import sys
import threading
from collections.abc import Callable

from aitkenwatch.alerts.ledger import Alert, Event, Ledger
from aitkenwatch.monitor.live import Monitor


def _stop_when_unread(monitor: Monitor) -> None:
    """Notice at once that the reader of our output has gone, and not only at the next event."""
    watch = select.poll()
    watch.register(sys.stdout.fileno(), select.POLLERR)
    watch.poll()
    monitor.stop()


def follow(monitor: Monitor, handle: Callable[[list[Event], list[Alert]], None]) -> int | None:
    """Hand over what is new in each snapshot. Returns the signal that ended it, if one did."""
    ledger, received = Ledger(), []

    def stop(number: int, _: object) -> None:
        received.append(number)
        # From a thread, because the handler may have interrupted the very lock that `stop` takes.
        threading.Thread(target=monitor.stop).start()

    def turn(fresh: bool) -> None:
        if fresh:
            handle(*ledger.update(monitor.tracker.snapshot))

    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, stop)
    if not os.isatty(sys.stdout.fileno()):
        threading.Thread(target=_stop_when_unread, args=(monitor,), daemon=True).start()
    monitor.run(turn)
    return received[0] if received else None

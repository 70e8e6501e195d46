"""Notices at once that the other end of our output has gone, be it a pipe or a terminal."""

import select
import sys
import threading
from collections.abc import Callable


def on_hangup(leave: Callable[[], object]) -> None:
    watch = select.poll()
    watch.register(sys.stdout.fileno(), select.POLLERR | select.POLLHUP)

    def wait() -> None:
        watch.poll()
        leave()

    threading.Thread(target=wait, daemon=True).start()

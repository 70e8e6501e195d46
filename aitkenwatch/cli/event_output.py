"""Prints the daemon's events from a thread of their own, so that a reader who has stalled holds up no action."""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress

from aitkenwatch.alerts.ledger import Event

MOST_HELD_BYTES = 32 << 20
"""Chosen: several times the events with which 5,000 runs are found. Past it, the oldest are dropped."""
PARTING_SECONDS = 2.0
"""Chosen: how long an exit waits for the reader to take what is left."""


class EventOutput:
    def __init__(self, on_closed_pipe: Callable[[], None]) -> None:
        self._on_closed_pipe = on_closed_pipe
        self._lines: deque[bytes] = deque()
        self._held_bytes = 0
        self._dropped = 0
        self._is_writing = False
        self._changed = threading.Condition()
        threading.Thread(target=self._write_for_ever, daemon=True).start()

    def say(self, event: Event) -> None:
        line = _line_of(event)
        with self._changed:
            self._lines.append(line)
            self._held_bytes += len(line)
            while self._held_bytes > MOST_HELD_BYTES:
                self._held_bytes -= len(self._lines.popleft())
                self._dropped += 1
            self._changed.notify_all()

    def _next_line(self) -> bytes:
        with self._changed:
            self._is_writing = False
            self._changed.notify_all()
            self._changed.wait_for(lambda: self._lines)
            self._is_writing = True
            if self._dropped:
                dropped, self._dropped = self._dropped, 0
                return _line_of(Event("problem", None, f"{dropped:,} events were dropped, since nobody read them"))
            self._held_bytes -= len(self._lines[0])
            return self._lines.popleft()

    def _write_for_ever(self) -> None:
        # Not through `sys.stdout`: a thread that is stuck in it holds a lock that Python needs in order to exit.
        while True:
            line = self._next_line()
            try:
                while line:
                    line = line[os.write(sys.stdout.fileno(), line) :]
            except BrokenPipeError:
                self._on_closed_pipe()
            except OSError as error:
                # A full disk must not end the watch: the actions may still save the night.
                with suppress(OSError):
                    os.write(sys.stderr.fileno(), f"aitkenwatch: cannot write an event: {error.strerror}\n".encode())

    def close(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not (self._lines or self._is_writing), PARTING_SECONDS)


def _line_of(event: Event) -> bytes:
    return event.json().encode() + b"\n"

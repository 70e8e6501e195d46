"""`--debug`: the package's log on standard error, kept off the screen while the UI is drawn."""

import io
import logging
import os
import platform
import sys
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TextIO

from aitkenwatch import __version__
from aitkenwatch.alerts.urls import without_urls
from aitkenwatch.views.words import plain

MOST_HELD_RECORDS = 1000
"""The UI may be up for weeks, so only the latest records are held. Chosen to fit a terminal's scrollback."""
_STDOUT = 1
_STDERR = 2


class _SafeFormatter(logging.Formatter):
    """Messages and tracebacks quote logs, which may hold escape codes and secret URLs."""

    def format(self, record: logging.LogRecord) -> str:
        lines = without_urls(super().format(record)).split("\n")
        return "\n".join(map(plain, lines))


class _HeldRecords(io.StringIO):
    def __init__(self) -> None:
        super().__init__()
        self.records: deque[str] = deque(maxlen=MOST_HELD_RECORDS)

    def write(self, record: str) -> int:
        self.records.append(record)
        return len(record)


_handler: "logging.StreamHandler[TextIO]" = logging.StreamHandler()
_handler.setFormatter(_SafeFormatter("%(asctime)s %(name)s: %(message)s"))


@contextmanager
def debug_logging() -> Iterator[None]:
    """Only our own logger is turned on: those of Apprise and its HTTP library quote the notification URL."""
    logger = logging.getLogger("aitkenwatch")
    level = logger.level
    _handler.stream = sys.stderr
    logger.addHandler(_handler)
    logger.setLevel(logging.DEBUG)
    logger.debug("version %s on Python %s", __version__, platform.python_version())
    try:
        yield
    finally:
        logger.removeHandler(_handler)
        logger.setLevel(level)


@contextmanager
def _logging_to(stream: TextIO) -> Iterator[None]:
    _handler.setStream(stream)
    try:
        yield
    finally:
        _handler.setStream(sys.stderr)


@contextmanager
def stderr_lent_to_screen() -> Iterator[None]:
    """Textual draws on standard error. The log waits if that is the terminal, and else goes on to where it led."""
    if os.isatty(_STDERR):
        held = _HeldRecords()
        try:
            with _logging_to(held):
                yield
        finally:
            # The terminal may be gone by now.
            with suppress(OSError):
                sys.stderr.writelines(held.records)
        return
    with open(os.dup(_STDERR), "w", errors="backslashreplace") as redirected:
        os.dup2(_STDOUT, _STDERR)
        try:
            with _logging_to(redirected):
                yield
        finally:
            os.dup2(redirected.fileno(), _STDERR)

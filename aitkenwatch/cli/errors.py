"""How a command ends: its exit codes, and the one kind of error that a user is shown."""

import signal
from enum import IntEnum

SIGNAL_BASE = 128
"""A shell reports death by a signal as this plus the signal's number."""


class ExitCode(IntEnum):
    DONE = 0
    PROBLEM = 1
    USAGE = 2
    SHOULD_STOP = 3
    RUN_ENDED = 4
    TIMED_OUT = 5
    INTERRUPTED = SIGNAL_BASE + signal.SIGINT


class CommandError(Exception):
    """A message on standard error, and `ExitCode.PROBLEM`."""

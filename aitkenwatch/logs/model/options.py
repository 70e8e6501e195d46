"""What a user can say about how logs are read, and the limits on what is read."""

import re
from dataclasses import dataclass

MAX_LINE_BYTES = 16 << 20
MAX_RECORD_BYTES = 64 << 20
"""For a record that has to be decoded. Images and graphs are passed over at any size."""
MAX_JSON_BYTES = 512 << 20
MAX_SERIES = 50_000
"""In one file."""
MAX_NAME_CHARACTERS = 1000
"""A longer name of a series is cut."""
MAX_STEP = 2.0**63
"""A larger number is no step, time or plan."""


class LogError(Exception):
    """A path or a file cannot be read; the message says why."""


@dataclass(frozen=True)
class ReadOptions:
    metric: str | None = None
    """Makes a file count as a log if it has this series, whether or not it has a loss."""
    step: str | None = None
    pattern: re.Pattern[str] | None = None
    exclude: tuple[str, ...] = ()
    depth: int = 40
    """How many levels of folders are searched below each path."""

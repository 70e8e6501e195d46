"""What a user can say about how logs are read."""

import re
from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    metric: str | None = None
    """Makes a file count as a log if it has this series, whether or not it has a loss."""
    step: str | None = None
    """The column to use as the axis."""
    pattern: re.Pattern[str] | None = None
    """Describes the lines of console output, in place of the built-in reading."""
    exclude: tuple[str, ...] = ()
    depth: int = 40
    """How many levels of folders are searched below each path."""

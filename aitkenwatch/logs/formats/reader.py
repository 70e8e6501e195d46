"""The interface behind which every format sits."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from aitkenwatch.logs.model.log import Log
from aitkenwatch.logs.model.options import ReadOptions
from aitkenwatch.logs.model.problems import Problem

BATCH_BYTES = 1 << 20
"""Tuned: large enough that numpy's overhead is small, and small enough to stay in the processor's cache."""
EVENT_BATCH_BYTES = 2 << 20
"""Tuned: the same for event files, which take more bytes to a point and more calls of numpy to a batch."""


class Reader(ABC):
    """Turns one file into logs, a stretch of bytes at a time. It is replaced when the file is rewritten."""

    appends = True
    """False for a file that changes in place: its reader is kept and is called again from offset 0."""
    companion_suffix = ""
    """Another file beside this one whose changes also count."""

    def __init__(self, path: str, options: ReadOptions) -> None:
        self.path = path
        self.options = options
        self.log = Log()
        self.damage: list[int] = []
        """Offsets of bytes that could not be read. If they are later repaired, the file is read afresh."""
        self.declined: Problem | None = None
        """Why the file is not a training log. Nothing more is read from it."""

    @property
    def logs(self) -> list[Log]:
        """One for each run in the file."""
        return [self.log]

    @abstractmethod
    def read(self, descriptor: int, offset: int, end: int) -> int:
        """Take about a batch of whole records from `offset` on, and return the offset after them.

        Returning `offset` itself means that the rest is not yet whole. Raise LogError to give the file up.
        """

    def why_empty(self) -> Problem | None:
        """What a user could do about a file that has given no series."""
        return self.declined

    def read_unfinished(self, descriptor: int, offset: int, end: int) -> None:
        """Count, until the next `read`, what is left in a file that has stopped growing."""
        return

    @classmethod
    def read_together(cls, readers: Sequence["Reader"], contents: Sequence[bytes]) -> bool:
        """Take several small, whole files at once. False if they have to be read one by one."""
        return False

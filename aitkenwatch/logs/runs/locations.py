"""A log as a part of a run, and the place by which logs of one format are gathered."""

import os
from dataclasses import dataclass
from typing import NamedTuple

from aitkenwatch.logs.files.log_file import LogFile
from aitkenwatch.logs.formats import Format
from aitkenwatch.logs.model.log import Log
from aitkenwatch.logs.model.names import Role, is_generic


@dataclass(eq=False, slots=True)
class RunLog:
    """A log as a part of a run. Treat it as read-only."""

    file: LogFile
    log: Log
    stream: str = ""
    """The sub-folder or file name that tells it apart within the run, such as `validation`."""
    role: Role | None = None
    """The role that the stream's name gives."""
    part: str = ""
    """Tells apart the files of a stream that hold different series."""
    launch: int = 0
    """Orders the files of a job that was resumed or rotated. Those with the same number may be ranks."""
    folder: str = ""
    """Its launch's own folder, where that is not the one in which the run began."""

    @property
    def modified(self) -> float:
        return self.log.written or self.file.modified


class Location(NamedTuple):
    """Logs with the same location are one run in one format."""

    folder: str
    stem: str
    """The file's name, less any role or rank. Empty where the folder itself is the run."""
    format: Format

    @property
    def is_generic(self) -> bool:
        """Whether the log is named for what it is, like `results.csv`, and not for its run."""
        return is_generic(os.path.splitext(self.stem)[0])


Layout = dict[Location, list[RunLog]]

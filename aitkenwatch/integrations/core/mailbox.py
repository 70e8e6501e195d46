"""Where a job looks for a stop request, and leaves its record."""

import os
import time
from collections.abc import Iterable
from contextlib import suppress

from aitkenwatch.integrations.core.guard import guarded, say
from aitkenwatch.stop_files import Record, Request, read_request, write_record

PATH_VARIABLE = "AITKENWATCH_STOP_PATH"
"""One more path to look at, by which a batch script reaches a job whatever its folders are."""
STARTED_VARIABLE = "AITKENWATCH_JOB_STARTED"
"""In seconds since the epoch. A job may start long before its process does, as when `srun` has to wait."""
_START_TIME_FIELD = 19
"""`starttime` in /proc/PID/stat, among the fields after the command's name."""
_IMPORTED = time.time()


def _process_start() -> float:
    """Loading a framework and its data can take minutes, and a request made meanwhile is meant."""
    try:
        with open("/proc/self/stat") as file:
            ticks = int(file.read().rpartition(")")[2].split()[_START_TIME_FIELD])
    except OSError:
        return _IMPORTED
    age = time.clock_gettime(time.CLOCK_BOOTTIME) - ticks / os.sysconf("SC_CLK_TCK")
    return time.time() - age


class _JobStart:
    """A process that trains again, as a notebook does, starts another job."""

    is_first = True

    @classmethod
    def take(cls) -> float:
        was_first, cls.is_first = cls.is_first, False
        with suppress(KeyError, ValueError):
            return float(os.environ[STARTED_VARIABLE])
        return _process_start() if was_first else time.time()


def _modified(path: str) -> float | None:
    try:
        return os.stat(path).st_mtime
    except OSError:
        return None


class Mailbox:
    def __init__(self, folders: Iterable[str], name: str) -> None:
        paths = [os.path.join(folder, name) for folder in folders]
        if named := os.environ.get(PATH_VARIABLE):
            paths.append(os.path.abspath(named))
        self.paths = list(dict.fromkeys(paths))
        self._left_over: dict[str, float] = {}
        """When each old request was written. It is kept in case the file cannot be removed."""
        self._clear_those_before(_JobStart.take())

    @property
    def folders(self) -> list[str]:
        return list(dict.fromkeys(map(os.path.dirname, self.paths)))

    def _clear_those_before(self, started: float) -> None:
        """Later requests are not held against the clock, which may differ from a file server's."""
        for path in self.paths:
            modified = _modified(path)
            if modified is not None and modified < started and os.path.isfile(path):
                self._left_over[path] = modified
                say(f"Ignoring {path}, which is from before this job started.")
                with suppress(OSError):
                    os.unlink(path)

    def request(self) -> Request | None:
        for path in self.paths:
            request = read_request(path)
            if request is not None and _modified(path) != self._left_over.get(path):
                return request
        return None

    def answer(self, record: Record) -> None:
        """A watcher must never find both the request and the record missing."""
        recorded = [folder for folder in self.folders if self._write(folder, record)]
        for path in self.paths:
            if os.path.dirname(path) in recorded:
                with suppress(OSError):
                    os.unlink(path)

    @guarded
    def _write(self, folder: str, record: Record) -> bool:
        os.makedirs(folder, exist_ok=True)
        write_record(folder, record)
        return True

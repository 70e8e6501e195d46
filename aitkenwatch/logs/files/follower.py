"""Follows all the log files under some paths, and shares the time for reading among them."""

import logging
import os
import time
from dataclasses import dataclass, field

from aitkenwatch.logs.files.crowds import Crowd, shape_of
from aitkenwatch.logs.files.discovery import Finder, Found
from aitkenwatch.logs.files.log_file import LogFile
from aitkenwatch.logs.files.repeated_logs import NewestCheckpoints
from aitkenwatch.logs.formats import TENSORBOARD
from aitkenwatch.logs.formats.reader import EVENT_BATCH_BYTES
from aitkenwatch.logs.model.options import ReadOptions
from aitkenwatch.logs.model.problems import Problem, ProblemKind, reading_failed

logger = logging.getLogger(__name__)

LIVE_SECONDS = 600.0
"""Tuned: a file written this recently is reopened at each poll, which NFS needs in order to show new bytes."""
_OPENING_COST_BYTES = 1000
"""Tuned: what a file counts for in a batch beyond its size, so that a batch of empty files also ends."""


@dataclass
class Updates:
    """What has happened to the files since they were last asked."""

    changed: set[str] = field(default_factory=set)
    removed: set[str] = field(default_factory=set)
    config_folders: set[str] = field(default_factory=set)
    """The folders in which a config has come or gone."""
    checkpoint_folders: set[str] = field(default_factory=set)
    """The folders in which a checkpoint has."""

    def __bool__(self) -> bool:
        return bool(self.changed or self.removed or self.config_folders or self.checkpoint_folders)


class Follower:
    """Call `check` to look for changes, then `advance` while it is `busy`."""

    def __init__(self, roots: list[str], options: ReadOptions, once: bool) -> None:
        self.finder = Finder(roots, options)
        self.files: dict[str, LogFile] = {}
        self.due: dict[str, LogFile] = {}
        """The files with bytes to read, in the order of their turns."""
        self._options = options
        self._once = once
        self._checkpoints = NewestCheckpoints()
        self._crowd = Crowd()
        self._updates = Updates()
        self._unopened: dict[str, Problem] = {}
        """The files for which no reader could be made."""

    @property
    def busy(self) -> bool:
        return self.is_finding or bool(self.due or self._updates)

    @property
    def is_finding(self) -> bool:
        return self.finder.busy or self.finder.has_new_files or self._checkpoints.busy or bool(self._crowd.waiting)

    def problems(self) -> dict[str, Problem]:
        """By path, the folders that cannot be listed and the files that cannot be read."""
        unread = {path: file.problem for path, file in self.files.items() if file.problem}
        passed_over = dict.fromkeys(self.finder.passed_over, Problem(ProblemKind.DATA_SET))
        return passed_over | self.finder.problems | self._unopened | unread

    def check(self, hints: set[str] | None = None) -> None:
        """Look at the given files and folders, or at all of them."""
        if hints is None:
            self.finder.check()
            now = time.time()
            for file in list(self.files.values()):
                self._check(file, reopen=now - file.modified < LIVE_SECONDS)
            self._checkpoints.check()
            return
        self._crowd.reconsider(hints)
        folders_of_new_files = {os.path.dirname(path) for path in hints if not self._knows(path)}
        self.finder.check(hints | folders_of_new_files)
        for path in hints:
            if path in self.files:
                self._check(self.files[path], reopen=False)

    def advance(self, seconds: float) -> Updates:
        """Find and read for about this long. Reading gets at least half of it."""
        start = time.monotonic()
        self.finder.scan(deadline=start + seconds / 2)
        self._adopt_changes()
        deadline = max(start + seconds, time.monotonic() + seconds / 2)
        if self._crowd.waiting:
            self._check_live_logs()
        self._read_due(deadline)
        self._read_crowd(deadline)
        updates, self._updates = self._updates, Updates()
        return updates

    def _knows(self, path: str) -> bool:
        return path in self.files or path in self._crowd.waiting or path in self._crowd.passed_over

    def _check_live_logs(self) -> None:
        """Nobody calls `check` while a crowd is being sifted, and a stop must not wait for that."""
        live_since = time.time() - LIVE_SECONDS
        for file in [it for it in self.files.values() if it.modified > live_since and it.reader.log.series]:
            self._check(file, reopen=False)

    def _read_crowd(self, deadline: float) -> None:
        while self._crowd.waiting and not self.due:
            path, found = self._crowd.take()
            shape = shape_of(path)
            if self._crowd.is_data(shape):
                self._crowd.passed_over[path] = found
            else:
                self._add(path, found)
                self._read_due(deadline)
                if path in self.files:
                    self._crowd.learn(shape, self.files[path], self._options.metric)
            if time.monotonic() > deadline:
                return

    def _check(self, file: LogFile, reopen: bool) -> None:
        version = file.version
        try:
            if file.check(reopen):
                self.due[file.path] = file
        except FileNotFoundError:
            if file.root_is_present:
                self._drop(file.path)
        if file.version != version:
            self._updates.changed.add(file.path)

    def _drop(self, path: str) -> None:
        self.due.pop(path, None)
        self._unopened.pop(path, None)
        self._crowd.forget(path)
        if self.files.pop(path, None) is not None:
            logger.debug("%s: no longer followed", path)
            self._updates.removed.add(path)

    def _add(self, path: str, found: Found) -> None:
        logger.debug("%s: found, as %s", path, found.format.name)
        try:
            file = LogFile(path, format=found.format, root=found.root, options=self._options)
        except Exception as error:
            logger.debug("%s: no reader could be made", path, exc_info=True)
            self._unopened[path] = reading_failed(error)
            return
        self._unopened.pop(path, None)
        self.files[path] = file
        self._check(file, reopen=False)

    def _adopt_changes(self) -> None:
        changes = self._checkpoints.newest_only(self.finder.take_changes())
        self._updates.config_folders |= changes.config_folders
        self._updates.checkpoint_folders |= changes.checkpoint_folders
        for path in changes.removed:
            self._drop(path)
        new = self._crowd.sift({path: found for path, found in changes.added.items() if not self._knows(path)})
        for path in new:
            self._add(path, changes.added[path])
        if new:
            newest_first = sorted(self.due.values(), key=lambda file: -file.modified)
            self.due = {file.path: file for file in newest_first}

    def _small_event_files(self) -> list[LogFile]:
        """Those at the front of the queue that fit in one batch, which is much quicker than a batch for each."""
        batch = []
        room = EVENT_BATCH_BYTES
        for file in self.due.values():
            if not file.unread or file.format is not TENSORBOARD or file.size > room:
                break
            batch.append(file)
            room -= file.size + _OPENING_COST_BYTES
        return batch

    def _read_next(self, deadline: float) -> list[LogFile]:
        """Give the front of the queue its turn, and return the files that had it."""
        batch = self._small_event_files() or [next(iter(self.due.values()))]
        if len(batch) > 1 and LogFile.read_together(batch, self._once):
            return batch
        for file in batch:
            file.read(deadline, self._once)
        return batch

    def _read_due(self, deadline: float) -> None:
        while self.due:
            for file in self._read_next(deadline):
                # A file that is still behind goes to the back, so that one huge log cannot starve the rest.
                del self.due[file.path]
                if file.behind:
                    self.due[file.path] = file
                self._updates.changed.add(file.path)
            if time.monotonic() > deadline:
                return

"""Finds the log files under the given paths, and notices when they come and go."""

import logging
import os
import stat
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

from aitkenwatch.logs.files.clutter import (
    NO_ENTRIES,
    Entries,
    is_config,
    sort_entries,
)
from aitkenwatch.logs.files.folders import Folder, Siblings, stamp_of
from aitkenwatch.logs.formats import TEXT, Format, format_of
from aitkenwatch.logs.formats.file_names import live_name
from aitkenwatch.logs.model.options import ReadOptions
from aitkenwatch.logs.model.problems import Problem, ProblemKind, reading_failed

logger = logging.getLogger(__name__)

_CLOCK_TICK_NANOSECONDS = 2_000_000_000
"""Derived: the coarsest file systems keep times to two seconds."""


class Found(NamedTuple):
    format: Format
    root: str
    """The path that the user gave, under which the file was found."""


@dataclass
class Changes:
    """No path is both added and removed. One that is added may have been known already."""

    added: dict[str, Found] = field(default_factory=dict)
    removed: set[str] = field(default_factory=set)
    config_folders: set[str] = field(default_factory=set)
    """The folders in which a config has come or gone."""
    checkpoint_folders: set[str] = field(default_factory=set)
    """The folders in which a checkpoint has."""


def _rotations_of(path: str) -> Iterator[str]:
    """The older parts of a log that was named by itself, as far as their numbers go."""
    for age in count(1):
        found = [name for name in (f"{path}.{age}", f"{path}.{age}.gz") if os.path.isfile(name)]
        if not found or live_name(os.path.basename(found[0])) != os.path.basename(path):
            return
        yield from found


class Finder:
    """Call `scan` while it is `busy`, and `take_changes` for what it has found."""

    def __init__(self, paths: list[str], options: ReadOptions) -> None:
        self.problems: dict[str, Problem] = {}
        self.passed_over: set[str] = set()
        """The folders of data sets that were too large to search in full."""
        self._options = options
        self._folders: dict[str, Folder] = {}
        self._changes = Changes()
        self._untidy_roots: set[str] = set()
        self._queue: deque[Folder] = deque()
        self._link_queue: deque[Folder] = deque()
        """Links wait for real folders, so that a run is known by its own name and not by `latest`."""
        self._put_off: list[Folder] = []
        self._data_queue: deque[Folder] = deque()
        """Folders among a data set's wait for all others, and then take their turns, the newest first."""
        self._by_identity: dict[tuple[int, int], Folder] = {}
        self._other_roots = list(paths)
        """The roots that are files, or are not there yet."""
        self.check()

    @property
    def busy(self) -> bool:
        return bool(self._queue or self._link_queue or self._put_off or self._data_queue)

    @property
    def has_new_files(self) -> bool:
        return bool(self._changes.added)

    @property
    def folder_count(self) -> int:
        return len(self._folders)

    def take_changes(self) -> Changes:
        changes, self._changes = self._changes, Changes()
        return changes

    def is_tidy(self, root: str) -> bool:
        """Whether a root is a folder that was searched in full, and so hides no data set or environment."""
        return root in self._folders and root not in self._untidy_roots

    def configs_in(self, folder: str) -> list[str]:
        if folder in self._folders:
            return self._folders[folder].entries.configs
        try:
            return sorted(filter(is_config, os.listdir(folder)))
        except OSError:
            return []

    def may_hide_a_folder(self, folder: str) -> bool:
        """Whether a folder may have a hidden one in it. When one comes or goes, that counts as a change of config."""
        return folder not in self._folders or self._folders[folder].entries.has_hidden_folder

    def watches(self, folder: str) -> bool:
        return folder in self._folders

    def checkpoints_in(self, folder: str) -> list[str]:
        if folder in self._folders:
            return self._folders[folder].entries.checkpoints
        try:
            with os.scandir(folder) as listing:
                return sort_entries(list(listing), folder=folder, root=folder, exclude=(), known={}).checkpoints
        except OSError:
            return []

    def check(self, paths: set[str] | None = None) -> None:
        """Queue the folders, of those given or of all, whose entries may have changed."""
        for root in self._other_roots:
            self._check_root(root)
        self._other_roots = [root for root in self._other_roots if root not in self._folders]
        for path in self._folders if paths is None else paths:
            folder = self._folders.get(path)
            if folder is not None and folder.may_have_changed:
                self._enqueue(folder)

    def scan(self, deadline: float) -> None:
        """List queued folders, at least one, until the deadline on the monotonic clock."""
        while self.busy:
            if self._queue or self._link_queue:
                folder = (self._queue or self._link_queue).popleft()
                if folder.is_in_data_set:
                    self._put_off.append(folder)
                else:
                    self._visit(folder)
            else:
                self._visit_data_set()
            if time.monotonic() > deadline:
                return

    def _enqueue(self, folder: Folder) -> None:
        if not folder.queued:
            folder.queued = True
            queue = self._link_queue if folder.linked else self._queue
            queue.append(folder)

    def _check_root(self, path: str) -> None:
        try:
            mode = os.stat(path).st_mode
        except FileNotFoundError:
            self.problems[path] = Problem(ProblemKind.MISSING)
            return
        except OSError as error:
            self.problems[path] = Problem.of(ProblemKind.INACCESSIBLE, reason=str(error.strerror))
            return
        self.problems.pop(path, None)
        if stat.S_ISDIR(mode):
            self._enqueue(self._folders.setdefault(path, Folder(path=path, root=path)))
        elif stat.S_ISREG(mode):
            found = Found(format=format_of(*os.path.split(path)) or TEXT, root=path)
            self._changes.added.update(dict.fromkeys((path, *_rotations_of(path)), found))
        else:
            self.problems[path] = Problem(ProblemKind.NOT_A_FILE)

    def _visit_data_set(self) -> None:
        self._data_queue.extend(sorted(self._put_off, key=Folder.modified, reverse=True))
        self._put_off = []
        folder = self._data_queue.popleft()
        self._untidy_roots.add(folder.root)
        # One that has been written to since the search was given up may be a new run.
        if folder.siblings is None or folder.modified() >= folder.siblings.given_up_at:
            self._visit(folder)
        elif not folder.removed:
            logger.debug("%s: passed over as part of a data set", folder.path)
            self._folders.pop(folder.path, None)
            self.passed_over.add(folder.siblings.parent)

    def _visit(self, folder: Folder) -> None:
        folder.queued = False
        if folder.removed:
            return
        try:
            self._list(folder)
        except OSError as error:
            # A root that has gone may be a mount that will return, so what was read from it is kept.
            if folder.siblings is None or not isinstance(error, FileNotFoundError | NotADirectoryError):
                self.problems[folder.path] = Problem.of(ProblemKind.UNLISTABLE, reason=str(error.strerror))
            elif os.path.exists(folder.root):
                self._empty(folder)
        except Exception as error:
            logger.debug("%s: listing failed", folder.path, exc_info=True)
            self.problems[folder.path] = reading_failed(error)

    def _list(self, folder: Folder) -> None:
        folder.stamp = None
        status = os.stat(folder.path)
        identity = status.st_dev, status.st_ino
        if self._gives_way(folder, identity):
            self._empty(folder)
            return
        with os.scandir(folder.path) as listing:
            listed = list(listing)
        self.problems.pop(folder.path, None)
        self._forget_identity(folder)
        folder.identity = identity
        self._by_identity[identity] = folder

        exclude, known = self._options.exclude, folder.entries.logs
        entries = sort_entries(listed, folder=folder.path, root=folder.root, exclude=exclude, known=known)
        folder.note_if_barren(entries, listed)
        # Neither an entry made within this tick of the clock, nor a link's target appearing, changes the stamp.
        is_recent = abs(time.time_ns() - status.st_mtime_ns) <= _CLOCK_TICK_NANOSECONDS
        if not is_recent and not entries.has_broken_link:
            folder.stamp = stamp_of(status)
        if folder.path.count("/", len(folder.root)) >= self._options.depth:
            entries.folders = {}
        has_more = len(entries.logs) < len(listed)
        if has_more and len(entries.folders) < sum(entry.is_dir(follow_symlinks=False) for entry in listed):
            self._untidy_roots.add(folder.root)
        self._update(folder, entries)

    def _gives_way(self, folder: Folder, identity: tuple[int, int]) -> bool:
        """Whether this folder is already known by another path. A real path takes over from one through a link."""
        known = self._by_identity.get(identity, folder)
        if known is folder or not os.path.exists(known.path) or not os.path.samefile(known.path, folder.path):
            return False
        if folder.linked or not known.linked:
            return True
        self._empty(known)
        known.stamp = None
        return False

    def _forget_identity(self, folder: Folder) -> None:
        if folder.identity is not None and self._by_identity.get(folder.identity) is folder:
            del self._by_identity[folder.identity]

    def _empty(self, folder: Folder) -> None:
        self._update(folder, NO_ENTRIES)
        self._forget_identity(folder)

    def _update(self, folder: Folder, entries: Entries) -> None:
        prefix = folder.path.removesuffix("/") + "/"
        changes = self._changes
        before, folder.entries = folder.entries, entries
        for name in before.logs:
            if name not in entries.logs:
                changes.added.pop(prefix + name, None)
                changes.removed.add(prefix + name)
        for name, file_format in entries.logs.items():
            path = prefix + name
            changes.added[path] = Found(file_format, folder.root)
            changes.removed.discard(path)
        if entries.configs != before.configs or entries.has_hidden_folder != before.has_hidden_folder:
            changes.config_folders.add(folder.path)
        if entries.checkpoints != before.checkpoints:
            changes.checkpoint_folders.add(folder.path)
        if folder.children or entries.folders:
            self._update_children(folder, prefix)

    def _update_children(self, folder: Folder, prefix: str) -> None:
        entries = folder.entries
        siblings = folder.of_children = folder.of_children or Siblings(folder.path)
        for name in folder.children.keys() - entries.folders.keys():
            gone = folder.children.pop(name)
            self._empty(gone)
            gone.removed = True
            self._folders.pop(gone.path, None)
            self.problems.pop(gone.path, None)
            self.passed_over.discard(gone.path)
        for name in sorted(entries.folders.keys() - folder.children.keys()):
            path = prefix + name
            if path not in self._folders:
                linked = folder.linked or entries.folders[name]
                child = Folder(path, folder.root, siblings, linked)
                folder.children[name] = self._folders[path] = child
                self._enqueue(child)


def find_logs(path: str, options: ReadOptions, most_folders: int) -> dict[str, Format]:
    """The log files at or under a path, unread. There are none if that takes more than so many folders."""
    finder = Finder([path], options)
    while finder.busy:
        if finder.folder_count > most_folders:
            return {}
        finder.scan(deadline=0.0)
    return {file: found.format for file, found in finder.take_changes().added.items()}

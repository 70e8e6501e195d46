"""A log inside a checkpoint repeats the whole history, so only those of the newest checkpoints are read."""

import os
from collections import defaultdict
from dataclasses import replace

from aitkenwatch.logs import frameworks
from aitkenwatch.logs.files.discovery import Changes, Found
from aitkenwatch.logs.files.stamps import stamps_of
from aitkenwatch.logs.formats import Holds

_KEPT = 2
"""The newest may be half written."""


def checkpoint_number(path: str) -> int | None:
    """The number of the checkpoint that a file is in."""
    return frameworks.checkpoint_number(os.path.basename(os.path.dirname(path)))


def _run_folder(path: str) -> str:
    return os.path.dirname(os.path.dirname(path))


class NewestCheckpoints:
    def __init__(self) -> None:
        self._files: defaultdict[str, dict[str, Found]] = defaultdict(dict)
        """For each run's folder, the logs in all of its checkpoints."""
        self._chosen: dict[str, set[str]] = {}
        self._due: set[str] = set()
        """The folders in which to choose again."""

    @property
    def busy(self) -> bool:
        return bool(self._due)

    def check(self) -> None:
        """A rerun into the same folder overwrites old checkpoints in place, which changes no folder."""
        for folder, chosen in self._chosen.items():
            if len(self._files[folder]) > len(chosen) and self._newest(folder) != chosen:
                self._due.add(folder)

    def newest_only(self, changes: Changes) -> Changes:
        """The same changes, except that the newest checkpoints' logs are added and the older ones' are removed."""
        added, removed = {}, set(changes.removed)
        for path in changes.removed:
            folder = _run_folder(path)
            if path in self._files.get(folder, ()):
                del self._files[folder][path]
                self._due.add(folder)
        for path, found in changes.added.items():
            if found.format.holds is Holds.HISTORY and checkpoint_number(path) is not None:
                self._files[_run_folder(path)][path] = found
                self._due.add(_run_folder(path))
            else:
                added[path] = found
        for folder in self._due:
            files = self._files[folder]
            chosen = self._chosen[folder] = self._newest(folder)
            added.update({path: files[path] for path in chosen})
            removed.update(files.keys() - chosen)
        self._due = set()
        return replace(changes, added=added, removed=removed)

    def _newest(self, folder: str) -> set[str]:
        """By time and by number, since a copy loses the times and a rerun leaves higher numbers behind."""
        stamps = sorted(stamps_of(self._files[folder]), key=lambda stamp: (stamp.nanoseconds, stamp.path))
        by_time = [stamp.path for stamp in stamps]
        by_number = sorted(by_time, key=lambda path: checkpoint_number(path) or 0)
        return {*by_time[-_KEPT:], *by_number[-_KEPT:]}

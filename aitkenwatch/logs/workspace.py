"""All the runs under some paths, brought up to date a slice of time at a time."""

import gc
import math
import os
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from aitkenwatch.logs import formats
from aitkenwatch.logs.config.configs import config_paths, read_configs, stamp_of
from aitkenwatch.logs.files.checkpoints import Checkpoints
from aitkenwatch.logs.files.discovery import Finder, require_existing
from aitkenwatch.logs.files.tail import Tail
from aitkenwatch.logs.formats.reader import BATCH_BYTES
from aitkenwatch.logs.model.options import ReadOptions
from aitkenwatch.logs.model.run import Run
from aitkenwatch.logs.model.track import Facts
from aitkenwatch.logs.runs.assembly import Splices, assemble
from aitkenwatch.logs.runs.grouping import Group, group_logs, is_log

PathLike = str | os.PathLike[str]
LIVE_SECONDS = 600.0
"""A file written this recently is reopened at each poll, which NFS needs in order to show new bytes."""
_TELLING_POINTS = 12
"""Grouping looks at no more of a series than this."""
_NO_VALUES = "has no values yet"


class Problem(NamedTuple):
    path: str
    message: str

    @property
    def is_fault(self) -> bool:
        """Every job's log is empty at first: that explains an empty screen, but is no news."""
        return self.message != _NO_VALUES

    def __str__(self) -> str:
        return f"{self.path}: {self.message}"


@dataclass(eq=False)
class _Entry:
    group: Group
    splices: Splices = field(default_factory=dict)
    config: Facts = field(default_factory=Facts)
    config_paths: list[str] = field(default_factory=list)
    config_stamp: tuple[object, ...] = ()


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Reading makes many objects and no cycles; collecting meanwhile takes a third of the time and frees nothing."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _keep_scratch_memory() -> None:
    """glibc keeps freed memory up to twice the largest block yet freed. Less, and each batch faults its own in anew."""
    np.empty(8 * BATCH_BYTES, np.uint8)


def _outline(tail: Tail) -> tuple[object, ...]:
    """All that grouping looks at: while this is unchanged, the file stays in its run."""
    return tuple(
        (log, log.label, len(log.tracks), sum(min(track.count, _TELLING_POINTS) for track in log.tracks.values()))
        for log in tail.reader.logs
    )


class Workspace:
    """Call `check` to look for changes, then `advance` until `busy` is false."""

    def __init__(self, paths: Iterable[PathLike], options: ReadOptions, once: bool = False) -> None:
        _keep_scratch_memory()
        self._typed = {os.path.abspath(path): os.path.normpath(path) for path in paths}
        self._options, self._once = options, once
        self._finder = Finder(list(self._typed), options)
        self._tails: dict[str, Tail] = {}
        self._due: dict[str, Tail] = {}
        self._outlines: dict[str, tuple[object, ...]] = {}
        self._entries: dict[str, _Entry] = {}
        self._owners: dict[str, list[str]] = {}
        self._stale: set[str] = set()
        self._regroup = False
        self._checkpoints = Checkpoints(self._finder)
        self.runs: dict[str, Run] = {}
        """By absolute path. A run that changes is replaced, never altered."""

    @property
    def busy(self) -> bool:
        return bool(self._finder.busy or self._finder.added or self._due or self._stale or self._regroup)

    @property
    def roots(self) -> list[str]:
        return list(self._typed)

    def is_tidy(self, root: str) -> bool:
        """Whether a root is a folder that was searched in full, and so hides no data set or environment."""
        return root in self._finder.folders and root not in self._finder.pruned

    @property
    def file_counts(self) -> tuple[int, int]:
        """Files read to their end, and files found."""
        return len(self._tails) - len(self._due), len(self._tails)

    def files_of(self, key: str) -> list[str]:
        entry = self._entries.get(key)
        return [source.tail.path for sources in entry.group.copies for source in sources] if entry else []

    def shown(self, path: str) -> str:
        """A path as it would be typed."""
        for root, typed in self._typed.items():
            if path == root or path.startswith(os.path.join(root, "")):
                return os.path.normpath(f"{typed}/{path[len(root) :]}")
        return path

    def problems(self) -> list[Problem]:
        """Files and folders that cannot be read and, where there is no run at all, what was passed over."""
        found = list(self._finder.problems.items())
        for path, tail in self._tails.items():
            if tail.problem:
                found.append((path, tail.problem))
            elif path not in self._owners and not tail.behind:
                if tail.reader.damage and not tail.format.one_run_per_file:
                    found.append((path, "is damaged, and no record in it can be read"))
                elif not self.runs or path == tail.root:
                    found.append((path, self._why_no_run(tail)))
        return [Problem(self.shown(path), message) for path, message in sorted(found)]

    @staticmethod
    def _why_no_run(tail: Tail) -> str:
        if names := sorted({name for name, _ in tail.reader.log.tracks}):
            return f"has no loss among its series ({', '.join(names[:8])}); name one with --metric"
        return tail.reader.why_empty() or _NO_VALUES

    def check(self, hints: set[str] | None = None) -> None:
        """Look at the given files and folders, or at all of them."""
        self._finder.check(hints and hints | {os.path.dirname(path) for path in hints if path not in self._tails})
        now = time.time()
        for tail in list(self._tails.values() if hints is None else filter(None, map(self._tails.get, hints))):
            self._check(tail, hints is None and now - tail.modified < LIVE_SECONDS)
        if hints is None:
            self._checkpoints.check()
            for key, entry in self._entries.items():
                if stamp_of(entry.config_paths) != entry.config_stamp and self._is_present(
                    entry.group.copies[0][0].tail
                ):
                    self._stale.add(key)

    @staticmethod
    def _is_present(tail: Tail) -> bool:
        """Whether a file's root is there. One that has gone may be a mount that will return, so its runs are kept."""
        return os.path.exists(tail.root if tail.root != tail.path else os.path.dirname(tail.path))

    def _check(self, tail: Tail, reopen: bool) -> None:
        version = tail.version
        try:
            if tail.check(reopen):
                self._due[tail.path] = tail
        except FileNotFoundError:
            if self._is_present(tail):
                self._drop(tail.path)
        if tail.version != version:
            self._stale.update(self._owners.get(tail.path, ()))

    def _drop(self, path: str) -> None:
        self._due.pop(path, None)
        self._outlines.pop(path, None)
        self._regroup |= self._tails.pop(path, None) is not None

    def _adopt_files(self) -> None:
        self._checkpoints.thin_out()
        for path in self._finder.removed:
            self._drop(path)
        new = [
            Tail(path, *found, self._options) for path, found in self._finder.added.items() if path not in self._tails
        ]
        for tail in new:
            self._tails[tail.path] = tail
            self._check(tail, False)
        if new:
            self._due = dict(sorted(self._due.items(), key=lambda item: -item[1].modified))
        self._regroup |= bool(self._finder.relisted)
        self._finder.added, self._finder.removed = {}, set()

    def _small_files(self) -> list[Tail]:
        batch, room = [], BATCH_BYTES
        for tail in self._due.values():
            if not (tail.unread and tail.format is formats.TENSORBOARD and tail.size <= room):
                break
            batch.append(tail)
            room -= tail.size + 1000
        return batch

    def _read_due(self, deadline: float) -> None:
        while self._due:
            batch = self._small_files()
            if len(batch) < 2 or not Tail.read_together(batch, self._once):
                batch = batch or [next(iter(self._due.values()))]
                for tail in batch:
                    tail.read(deadline, self._once)
            for tail in batch:
                # A file that is still behind goes to the back, so that one huge log cannot starve the rest.
                del self._due[tail.path]
                if tail.behind:
                    self._due[tail.path] = tail
                outline = _outline(tail)
                self._regroup |= outline != self._outlines.get(tail.path)
                self._outlines[tail.path] = outline
                self._stale.update(self._owners.get(tail.path, ()))
            if time.monotonic() > deadline:
                return

    def _group(self) -> set[str]:
        """Sort the files into runs again, and return the runs that are gone."""
        metric = self._options.metric
        logs = [(tail, log) for tail in self._tails.values() for log in tail.reader.logs if is_log(tail, log, metric)]
        entries: dict[str, _Entry] = {}
        self._owners = {}
        for group in group_logs(sorted(logs, key=lambda pair: pair[0].path)):
            while group.path in entries:
                group.path += "+"
            entry = entries[group.path] = self._entries.get(group.path) or _Entry(group)
            if entry.group is group or not _alike(entry.group, group) or group.folder in self._finder.relisted:
                entry.group, entry.config_paths = group, config_paths(group, self._finder)
                self._stale.add(group.path)
            for sources in group.copies:
                for source in sources:
                    self._owners.setdefault(source.tail.path, []).append(group.path)
        gone = self._entries.keys() - entries.keys()
        self._entries, self._regroup, self._finder.relisted = entries, False, set()
        return gone

    def _name(self, group: Group) -> str:
        root = group.copies[0][0].tail.root
        if len(self._typed) > 1 and len(group.path) >= len(root):
            return self.shown(group.path)
        return group.path[len(root) :].lstrip("/") or os.path.basename(group.path)

    def _build(self, key: str) -> Run:
        entry = self._entries[key]
        if (stamp := stamp_of(entry.config_paths)) != entry.config_stamp:
            entry.config, entry.config_stamp = read_configs(entry.config_paths), stamp
        run = assemble(entry.group, self._name(entry.group), entry.config, entry.splices)
        run.path = self.shown(key)
        for sources in entry.group.copies:
            for source in sources:
                if source.log.unreadable:
                    run.problems += source.log.complaints(os.path.basename(source.tail.path))
        return run

    @_collector_paused()
    def advance(self, seconds: float = math.inf) -> set[str]:
        """Work for about this long, and return the keys of the runs that changed, came or went."""
        start = time.monotonic()
        self._finder.scan(start + seconds / 2)
        self._adopt_files()
        self._read_due(max(start + seconds, time.monotonic() + seconds / 2))
        gone = self._group() if self._regroup else set()
        for key in gone:
            self.runs.pop(key, None)
        changed, self._stale = self._stale & self._entries.keys(), set()
        for key in changed:
            self.runs[key] = self._build(key)
        return changed | gone

    def is_catching_up(self, key: str) -> bool:
        """Whether a run has bytes still to be read, so that its curve is not yet the whole of it."""
        return bool(self._due) and any(path in self._due for path in self.files_of(key))


def _alike(one: Group, other: Group) -> bool:
    def members(group: Group) -> list[tuple[object, ...]]:
        return [(source.log, source.stream) for sources in group.copies for source in sources]

    return one.shares_folder == other.shares_folder and members(one) == members(other)


def load(
    *paths: PathLike,
    metric: str | None = None,
    step: str | None = None,
    pattern: str | None = None,
    exclude: Iterable[str] = (),
) -> list[Run]:
    """Read the runs under the given files and folders once, in order of name. The options are those of `report`."""
    require_existing([os.fspath(path) for path in paths])
    options = ReadOptions(metric, step, re.compile(pattern) if pattern else None, tuple(exclude))
    workspace = Workspace(paths, options, once=True)
    workspace.advance()
    return sorted(workspace.runs.values(), key=lambda run: run.name)

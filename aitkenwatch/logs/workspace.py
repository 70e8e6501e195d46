"""All the runs under some paths, brought up to date a slice of time at a time."""

import gc
import logging
import math
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from operator import attrgetter

import numpy as np

from aitkenwatch.logs import frameworks
from aitkenwatch.logs.files.follower import Follower, Updates
from aitkenwatch.logs.files.log_file import LogFile
from aitkenwatch.logs.formats import TEXT, Holds
from aitkenwatch.logs.formats.reader import BATCH_BYTES
from aitkenwatch.logs.model.names import is_curve
from aitkenwatch.logs.model.options import ReadOptions
from aitkenwatch.logs.model.origin import View
from aitkenwatch.logs.model.problems import LogError, Problem, ProblemKind, reading_failed, short_list, summed_up
from aitkenwatch.logs.model.run import Run
from aitkenwatch.logs.model.sources import Source
from aitkenwatch.logs.params.secrets import NameMasks
from aitkenwatch.logs.runs.builder import RunBuilder
from aitkenwatch.logs.runs.checkpoints import SavedCheckpoints
from aitkenwatch.logs.runs.comparisons import Comparisons
from aitkenwatch.logs.runs.configs import config_paths
from aitkenwatch.logs.runs.grouping import RunFiles, group_files, grouping_inputs
from aitkenwatch.logs.runs.identity import keyed, titled

logger = logging.getLogger(__name__)

PathLike = str | os.PathLike[str]
_SCRATCH_BYTES = 8 * BATCH_BYTES
"""Tuned: about what decoding one batch allocates."""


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
    np.empty(_SCRATCH_BYTES, np.uint8)


def _why_no_run(file: LogFile) -> Problem:
    names = sorted({name for name, _ in file.reader.log.series})
    if file.format is not TEXT and any(map(is_curve, names)):
        return Problem(ProblemKind.NO_STEPS)
    if names and not any(map(is_curve, names)):
        return Problem.of(ProblemKind.NO_LOSS_IN_SERIES, names=short_list(names, more=""))
    return file.reader.why_empty() or Problem(ProblemKind.NO_VALUES)


class Workspace:
    """Call `check` to look for changes, then `advance` until `busy` is false.

    Neither raises over a bad file or run: it is listed in `problems`, and the others go on.
    """

    def __init__(self, paths: Iterable[PathLike], options: ReadOptions, once: bool = False) -> None:
        _keep_scratch_memory()
        self.runs: dict[str, Run] = {}
        """By key, which is the absolute path that the run first went by. A run is replaced, never altered."""
        self._options = options
        self._once = once
        self._as_typed = {os.path.abspath(path): os.path.normpath(path) for path in paths}
        self._view = View(roots=tuple(self._as_typed), has_exclusions=bool(options.exclude))
        self._follower = Follower(self.roots, options, once)
        self._checkpoints = SavedCheckpoints(self._follower.finder)
        self._builders: dict[str, RunBuilder] = {}
        self._keys_of_file: dict[str, list[str]] = {}
        self._grouping_inputs: dict[str, object] = {}
        self._has_searched = False
        """Until everything has been read once, having no run is no reason to list what was passed over."""
        self._comparisons = Comparisons()
        self._resumed: set[str] = set()
        """The files of launches that a later one took up. If one grows, the later was a branch."""
        self._titles: dict[str, tuple[str, str]] = {}
        """By key, for the runs that a tracker has named: the name of the folder, and that title."""
        self._masks = NameMasks()
        self._stale: set[str] = set()
        """The keys of the runs to build again."""
        self._ungrouped: dict[str, Problem] = {}
        """By path, the files that grouping failed on."""
        self._unbuilt: dict[str, Problem] = {}
        """By key, the runs that building failed on."""

    @property
    def busy(self) -> bool:
        return self._follower.busy or bool(self._stale)

    @property
    def roots(self) -> list[str]:
        return list(self._as_typed)

    @property
    def file_counts(self) -> tuple[int, int]:
        """Files read to their end, and files found."""
        found = len(self._follower.files)
        return found - len(self._follower.due), found

    def is_tidy(self, root: str) -> bool:
        """Whether a root is a folder that was searched in full, and so hides no data set or environment."""
        return self._follower.finder.is_tidy(root)

    def files_of(self, key: str) -> list[str]:
        if key not in self._builders:
            return []
        return [run_log.file.path for run_log in self._builders[key].files.logs]

    def sources_of(self, key: str) -> list[Source]:
        """A run's logs and configs, with their paths as they would be typed."""
        return [source._replace(path=self.shown(source.path)) for source in self._builders[key].sources()]

    def is_catching_up(self, key: str) -> bool:
        """Whether a run has bytes still to be read, so that its curve is not yet the whole of it."""
        due = self._follower.due
        return bool(due) and any(path in due for path in self.files_of(key))

    def _root_of(self, path: str) -> str:
        """The given path that a path is at or under, or else the path itself."""
        for root in self._as_typed:
            if path.startswith(root) and (path[len(root) : len(root) + 1] in ("", "/") or root == "/"):
                return root
        return path

    def shown(self, path: str) -> str:
        """A path as it would be typed."""
        root = self._root_of(path)
        return os.path.normpath(f"{self._as_typed.get(root, root)}/{path[len(root) :]}")

    def problems(self) -> list[Problem]:
        """What cannot be read and, where there is no run at all, what was passed over."""
        found = self._follower.problems() | self._ungrouped | self._unbuilt
        for path, file in self._follower.files.items():
            if path in found or path in self._keys_of_file or file.behind:
                continue
            if file.reader.damage and file.format.holds is not Holds.RUN:
                found[path] = Problem(ProblemKind.WHOLLY_DAMAGED)
            elif file.is_root or (self._has_searched and not self.runs):
                found[path] = _why_no_run(file)
        by_root = defaultdict(list)
        for path in sorted(found):
            by_root[self._root_of(path)].append(found[path].at(self.shown(path)))
        return [problem for root, listed in by_root.items() for problem in summed_up(listed, self.shown(root))]

    def check(self, hints: set[str] | None = None) -> None:
        """Look at the given files and folders, or at all of them."""
        self._follower.check(hints)
        if hints is None:
            self._stale.update(key for key, builder in self._builders.items() if builder.has_new_configs())
            self._stale |= self._checkpoints.check_unwatched()

    @_collector_paused()
    def advance(self, seconds: float = math.inf) -> set[str]:
        """Work for about this long, and return the keys of the runs that changed, came or went."""
        updates = self._follower.advance(seconds)
        self._has_searched |= not (self._follower.is_finding or self._follower.due)
        for path in updates.changed & self._keys_of_file.keys():
            self._stale.update(key for key in self._keys_of_file[path] if not self._builders[key].is_current)
        gone = self._regroup(updates.config_folders) if self._affects_grouping(updates) else set()
        self._stale |= self._checkpoints.note_changes(updates.checkpoint_folders)
        for key in gone:
            self.runs.pop(key, None)
            self._unbuilt.pop(key, None)
            self._titles.pop(key, None)
        changed = self._stale & self._builders.keys()
        self._stale = set()
        # In order, so that the same runs get the same masks each time.
        for key in sorted(changed):
            self._build(key)
        return changed | gone | (self._apply_titles() if changed or gone else set())

    def _affects_grouping(self, updates: Updates) -> bool:
        if self._once:
            # No line will be added, so there is no later grouping to spare.
            return bool(updates)
        affects = bool(updates.removed or updates.config_folders or updates.changed & self._resumed)
        for path in updates.removed:
            self._grouping_inputs.pop(path, None)
        for path in updates.changed & self._follower.files.keys():
            inputs = grouping_inputs(self._follower.files[path])
            affects |= inputs != self._grouping_inputs.get(path)
            self._grouping_inputs[path] = inputs
        try:
            return affects or self._comparisons.are_overturned_by(updates.changed)
        except Exception:
            # Grouping meets the same fault, and lays it on a file.
            return True

    def _regroup(self, config_folders: set[str]) -> set[str]:
        """Sort the files into runs again, and return the keys of the runs that are gone."""
        runs, self._ungrouped = group_files(self._follower.files.values(), self._options.metric, self._comparisons)
        grouped = keyed(runs, before={key: builder.files for key, builder in self._builders.items()})
        self._resumed = set()
        builders = {}
        keys_of_file = defaultdict(list)
        for key, files in grouped.items():
            builder = self._builders.get(key)
            if builder is None or not builder.files.is_like(files) or files.folder in config_folders:
                builder = builder or RunBuilder(files)
                builder.use(files, config_paths(files, self._follower.finder))
                self._stale.add(key)
            builders[key] = builder
            for run_log in files.logs:
                keys_of_file[run_log.file.path].append(key)
            for file in files.error_files:
                keys_of_file[file.path].append(key)
            for run_logs in files.by_format:
                if last_launch := run_logs[-1].launch:
                    self._resumed.update(it.file.path for it in run_logs if it.launch < last_launch)
        self._stale |= self._checkpoints.assign(grouped)
        gone = self._builders.keys() - builders.keys()
        self._builders = builders
        self._keys_of_file = dict(keys_of_file)
        return gone

    def _name(self, files: RunFiles) -> str:
        root, location = files.first.root, files.location
        if len(self._as_typed) > 1 and len(location) >= len(root):
            return self.shown(location)
        return location[len(root) :].lstrip("/") or os.path.basename(location)

    def _build(self, key: str) -> None:
        builder = self._builders[key]
        self._titles.pop(key, None)
        try:
            run = builder.build(
                name=self._masks.applied_to(self._name(builder.files)),
                path=self.shown(builder.files.location),
                checkpoints=self._checkpoints.of(key, self.shown),
                view=self._view,
            )
        except Exception as error:
            logger.debug("%s: building the run failed", key, exc_info=True)
            # The run as it last stood would look like a job that has stalled.
            self.runs.pop(key, None)
            self._unbuilt[key] = reading_failed(error)
            return
        self._unbuilt.pop(key, None)
        self.runs[key] = run
        if config := builder.config:
            if frameworks.is_deleted(config):
                del self.runs[key]
            elif title := frameworks.run_name(config):
                self._titles[key] = run.name, self._masks.applied_to(title)

    def _apply_titles(self) -> set[str]:
        """Return the keys of the runs that this renames."""
        renamed = {key: name for key, name in titled(self._titles).items() if name != self.runs[key].name}
        for key, name in renamed.items():
            self.runs[key] = replace(self.runs[key], name=name)
        return set(renamed)


@_collector_paused()
def _runs_under(paths: Iterable[PathLike], options: ReadOptions) -> list[Run]:
    """The workspace is freed before the collector resumes, which then has only the runs to look through."""
    workspace = Workspace(paths, options, once=True)
    workspace.advance()
    return list(workspace.runs.values())


def load(
    *paths: PathLike,
    metric: str | None = None,
    step: str | None = None,
    pattern: str | None = None,
    exclude: Iterable[str] = (),
) -> list[Run]:
    """Read the runs under the given files and folders once, in order of name. The options are those of `report`."""
    for path in paths:
        if not os.path.exists(path):
            raise LogError(Problem(ProblemKind.NO_SUCH_PATH, path=os.fspath(path)))
    options = ReadOptions(
        metric=metric,
        step=step,
        pattern=re.compile(pattern) if pattern else None,
        exclude=tuple(exclude),
    )
    return sorted(_runs_under(paths, options), key=attrgetter("name"))

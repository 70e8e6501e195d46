"""Finds log files under the given paths, and passes over data sets, checkpoints and environments."""

import os
import re
import stat
import time
from collections import deque
from dataclasses import dataclass, field
from fnmatch import fnmatch

from aitkenwatch.logs.formats import JSON_LINES, TENSORBOARD, TEXT, TRAINER_STATE, WANDB, Format, format_of
from aitkenwatch.logs.model.options import LogError, ReadOptions

CONFIG_FILE = re.compile(
    r"(?i)(args|opt|hparams|config|params|meta|train_config|training_args|catboost_training|.*\.plan)\.(ya?ml|json|toml|py)"
)
CHECKPOINT = re.compile(r"checkpoint-(\d+)")
_NEVER_LOGS = frozenset(("node_modules", "site-packages", "dist-packages", "__pycache__"))
_DATA_FOLDERS = frozenset(("images", "labels", "artifacts"))
"""Directly under a root, these may be the names of runs."""
_ENVIRONMENT_MARKS = frozenset(("pyvenv.cfg", "conda-meta"))
_LOG_WORDS = re.compile(r"(?i)log|train|result|loss|progress|metric|hist|out|err|summary|curve")
_RUN_WORDS = re.compile(r"(?i)log|run|exp|version|tensorboard|wandb|^tb|checkpoint|output|result")
_MEDIA = re.compile(r"(?i).*\.(jpe?g|png|bmp|webp|tiff?|wav|flac|mp[34]|np[yz]|xml|txt|json)")
CROWD = 200
"""In a folder with more text files than this, only those named like logs are read."""
BARREN_SIBLINGS = 12
"""After this many folders of nothing but media, and none with logs, the rest beside them are taken for a data set."""
_RACE_NANOSECONDS = 2_000_000_000


@dataclass(eq=False, slots=True)
class Folder:
    path: str
    root: str
    parent: "Folder | None" = None
    linked: bool = False
    """Whether the way to it from its root passes a symbolic link."""
    identity: tuple[int, int] | None = None
    stamp: tuple[int, int, int] | None = None
    """Its inode and times when last listed; None when it must be listed again."""
    files: dict[str, Format] = field(default_factory=dict)
    configs: list[str] = field(default_factory=list)
    children: dict[str, "Folder"] = field(default_factory=dict)
    barren_children: set[str] | None = field(default_factory=set)
    """Its sub-folders that hold nothing but media; None once one of them has held more."""
    queued: bool = False
    removed: bool = False

    @property
    def is_in_data_set(self) -> bool:
        barren = self.parent.barren_children if self.parent else None
        return len(barren or ()) >= BARREN_SIBLINGS and not _RUN_WORDS.search(os.path.basename(self.path))


def _stamp(status: os.stat_result) -> tuple[int, int, int]:
    # Copying tools put a folder's modification time back, but cannot do that to its change time.
    return status.st_ino, status.st_mtime_ns, status.st_ctime_ns


def _adds_nothing(link: str, root: str) -> bool:
    """Whether a link leads up out of the root, or to a log file that is found under its own name."""
    target, home = os.path.realpath(link), os.path.join(os.path.realpath(root), "")
    if os.path.isdir(target):
        return home.startswith(os.path.join(target, ""))
    return target.startswith(home) and "/." not in target[len(home) - 1 :] and bool(format_of(*os.path.split(target)))


class Finder:
    """Call `scan` until it is done; `added`, `removed` and `relisted` then say what changed."""

    def __init__(self, paths: list[str], options: ReadOptions) -> None:
        self.folders: dict[str, Folder] = {}
        self.problems: dict[str, str] = {}
        self.added: dict[str, tuple[Format, str]] = {}
        self.removed: set[str] = set()
        self.relisted: set[str] = set()
        self.pruned: set[str] = set()
        """Roots under which some folder was passed over."""
        self._exclude, self._depth = options.exclude, options.depth
        self._queue: deque[Folder] = deque()
        self._links: deque[Folder] = deque()
        self._identities: dict[tuple[int, int], Folder] = {}
        self._roots: dict[str, Folder | None] = dict.fromkeys(paths)
        self.check()

    @property
    def busy(self) -> bool:
        return bool(self._queue or self._links)

    def configs_in(self, folder: str) -> list[str]:
        if folder in self.folders:
            return self.folders[folder].configs
        try:
            return sorted(filter(CONFIG_FILE.fullmatch, os.listdir(folder)))
        except OSError:
            return []

    def _enqueue(self, folder: Folder) -> None:
        if not folder.queued:
            folder.queued = True
            (self._links if folder.linked else self._queue).append(folder)

    def _check_root(self, path: str) -> None:
        try:
            mode = os.stat(path).st_mode
        except OSError as error:
            self.problems[path] = "does not exist" if isinstance(error, FileNotFoundError) else str(error.strerror)
            return
        self.problems.pop(path, None)
        if stat.S_ISDIR(mode):
            self._roots[path] = self.folders[path] = self.folders.get(path) or Folder(path, path)
            self._enqueue(self.folders[path])
        elif stat.S_ISREG(mode):
            self.added[path] = format_of(*os.path.split(path)) or TEXT, path
        else:
            self.problems[path] = "is not a file or a folder"

    def check(self, paths: set[str] | None = None) -> None:
        """Queue the folders, of those given or of all, whose entries may have changed."""
        for path, root in self._roots.items():
            if root is None:
                self._check_root(path)
        for folder in self.folders.values() if paths is None else filter(None, map(self.folders.get, paths)):
            try:
                changed = _stamp(os.stat(folder.path)) != folder.stamp
            except OSError:
                changed = True
            if changed:
                self._enqueue(folder)

    def scan(self, deadline: float) -> None:
        # Links wait for real folders, so that a run is known by its own name and not by `latest`.
        while self.busy:
            folder = (self._queue or self._links).popleft()
            folder.queued = False
            if not folder.removed and (folder.files or not folder.is_in_data_set):
                self._list(folder)
            elif not folder.removed:
                self.folders.pop(folder.path, None)
                self.pruned.add(folder.root)
            if time.monotonic() > deadline:
                return

    def _empty(self, folder: Folder) -> None:
        self._update(folder, {}, [], {})
        if folder.identity is not None and self._identities.get(folder.identity) is folder:
            del self._identities[folder.identity]

    def _list(self, folder: Folder) -> None:
        folder.stamp = None
        try:
            status = os.stat(folder.path)
            identity = status.st_dev, status.st_ino
            twin = self._identities.get(identity, folder)
            if twin is not folder and os.path.exists(twin.path) and os.path.samefile(twin.path, folder.path):
                if folder.linked or not twin.linked:
                    self._empty(folder)
                    return
                self._empty(twin)
                twin.stamp = None
            with os.scandir(folder.path) as listing:
                entries = list(listing)
        except OSError as error:
            # A root that has gone may be a mount that will return, so what was read from it is kept.
            if folder.parent is None or not isinstance(error, FileNotFoundError | NotADirectoryError):
                self.problems[folder.path] = f"cannot be listed: {error.strerror}"
            elif os.path.exists(folder.root):
                self._empty(folder)
            return
        self.problems.pop(folder.path, None)
        if folder.identity != identity and folder.identity and self._identities.get(folder.identity) is folder:
            del self._identities[folder.identity]
        folder.identity, self._identities[identity] = identity, folder
        # An entry made within the same clock tick as this listing would leave the time unchanged.
        if abs(time.time_ns() - status.st_mtime_ns) > _RACE_NANOSECONDS:
            folder.stamp = _stamp(status)
        files, configs, children = self._sort(folder, entries)
        if folder.path.count("/", len(folder.root)) >= self._depth:
            children = {}
        if len(children) < sum(entry.is_dir(follow_symlinks=False) for entry in entries):
            self.pruned.add(folder.root)
        self._update(folder, files, configs, children)

    def _excluded(self, entry: os.DirEntry[str], root: str) -> bool:
        relative = os.path.relpath(entry.path, root)
        return any(fnmatch(name, glob.rstrip("/")) for glob in self._exclude for name in (entry.name, relative))

    def _sort(
        self, folder: Folder, entries: list[os.DirEntry[str]]
    ) -> tuple[dict[str, Format], list[str], dict[str, bool]]:
        """A folder's log files, its config files, and its sub-folders with whether each is a link."""
        files, configs, children = {}, [], {}
        for entry in entries:
            name = entry.name
            if name in _ENVIRONMENT_MARKS and folder.parent is not None:
                return {}, [], {}
            if name.startswith(".") or (self._exclude and self._excluded(entry, folder.root)):
                continue
            try:
                if entry.is_symlink() and not os.path.exists(entry.path):
                    # Its target may appear with no change to this folder.
                    folder.stamp = None
                elif entry.is_dir():
                    skipped = name in _NEVER_LOGS or (name in _DATA_FOLDERS and folder.parent is not None)
                    if not skipped and not (entry.is_symlink() and _adds_nothing(entry.path, folder.root)):
                        children[name] = entry.is_symlink()
                elif kind := format_of(folder.path, name):
                    if entry.is_file() and not (entry.is_symlink() and _adds_nothing(entry.path, folder.root)):
                        files[name] = kind
                elif CONFIG_FILE.fullmatch(name):
                    configs.append(name)
            except OSError:
                continue
        files, children = _without_clutter(os.path.basename(folder.path), files, children)
        if folder.parent is not None and folder.parent.barren_children is not None:
            if files or children or configs:
                folder.parent.barren_children = None
            elif len(entries) > 20 and all(_MEDIA.fullmatch(entry.name) for entry in entries[:20]):
                folder.parent.barren_children.add(folder.path)
        return files, sorted(configs), children

    def _update(self, folder: Folder, files: dict[str, Format], configs: list[str], children: dict[str, bool]) -> None:
        prefix = os.path.join(folder.path, "")
        for name in folder.files.keys() - files.keys():
            self.added.pop(prefix + name, None)
            self.removed.add(prefix + name)
        for name, kind in files.items():
            self.added[prefix + name] = kind, folder.root
            self.removed.discard(prefix + name)
        if configs != folder.configs:
            self.relisted.add(folder.path)
        folder.files, folder.configs = files, configs
        for name in folder.children.keys() - children.keys():
            gone = folder.children.pop(name)
            self._empty(gone)
            gone.removed = True
            self.folders.pop(gone.path, None)
            self.problems.pop(gone.path, None)
        for name in sorted(children.keys() - folder.children.keys()):
            if prefix + name not in self.folders:
                child = Folder(prefix + name, folder.root, folder, folder.linked or children[name])
                folder.children[name] = self.folders[child.path] = child
                self._enqueue(child)


def _without_clutter(
    name: str, files: dict[str, Format], children: dict[str, bool]
) -> tuple[dict[str, Format], dict[str, bool]]:
    """Drop the copies that frameworks keep of their own logs, and the files of a data set."""
    if len(files) == 1 and not children and TENSORBOARD in files.values():
        return files, children
    if WANDB in files.values() or CHECKPOINT.fullmatch(name):
        sole = WANDB if WANDB in files.values() else TRAINER_STATE
        return {file: kind for file, kind in files.items() if kind is sole}, {}
    if name == "vis_data":
        return {file: kind for file, kind in files.items() if kind is not JSON_LINES or file == "scalars.json"}, {}
    if len(name) == 32 and "metrics" in children:
        return {}, {"metrics": children["metrics"]}
    if sum(file.endswith(".txt") for file in files) > CROWD:
        files = {file: kind for file, kind in files.items() if not file.endswith(".txt") or _LOG_WORDS.search(file)}
    return files, children


def require_existing(paths: list[str]) -> None:
    for path in paths:
        if not os.path.exists(path):
            raise LogError(f"{path}: no such file or folder")

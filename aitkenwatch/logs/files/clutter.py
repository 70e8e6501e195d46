"""What is passed over in a folder: hidden files, environments, data sets, and frameworks' copies of their logs."""

import os
import re
import string
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatch

from aitkenwatch.logs import frameworks
from aitkenwatch.logs.files.log_file import open_for_reading
from aitkenwatch.logs.formats import Format, format_of
from aitkenwatch.logs.frameworks.checkpoint_names import FOLDER_NAMES, may_be_checkpoint
from aitkenwatch.logs.frameworks.framework import Listing

CROWD = 200
"""Tuned: more files of one sort than this may be a data set."""
BARREN_SIBLINGS = 12
"""Tuned: after this many folders of nothing but media, and none with logs, the rest beside them are searched last."""
MOST_MEDIA = 500_000
"""Tuned: listing this many files takes about a second. Past it, the rest of a data set's folders are passed over."""
FOLDER_COST = 200
"""Tuned: the files that one folder counts for, since each is looked at in every poll."""
_MEDIA_SAMPLE = 20
"""Tuned: a folder holds nothing but media if it has more entries than this, and this many are all media."""

_TEXT_SAMPLE = 5
_SAMPLED_BYTES = 1 << 14
"""Chosen: of a crowd of text files, so much of this many is looked at for a loss. A banner may come before it."""

_PRINTED_LOSS = re.compile(rb"(?i)loss\W{0,3}\d++\.\d")
_CONFIG_NAMES = {"args", "config", "params", "train_config", *frameworks.CONFIG_NAMES}
_CONFIG_FILE = re.compile(rf"(?i)({'|'.join(sorted(_CONFIG_NAMES))}|.*\.plan)\.(ya?ml|json|toml|py)")
_NEVER_LOGS = frozenset(("node_modules", "site-packages", "dist-packages", "__pycache__"))
_DATA_FOLDERS = frozenset(("images", "labels"))
"""Directly under a root, these may be the names of runs."""
_ENVIRONMENT_MARKS = frozenset(("pyvenv.cfg", "conda-meta"))
_LOG_WORDS = re.compile(r"(?i)log|train|result|loss|progress|metric|hist|out|err|summary|curve")
_RUN_WORDS = re.compile(r"(?i)log|run|exp|version|tensorboard|wandb|^tb|checkpoint|output|result")
_MEDIA = re.compile(r"(?i).*\.(jpe?g|png|bmp|webp|tiff?|wav|flac|mp[34]|np[yz]|xml|txt|json)")
_PICTURES_AND_SOUNDS = (".jpg", ".jpeg", ".JPEG", ".png", ".wav", ".flac")
"""The commonest in data sets, which are passed over before any slower test."""
_NO_DIGITS = str.maketrans("", "", string.digits)


@dataclass(eq=False, slots=True)
class Entries:
    """What is left of a folder without its clutter, by name."""

    logs: dict[str, Format] = field(default_factory=dict)
    configs: list[str] = field(default_factory=list)
    folders: dict[str, bool] = field(default_factory=dict)
    """With whether each is a symbolic link."""
    checkpoints: list[str] = field(default_factory=list)
    """Files and folders that may be checkpoints, and folders that may hold them."""
    has_broken_link: bool = False
    has_hidden_folder: bool = False

    def __bool__(self) -> bool:
        return bool(self.logs or self.configs or self.folders)


NO_ENTRIES = Entries()


def is_config(name: str) -> bool:
    return _CONFIG_FILE.fullmatch(name) is not None


def is_named_like_a_run(name: str) -> bool:
    return _RUN_WORDS.search(name) is not None


def family_of(name: str) -> str:
    """What the names of numbered files have in common."""
    return name.translate(_NO_DIGITS)


def is_all_media(listed: list[os.DirEntry[str]]) -> bool:
    return len(listed) > _MEDIA_SAMPLE and all(_MEDIA.fullmatch(entry.name) for entry in listed[:_MEDIA_SAMPLE])


def _is_excluded(entry: os.DirEntry[str], root: str, globs: tuple[str, ...]) -> bool:
    names = (entry.name, os.path.relpath(entry.path, root))
    return any(fnmatch(name, glob.rstrip("/")) for glob in globs for name in names)


def _is_needless_link(entry: os.DirEntry[str], root: str) -> bool:
    """Whether a link leads up out of the root, or to a log file that is found under its own name."""
    target = os.path.realpath(entry.path)
    home = os.path.join(os.path.realpath(root), "")
    if os.path.isdir(target):
        return home.startswith(os.path.join(target, ""))
    if not target.startswith(home):
        return False
    is_hidden = "/." in "/" + target.removeprefix(home)
    return not is_hidden and format_of(*os.path.split(target)) is not None


def _add(entry: os.DirEntry[str], entries: Entries, folder: str, root: str) -> None:
    name, is_link = entry.name, entry.is_symlink()
    if is_link and not os.path.exists(entry.path):
        entries.has_broken_link = True
    elif entry.is_dir():
        is_data = name in _DATA_FOLDERS and folder != root
        if not (is_data or name in _NEVER_LOGS or (is_link and _is_needless_link(entry, root))):
            entries.folders[name] = is_link
        if name in FOLDER_NAMES or may_be_checkpoint(name, is_folder=True):
            entries.checkpoints.append(name)
    elif file_format := format_of(folder, name):
        if entry.is_file() and not (is_link and _is_needless_link(entry, root)):
            entries.logs[name] = file_format
    elif is_config(name):
        entries.configs.append(name)
    elif may_be_checkpoint(name, is_folder=False):
        entries.checkpoints.append(name)


def _prints_a_loss(path: str) -> bool:
    try:
        with open(open_for_reading(path), "rb") as file:
            return _PRINTED_LOSS.search(file.read(_SAMPLED_BYTES)) is not None
    except OSError:
        return False


def _thin_out(entries: Entries, folder: str) -> None:
    listing = Listing(list(entries.logs), list(entries.folders))
    kept = frameworks.worth_reading(folder.rpartition("/")[2], listing)
    if kept is not None:
        entries.logs = {name: entries.logs[name] for name in kept.files}
        entries.folders = {name: entries.folders[name] for name in kept.folders}
        return
    if len(entries.logs) <= CROWD:
        return
    text_files = [name for name in entries.logs if name.endswith(".txt")]
    if len(text_files) > CROWD:
        unlike_logs = [name for name in text_files if not _LOG_WORDS.search(name)]
        sizes = Counter(map(family_of, unlike_logs))
        # A few names that stand out from the crowd may still be runs.
        crowd = sorted(name for name in unlike_logs if len(sizes) > CROWD or sizes[family_of(name)] > CROWD)
        sample = crowd[:: len(crowd) // _TEXT_SAMPLE + 1]
        if not any(_prints_a_loss(f"{folder}/{name}") for name in sample):
            for name in crowd:
                del entries.logs[name]


def sort_entries(
    listed: list[os.DirEntry[str]], *, folder: str, root: str, exclude: tuple[str, ...], known: Mapping[str, Format]
) -> Entries:
    """`known` is the logs that the folder had when it was last listed."""
    entries = Entries()
    for entry in listed:
        name = entry.name
        if name in _ENVIRONMENT_MARKS and folder != root:
            return Entries()
        if name.endswith(_PICTURES_AND_SOUNDS):
            continue
        try:
            if name[0] == ".":
                entries.has_hidden_folder |= not entry.is_file(follow_symlinks=False)
            elif exclude and _is_excluded(entry, root, exclude):
                continue
            elif name in known and entry.is_file(follow_symlinks=False):
                entries.logs[name] = known[name]
            else:
                _add(entry, entries, folder, root)
        except OSError:
            continue
    entries.configs.sort()
    entries.checkpoints.sort()
    _thin_out(entries, folder)
    return entries

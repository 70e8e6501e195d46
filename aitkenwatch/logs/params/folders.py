"""The folder that a run's sweep is in, which may be any number of levels above the run."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Set
from os.path import basename, dirname, splitext

from aitkenwatch.logs.model.names import is_generic
from aitkenwatch.logs.model.paths import folders_above
from aitkenwatch.logs.params import vocabulary
from aitkenwatch.logs.params.kinds import REPEATS, ParamKind
from aitkenwatch.logs.params.run_names import naming_of, naming_of_part

_DAY = re.compile(r"\d{4}-\d\d-\d\d")
"""Hydra puts each day's jobs in a folder of their own."""


def _names_a_setting(folder: str) -> bool:
    """A folder for each task holds a sweep of its own."""
    params = naming_of_part(basename(folder)).params.values()
    return any(param.kind is not ParamKind.TASK for param in params)


def _are_repeats(folder: str, keys: list[str]) -> bool:
    namings = (naming_of(key[len(folder) :]) for key in keys)
    return all(it.params and all(param.kind in REPEATS for param in it.params.values()) for it in namings)


def _widened(folder: str, below: Mapping[str, list[str]]) -> str:
    """A folder that holds only a part of a sweep gives way to the next above it that holds more runs."""
    is_a_part = bool(_DAY.fullmatch(basename(folder))) or _names_a_setting(folder)
    for parent in folders_above(folder):
        if len(below[parent]) > len(below[folder]):
            return _widened(parent, below) if is_a_part or _are_repeats(folder, below[folder]) else folder
        is_a_part = is_a_part or _names_a_setting(parent)
    return folder


def sweep_folders(keys: Collection[str]) -> dict[str, str]:
    """By each run's key, which is its absolute path. A run that is alone has none."""
    below = defaultdict(list)
    for key in keys:
        for folder in folders_above(key):
            below[folder].append(key)
    nearest = {key: next((it for it in folders_above(key) if len(below[it]) > 1), None) for key in keys}
    widened = {folder: _widened(folder, below) for folder in set(nearest.values()) if folder}
    return {key: widened[folder] for key, folder in nearest.items() if folder}


def _says_only(path: str, words: Set[str]) -> bool:
    """Whether a name is made of these words and of counters, as `version_0` and `lightning_logs` are."""
    naming = naming_of_part(basename(path))
    said = {remark for remark in naming.remarks if not remark.isdigit()}
    return bool(naming.remarks) and said <= words and not (naming.words or naming.numbered or naming.params)


def folder_around(path: str) -> str:
    """Where the rivals of the run at this absolute path would be, by the path alone: they need not exist yet."""
    is_a_log = bool(splitext(path)[1]) and is_generic(splitext(basename(path))[0])
    run = dirname(path) if is_a_log else path
    folder = dirname(run)
    if _DAY.fullmatch(basename(folder)):
        return dirname(folder)
    is_inside_a_run = _says_only(run, vocabulary.CONTAINERS | {"version"}) and not basename(run).isdigit()
    for parent in folders_above(run):
        if _says_only(parent, vocabulary.CONTAINERS) and not basename(parent).isdigit():
            continue
        is_the_run = is_inside_a_run and (parent == dirname(run) or _says_only(parent, vocabulary.COUNTERS))
        if not (is_the_run or _names_a_setting(parent)):
            break
        folder, is_inside_a_run = dirname(parent), False
    return folder

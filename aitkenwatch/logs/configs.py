"""The config files beside a run, read as data only."""

import os
import re

from aitkenwatch.logs import formats
from aitkenwatch.logs.discovery import Finder
from aitkenwatch.logs.grouping import Group
from aitkenwatch.logs.settings import facts_in
from aitkenwatch.logs.track import Facts

CONFIG_BYTES = 1 << 17
"""Only this much of a config is searched."""
_MLFLOW_ENDED = re.compile(r"(?m)^status: [345]$")


def _head(path: str) -> str:
    try:
        if os.path.isfile(path):
            with open(path, encoding="utf-8", errors="replace") as file:
                return file.read(CONFIG_BYTES)
    except OSError:
        pass
    return ""


def config_paths(group: Group, finder: Finder) -> list[str]:
    """A folder's config speaks for a run only if the run is alone there, or the config bears its name."""
    folders = {group.folder, *(os.path.dirname(sources[0].tail.path) for sources in group.copies)}
    paths = []
    for folder in sorted(folders):
        for name in finder.configs_in(folder):
            if name == f"{group.stem or 'events'}.plan.json" or not (group.shares_folder or ".plan." in name):
                paths.append(f"{folder}/{name}")
    if group.copies[0][0].tail.format is formats.MLFLOW_METRIC:
        paths.append(f"{group.folder}/params")
    return paths


def stamp_of(paths: list[str]) -> tuple[tuple[str, int, int], ...]:
    stamps = []
    for path in paths:
        try:
            status = os.stat(path)
        except OSError:
            continue
        stamps.append((path, status.st_mtime_ns, status.st_size))
    return tuple(stamps)


def read_configs(paths: list[str]) -> Facts:
    facts = Facts()
    for path in paths:
        if os.path.isdir(path):
            text = "\n".join(f"{name}: {_head(f'{path}/{name}')}" for _, _, names in os.walk(path) for name in names)
        else:
            text = _head(path)
        facts = facts.overlaid(facts_in(text))
        facts.finished |= path.endswith("/meta.yaml") and bool(_MLFLOW_ENDED.search(text))
    return facts

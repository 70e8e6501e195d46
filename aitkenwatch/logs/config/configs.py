"""The config files beside a run, read as data only."""

import os
import re

from aitkenwatch.logs import formats
from aitkenwatch.logs.config.settings import facts_in
from aitkenwatch.logs.files.discovery import Finder
from aitkenwatch.logs.model.track import Facts
from aitkenwatch.logs.runs.grouping import Group

CONFIG_BYTES = 1 << 17
"""Only this much of a config is searched."""
_EVENT_FOLDERS = frozenset(("tb", "tb_logs", "tblogs", "tensorboard", "tensorboard_logs", "summaries", "events"))
"""A folder of this name holds a run's event files, and the rest of the run is one level up."""
_HYDRA_JOB = re.compile(r"/\d{4}-\d\d-\d\d[/_]\d\d-\d\d-\d\d(?:/\d+)?(?=/|$)")
_MLFLOW_ENDED = re.compile(r"(?m)^status: [345]$")


def _head(path: str) -> str:
    try:
        if os.path.isfile(path):
            with open(path, encoding="utf-8", errors="replace") as file:
                return file.read(CONFIG_BYTES)
    except OSError:
        pass
    return ""


def _config_folders(group: Group) -> set[str]:
    folders = {group.folder}
    # Console output that was launched from a project's top would bring in configs meant for other runs.
    folders.update(
        sources[0].tail.path.rpartition("/")[0] or "/"
        for sources in group.copies
        if sources[0].tail.format is not formats.TEXT
    )
    parent, _, name = group.folder.rpartition("/")
    if name in _EVENT_FOLDERS:
        folders.add(parent or "/")
    return folders


def config_paths(group: Group, finder: Finder) -> list[str]:
    """A folder's config speaks for a run only if the run is alone there, or the config bears its name."""
    paths = []
    for folder in sorted(_config_folders(group)):
        for name in finder.configs_in(folder):
            if name == f"{group.stem or 'events'}.plan.json" or not (group.shares_folder or ".plan." in name):
                paths.append(f"{folder}/{name}")
    if group.copies[0][0].tail.format is formats.MLFLOW_METRIC:
        paths.append(f"{group.folder}/params")
    if not group.shares_folder and (job := _HYDRA_JOB.search(group.folder)):
        paths.append(f"{group.folder[: job.end()]}/.hydra/config.yaml")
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


def _text_of(path: str) -> str:
    """MLflow keeps each parameter in a file of its own, and makes folders of a name with slashes."""
    if not os.path.isdir(path):
        return _head(path)
    return "\n".join(f"{name}: {_head(f'{folder}/{name}')}" for folder, _, names in os.walk(path) for name in names)


def read_configs(paths: list[str]) -> Facts:
    """Configs are read as one text, so that a plan on which they disagree is left out. A plan file overrules them."""
    texts = {path: _text_of(path) for path in paths}
    plans = [texts.pop(path) for path in list(texts) if path.endswith(".plan.json")]
    facts = facts_in("\n".join(texts.values()))
    facts.finished |= any(_MLFLOW_ENDED.search(text) for path, text in texts.items() if path.endswith("/meta.yaml"))
    return facts.overlaid(facts_in("\n".join(plans))) if plans else facts

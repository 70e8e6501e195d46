"""Which config files speak for a run, and what they say. They are read as data only."""

import os

from aitkenwatch.logs import frameworks
from aitkenwatch.logs.files.discovery import Finder
from aitkenwatch.logs.formats import TEXT
from aitkenwatch.logs.model.facts import Facts
from aitkenwatch.logs.runs.grouping import RunFiles

CONFIG_BYTES = 1 << 17
"""Only this much of a config is searched."""
_PLAN_SUFFIX = ".plan.json"
"""Our own trainer writes a file of this kind beside each log."""
_EVENT_FOLDERS = frozenset(("tb", "tb_logs", "tblogs", "tensorboard", "tensorboard_logs", "summaries", "events"))
"""A folder of this name holds a run's event files, and the rest of the run is one level up."""


def _config_folders(files: RunFiles) -> set[str]:
    folders = {files.folder}
    for run_logs in files.by_format:
        file = run_logs[0].file
        # Console output that was launched from a project's top would bring in configs meant for other runs.
        if file.format is not TEXT:
            folders.add(file.path.rpartition("/")[0] or "/")
    parent, _, name = files.folder.rpartition("/")
    if name in _EVENT_FOLDERS:
        folders.add(parent or "/")
    return folders


def _speaks_for(name: str, files: RunFiles) -> bool:
    """A folder's config speaks for a run only if the run is alone there, or the config bears its name."""
    if ".plan." in name:
        return name == (files.stem or "events") + _PLAN_SUFFIX
    return not files.shares_folder


def config_paths(files: RunFiles, finder: Finder) -> list[str]:
    paths = []
    for folder in sorted(_config_folders(files)):
        paths += [f"{folder}/{name}" for name in finder.configs_in(folder) if _speaks_for(name, files)]
    if not files.shares_folder:
        paths += frameworks.distant_configs(files.folder, files.first.path)
    return paths


def _head(path: str) -> str:
    try:
        if os.path.isfile(path):
            with open(path, encoding="utf-8", errors="replace") as file:
                return file.read(CONFIG_BYTES)
    except OSError:
        pass
    return ""


def _text_of(path: str) -> str:
    """A folder is a config with each value in a file of its own."""
    if not os.path.isdir(path):
        return _head(path)
    return "\n".join(f"{name}: {_head(f'{folder}/{name}')}" for folder, _, names in os.walk(path) for name in names)


def read_configs(paths: list[str]) -> Facts:
    """Configs are read as one text, so that a plan on which they disagree is left out. A plan file overrules them."""
    configs = [_text_of(path) for path in paths if not path.endswith(_PLAN_SUFFIX)]
    plans = [_text_of(path) for path in paths if path.endswith(_PLAN_SUFFIX)]
    return frameworks.facts_in("\n".join(configs)).overlaid(frameworks.facts_in("\n".join(plans)))

"""The folders in which a run's job may look for a stop file, and leave its record."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from aitkenwatch.logs import frameworks
from aitkenwatch.logs.config.sections import is_foreign
from aitkenwatch.logs.model.paths import is_within
from aitkenwatch.logs.model.run import Run
from aitkenwatch.logs.runs.configs import EVENT_FOLDERS

STATED_KEY = "aitkenwatch_folder"
"""The param by which a job says where it looks."""
_OUTPUT_KEYS = (
    "output_dir",
    "output_folder",
    "out_dir",
    "outdir",
    "save_dir",
    "run_dir",
    "work_dir",
    "exp_dir",
    "experiment_dir",
    "default_root_dir",
)
"""Keys that name where a job writes. Those such as `model_dir` may name what it reads, which is another job's."""
_LOG_FOLDERS = EVENT_FOLDERS | {"log", "logs"}


class JobFolder(NamedTuple):
    path: str
    holds_its_logs: bool
    """If not, it is the folder above a logger's, or one that the config names, and any job under it may use it."""
    is_a_loggers: bool = False
    """Whether a logger made it for itself, so that a job is unlikely to look there."""


def _as_watched(path: str, roots: tuple[str, ...]) -> str | None:
    """A folder's path by way of the watched one that it is in, since a config may spell it with other links."""
    real = os.path.realpath(path)
    for root in roots:
        real_root = os.path.realpath(root)
        if is_within(real, real_root):
            return os.path.normpath(os.path.join(root, os.path.relpath(real, real_root)))
    return None


def _found_from(folder: str, stated: str) -> str | None:
    """A relative path began in the job's working directory, which is nearly always at or above its logs."""
    while True:
        path = os.path.normpath(os.path.join(folder, stated))
        if os.path.isdir(path):
            return path
        if folder == "/" or os.path.isabs(stated):
            return None
        folder = os.path.dirname(folder)


def _configured(run: Run, *keys: str) -> Iterator[str]:
    for config in (*run.facts.earlier_configs, run.facts.config):
        for setting in config.named(*keys):
            stated = None if is_foreign(setting.section) else setting.text
            found = stated and _found_from(run.folder, stated)
            if found and (watched := _as_watched(found, run.origin.view.roots)):
                yield watched


def _above_logger(folder: str) -> str | None:
    parent, _, name = folder.rpartition("/")
    return (parent or "/") if name in _LOG_FOLDERS else frameworks.folder_above_logger(folder)


def _is_a_loggers(folder: str) -> bool:
    """As `tb/` and `tb/run-1` are."""
    last_names = folder.rsplit("/", 2)[1:]
    return not EVENT_FOLDERS.isdisjoint(last_names) or frameworks.is_a_trackers_folder(folder)


def job_folders(run: Run) -> list[JobFolder]:
    """Those that hold its logs come first. Other jobs may use any of them, and some may be outside what is watched."""
    origin = run.origin
    found = {
        folder: JobFolder(folder, holds_its_logs=not origin.label, is_a_loggers=_is_a_loggers(folder))
        for folder in origin.folders
    }
    if stated := list(_configured(run, STATED_KEY)):
        others = stated[-1:]
        if origin.label:
            found.clear()
    else:
        others = list(_configured(run, *_OUTPUT_KEYS))
        for folder in origin.folders:
            above = _above_logger(folder)
            while above:
                others.append(above)
                above = _above_logger(above)
    for folder in others:
        found.setdefault(folder, JobFolder(folder, holds_its_logs=False))
    return list(found.values())


def is_watched(run: Run, folder: str) -> bool:
    """A log that was named by itself stands for its folder."""
    for root in run.origin.view.roots:
        if is_within(folder, root) or (root in run.origin.logs and os.path.dirname(root) == folder):
            return True
    return False

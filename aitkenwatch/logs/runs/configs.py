"""Which config files speak for a run."""

from aitkenwatch.logs import frameworks
from aitkenwatch.logs.files.discovery import Finder
from aitkenwatch.logs.formats import TEXT
from aitkenwatch.logs.runs.config_files import PLAN_SUFFIX
from aitkenwatch.logs.runs.grouping import RunFiles

EVENT_FOLDERS = frozenset(("tb", "tb_logs", "tblogs", "tensorboard", "tensorboard_logs", "summaries", "events"))
"""A folder of this name holds a run's event files, and the rest of the run is one level up."""


def _config_folders(files: RunFiles) -> list[str]:
    folders = {files.folder}
    for run_logs in files.by_format:
        file = run_logs[-1].file if run_logs[-1].launch else run_logs[0].file
        # Console output that was launched from a project's top would bring in configs meant for other runs.
        if file.format is not TEXT:
            folders.add(file.folder or "/")
    parent, _, name = files.folder.rpartition("/")
    if name in EVENT_FOLDERS:
        folders.add(parent or "/")
    return sorted(folders)


def _speaks_for(name: str, files: RunFiles) -> bool:
    """A folder's config speaks for a run only if the run is alone there, or the config bears its name."""
    if ".plan." in name:
        return name == (files.stem or "events") + PLAN_SUFFIX
    return not files.shares_folder


def config_paths(files: RunFiles, finder: Finder) -> list[str]:
    paths = []
    for folder in _config_folders(files):
        for name in finder.configs_in(folder):
            if _speaks_for(name, files):
                paths.append(f"{folder}/{name}")
    if not files.shares_folder:
        for path in frameworks.distant_configs(files.folder, files.first.path):
            # Each path is looked for at every poll, and most runs have no folder such as `.hydra`.
            if finder.may_hide_a_folder(files.folder) or not path.startswith(f"{files.folder}/."):
                paths.append(path)
    return paths

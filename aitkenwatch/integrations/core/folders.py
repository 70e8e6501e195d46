"""Which folders are a job's own. A request in any other may be meant for another job."""

import os
import sys
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from aitkenwatch.integrations.core.guard import guarded
from aitkenwatch.integrations.core.options import Folder
from aitkenwatch.logs.runs.job_folders import STATED_KEY

SPARE_ROOT = "aitkenwatch-runs"
"""Holds a folder for each job that needs one and has none."""
_SQLITE = "sqlite:///"


def _may_be_own(folder: Folder) -> bool:
    if "://" in os.fspath(folder):
        return False
    path = Path(folder).resolve()
    shared = (Path.cwd(), os.path.expanduser("~"), tempfile.gettempdir())
    return not any(Path(root).resolve().is_relative_to(path) for root in shared)


def own_among(folders: Iterable[Folder | None]) -> list[str]:
    """Of the folders that a trainer and its loggers write in. Unlike one that the user names, they may be shared."""
    return [os.path.abspath(folder) for folder in folders if folder and _may_be_own(folder)]


def spare_folder() -> str:
    return os.path.abspath(os.path.join(SPARE_ROOT, f"{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}"))


def unused_path(folder: str, stem: str, suffix: str) -> str:
    """Our checkpoint never replaces another."""
    path, version = os.path.join(folder, stem + suffix), 0
    while os.path.exists(path):
        version += 1
        path = os.path.join(folder, f"{stem}-v{version}{suffix}")
    return path


@guarded
def wandb_folder() -> str | None:
    """That of the W&B run under way, which holds its log. `run.dir` is the `files` inside it."""
    run = getattr(sys.modules.get("wandb"), "run", None)
    return None if run is None or run.disabled else str(os.path.dirname(run.dir))


@guarded
def folder_told_to_mlflow(own_folder: str | None) -> str | None:
    """If an MLflow run is under way, the folder that its params now name."""
    mlflow = sys.modules.get("mlflow")
    active = mlflow and mlflow.active_run()
    if not mlflow or not active:
        return None
    return tell_mlflow(mlflow.MlflowClient(), active.info.run_id, own_folder)


def _beside_the_store(uri: str, run_id: str) -> str:
    """The daemon writes only under the paths that it watches, and the database is surely among those."""
    is_a_file = uri.startswith(_SQLITE)
    root = os.path.dirname(uri.removeprefix(_SQLITE)) if is_a_file else os.curdir
    return os.path.join(root, SPARE_ROOT, run_id)


def tell_mlflow(client: Any, run_id: str, own_folder: str | None) -> str:
    """Returns the folder to look in. A param cannot be changed, so a resumed run keeps the one that it has."""
    folder = os.path.abspath(own_folder or _beside_the_store(client.tracking_uri, run_id))
    told: str = client.get_run(run_id).data.params.get(STATED_KEY, folder)
    os.makedirs(told, exist_ok=True)
    client.log_param(run_id, STATED_KEY, told)
    return told

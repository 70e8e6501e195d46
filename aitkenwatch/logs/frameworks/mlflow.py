"""MLflow's file store: `<experiment>/<run id>/` holds `metrics/`, `params/` and `meta.yaml`."""

import re
from dataclasses import replace

from aitkenwatch.logs.frameworks.framework import Framework, Listing
from aitkenwatch.logs.model.config import Config
from aitkenwatch.logs.model.facts import Facts

_RUN_ID_LENGTH = 32
_METRICS_FOLDER = re.compile(rf"(?P<run>.*/[0-9a-f]{{{_RUN_ID_LENGTH}}})/metrics(?:/|$)")
_RUN_FOLDER = re.compile(rf"(?P<above>.*)/mlruns/[^/]+/[0-9a-f]{{{_RUN_ID_LENGTH}}}")
_STATUSES: dict[float | None, str] = {3: "FINISHED", 4: "FAILED", 5: "KILLED"}
"""As `meta.yaml` numbers them."""
FAILURES: dict[str | None, str] = {"FAILED": "MLflow marked the run as failed"}


def run_folder_of(path: str) -> str | None:
    """The run that a path is in, if it is at or below the run's `metrics/`."""
    found = _METRICS_FOLDER.match(path) if "/metrics" in path else None
    return found["run"] if found else None


def metric_name(path: str) -> str:
    """A metric's file is named for it, and a name with slashes makes folders."""
    return _METRICS_FOLDER.sub("", path, count=1)


class Mlflow(Framework):
    config_names = ("meta",)

    def worth_reading(self, folder_name: str, listing: Listing) -> Listing | None:
        """A run's `artifacts/` holds copies of its logs, and is all that it has beside a database."""
        if len(folder_name) != _RUN_ID_LENGTH:
            return None
        if "metrics" in listing.folders:
            return Listing(files=[], folders=["metrics"])
        if "artifacts" in listing.folders:
            return listing._replace(folders=[name for name in listing.folders if name != "artifacts"])
        return None

    def run_folder(self, folder: str) -> str | None:
        return run_folder_of(folder)

    def folder_above_logger(self, folder: str) -> str | None:
        found = _RUN_FOLDER.fullmatch(folder) if "/mlruns/" in folder else None
        return found["above"] if found else None

    def is_a_trackers_folder(self, folder: str) -> bool:
        return run_folder_of(f"{folder}/metrics") == folder

    def distant_configs(self, run_folder: str, log_path: str) -> list[str]:
        return [f"{run_folder}/params"] if run_folder_of(log_path) else []

    def run_name(self, config: Config) -> str | None:
        """`meta.yaml` is read before the params, which may have a `run_name` of their own."""
        names = config.named("run_name") if config.has("lifecycle_stage") else []
        return str(names[0].value) if names and names[0].value else None

    def is_deleted(self, config: Config) -> bool:
        return config.has("lifecycle_stage") and config.at((), "lifecycle_stage").text == "deleted"

    def amended_facts(self, facts: Facts, config: Config) -> Facts:
        if not config.has("lifecycle_stage"):
            return facts
        status = _STATUSES.get(config.at((), "status").number)
        return replace(facts, finished=status == "FINISHED", cut_short=status == "KILLED", crash=FAILURES.get(status))

"""DVCLive, which writes each metric to `plots/metrics/<name>.tsv` below a run's folder."""

from aitkenwatch.logs.frameworks.framework import Framework

_METRICS_FOLDER = "/plots/metrics/"


def run_folder_of(folder: str) -> str | None:
    """The run that a folder is in, if it is at or below the run's `plots/metrics/`."""
    run, found, _ = f"{folder}/".rpartition(_METRICS_FOLDER)
    return run if found else None


def metric_name(path: str) -> str:
    """A name with slashes makes folders."""
    return path.rpartition(_METRICS_FOLDER)[2].removesuffix(".tsv")


class DvcLive(Framework):
    def run_folder(self, folder: str) -> str | None:
        return run_folder_of(folder)

"""The tables that dashboards export. W&B's has a column for each run, and TensorBoard's is one series of one run."""

import re
from typing import NamedTuple

from aitkenwatch.logs.model.log import Log
from aitkenwatch.logs.model.names import without_role

_SEPARATOR = " - "
_BAND_SUFFIXES = ("__MIN", "__MAX")
"""They repeat the column, unless runs were grouped."""
_DOWNLOAD = re.compile(r"run[-_](?P<run>.*?)[-,]tag[-_](?P<tag>.+)\.csv")


class Download(NamedTuple):
    run: str
    tag: str


def downloaded_series(file_name: str) -> Download | None:
    """TensorBoard names its file `run-<run>-tag-<tag>.csv`."""
    found = _DOWNLOAD.fullmatch(file_name)
    return Download(found["run"], found["tag"]) if found else None


def _is_export(names: list[str]) -> bool:
    if not names or not all(_SEPARATOR in name for name in names):
        return any(name.endswith(_BAND_SUFFIXES) and _SEPARATOR in name for name in names)
    labels, _, metrics = zip(*(name.rpartition(_SEPARATOR) for name in names), strict=True)
    has_bands = any(metric.endswith(_BAND_SUFFIXES) for metric in metrics)
    # Without them, `Train - Loss` and `Val - Loss` are one run's.
    return has_bands or (len(set(metrics)) < len(metrics) and all(map(without_role, labels)))


def runs_in_export(log: Log) -> list[Log] | None:
    """A log for each run, if the columns are named `<run> - <metric>`. They share its points."""
    if not _is_export([name for name, _ in log.series]):
        return None
    runs: dict[str, Log] = {}
    for (name, unit), series in log.series.items():
        label, _, metric = name.rpartition(_SEPARATOR)
        # W&B's own items, such as `_step`, start with an underscore.
        if label and not metric.endswith(_BAND_SUFFIXES) and not metric.startswith("_"):
            runs.setdefault(label, Log(label=label)).series[metric, unit] = series
    return list(runs.values())

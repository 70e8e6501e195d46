"""One module a format. To add one, subclass `Reader` or `LineParser` and claim its files in `format_of`."""

import re
from functools import cache
from importlib import import_module
from typing import NamedTuple

from aitkenwatch.logs.formats.reader import Reader


class Format(NamedTuple):
    module: str
    reader: str
    one_run_per_file: bool = False
    """Otherwise all the files of this format in a folder are one run."""


TENSORBOARD = Format("tensorboard", "EventFile")
TABLE = Format("text", "TableFile", True)
JSON_LINES = Format("json_lines", "JsonFile", True)
TEXT = Format("text", "TextFile", True)
TRAINER_STATE = Format("trainer_state", "TrainerState")
WANDB = Format("wandb", "RunFile")
MLFLOW_METRIC = Format("text", "MlflowMetricFile")
MLFLOW_DATABASE = Format("mlflow_sqlite", "Database", True)

PREFERENCE = (TABLE, JSON_LINES, TENSORBOARD, WANDB, MLFLOW_METRIC, MLFLOW_DATABASE, TRAINER_STATE, TEXT)
"""Where a run is logged in several formats, the order in which they are trusted to be current and exact."""
_BY_SUFFIX = {
    "csv": TABLE, "tsv": TABLE, "jsonl": JSON_LINES, "ndjson": JSON_LINES, "wandb": WANDB,
    "txt": TEXT, "log": TEXT, "out": TEXT, "err": TEXT, "dat": TEXT, "stdout": TEXT, "stderr": TEXT,
}  # fmt: skip
MLFLOW_METRICS_FOLDER = re.compile(r"(.*/[0-9a-f]{32})/metrics(?:/|$)")
_JSON_LOG = re.compile(r"(.*[._-])?(scalars|metrics|result|log|logs|history)\.json")


def format_of(folder: str, name: str) -> Format | None:
    """The format of a file, by its name alone."""
    if "tfevents" in name:
        return None if name.endswith("profile-empty") else TENSORBOARD
    if "/metrics" in folder and MLFLOW_METRICS_FOLDER.match(folder):
        return MLFLOW_METRIC
    name = name.lower()
    suffix = name.rpartition(".")[2]
    if suffix == "json":
        return TRAINER_STATE if name == "trainer_state.json" else JSON_LINES if _JSON_LOG.fullmatch(name) else None
    if suffix in ("db", "sqlite", "sqlite3"):
        return MLFLOW_DATABASE if "mlflow" in name or "mlruns" in name else None
    return _BY_SUFFIX.get(suffix)


@cache
def reader_class(kind: Format) -> type[Reader]:
    """Formats are imported when first met, so that nobody waits for a library that their logs do not need."""
    found: type[Reader] = getattr(import_module(f"{__name__}.{kind.module}"), kind.reader)
    return found

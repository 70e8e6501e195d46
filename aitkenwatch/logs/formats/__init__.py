"""One module a format. To add one, subclass `Reader` or `LineParser` and claim its files in `format_of`."""

import re
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache
from importlib import import_module

from aitkenwatch.logs.formats.reader import Reader
from aitkenwatch.logs.frameworks import hugging_face, mlflow


class Holds(Enum):
    """What one file holds, which says how it relates to the files of its format beside it."""

    RUN = auto()
    """A run of its own, or several."""
    SESSION = auto()
    """One launch or one rank of the run that is its folder."""
    SERIES = auto()
    """One series of a run."""
    HISTORY = auto()
    """All of a run so far, which a later file repeats."""


@dataclass(frozen=True, eq=False)
class Format:
    name: str
    reader: str
    """As `module.Class`, in this package."""
    holds: Holds
    has_other_uses: bool = False
    """Whether such a file may well be no training log."""


TABLE = Format("a table", "text.TableFile", Holds.RUN, has_other_uses=True)
JSON_LINES = Format("JSON", "json_lines.JsonFile", Holds.RUN, has_other_uses=True)
TEXT = Format("text", "text.TextFile", Holds.RUN, has_other_uses=True)
TENSORBOARD = Format("an event file", "tensorboard.EventFile", Holds.SESSION)
WANDB = Format("a W&B run", "wandb.RunFile", Holds.SESSION)
MLFLOW_METRIC = Format("an MLflow metric", "mlflow_files.MetricFile", Holds.SERIES)
MLFLOW_DATABASE = Format("an MLflow database", "mlflow_sqlite.Database", Holds.RUN)
TRAINER_STATE = Format("a Trainer's state", "trainer_state.TrainerState", Holds.HISTORY)

_MOST_TRUSTED_FIRST = (TABLE, JSON_LINES, TENSORBOARD, WANDB, MLFLOW_METRIC, MLFLOW_DATABASE, TRAINER_STATE, TEXT)
_BY_SUFFIX = {
    **dict.fromkeys(("csv", "tsv"), TABLE),
    **dict.fromkeys(("jsonl", "ndjson"), JSON_LINES),
    **dict.fromkeys(("txt", "log", "out", "err", "dat", "stdout", "stderr"), TEXT),
    "wandb": WANDB,
}
_JSON_LOG = re.compile(r"(.*[._-])?(scalars|metrics|result|log|logs|history)\.json")
_MLFLOW_DATABASE = re.compile(r".*(mlflow|mlruns).*\.(db|sqlite3?)")


def format_of(folder: str, name: str) -> Format | None:
    """The format of a file, by its name alone."""
    if "tfevents" in name:
        return None if name.endswith("profile-empty") else TENSORBOARD
    if mlflow.run_folder_of(folder):
        return MLFLOW_METRIC
    name = name.lower()
    suffix = name.rpartition(".")[2]
    if name == hugging_face.STATE_FILE:
        return TRAINER_STATE
    if suffix == "json" and _JSON_LOG.fullmatch(name):
        return JSON_LINES
    if "ml" in name and _MLFLOW_DATABASE.fullmatch(name):
        return MLFLOW_DATABASE
    return _BY_SUFFIX.get(suffix)


def trust_rank(file_format: Format) -> int:
    """Where a run is logged in several formats, the lowest is the most trusted to be current and exact."""
    return _MOST_TRUSTED_FIRST.index(file_format)


@cache
def reader_class(file_format: Format) -> type[Reader]:
    """Formats are imported when first met, so that nobody waits for a library that their logs do not need."""
    module, _, name = file_format.reader.partition(".")
    found: type[Reader] = getattr(import_module(f"{__name__}.{module}"), name)
    return found


def event_record(wall_time: float, step: int = 0, scalars: dict[str, float] | None = None) -> bytes:
    """One record of an event file. With no scalars, it is the one that opens a file."""
    from aitkenwatch.logs.formats.tensorboard.events import Event
    from aitkenwatch.logs.formats.tensorboard.records import frame

    event = Event(wall_time=wall_time)
    if scalars is None:
        event.file_version = b"brain.Event:2"
    else:
        event.step = step
        for tag, value in scalars.items():
            event.summary.values.add(tag=tag.encode(), simple_value=value)
    return frame(event.SerializeToString())

"""One module a format. To add one, subclass `Reader` or `LineParser` and claim its files in `format_of`."""

import re
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache
from importlib import import_module

from aitkenwatch.logs.formats.file_names import is_compressed, is_text_without_extension, live_name
from aitkenwatch.logs.formats.gzipped import Gzipped
from aitkenwatch.logs.formats.lines import LineReader
from aitkenwatch.logs.formats.reader import Reader
from aitkenwatch.logs.frameworks import dvclive, hugging_face, mlflow
from aitkenwatch.logs.model.options import ReadOptions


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


TABLE = Format("a table", "table.TableFile", Holds.RUN, has_other_uses=True)
JSON_LINES = Format("JSON", "json_lines.JsonFile", Holds.RUN, has_other_uses=True)
TEXT = Format("text", "text.TextFile", Holds.RUN, has_other_uses=True)
TENSORBOARD = Format("an event file", "tensorboard.EventFile", Holds.SESSION)
WANDB = Format("a W&B run", "wandb.RunFile", Holds.SESSION)
MLFLOW_METRIC = Format("an MLflow metric", "mlflow_files.MetricFile", Holds.SERIES)
DVCLIVE_METRIC = Format("a DVCLive metric", "dvclive_files.MetricFile", Holds.SERIES)
DATABASE = Format("a database", "stores.Database", Holds.RUN)
TRAINER_STATE = Format("a Trainer's state", "trainer_state.TrainerState", Holds.HISTORY)

_MOST_TRUSTED_FIRST = (
    TABLE,
    JSON_LINES,
    TENSORBOARD,
    WANDB,
    MLFLOW_METRIC,
    DVCLIVE_METRIC,
    DATABASE,
    TRAINER_STATE,
    TEXT,
)
_BY_SUFFIX = {
    **dict.fromkeys(("csv", "tsv"), TABLE),
    **dict.fromkeys(("jsonl", "ndjson"), JSON_LINES),
    **dict.fromkeys(("txt", "log", "out", "err", "dat", "stdout", "stderr"), TEXT),
    **dict.fromkeys(("db", "sqlite", "sqlite3"), DATABASE),
    "wandb": WANDB,
}
_JSON_LOG = re.compile(r"(.*[._-])?(scalars|metrics|result|log|logs|history)\.json")


def format_of(folder: str, name: str) -> Format | None:
    """The format of a file, by its name alone."""
    if "tfevents" in name:
        return None if name.endswith("profile-empty") else TENSORBOARD
    if mlflow.run_folder_of(folder):
        return MLFLOW_METRIC
    name = live_name(name).lower()
    suffix = name.rpartition(".")[2] if "." in name else ""
    if name == hugging_face.STATE_FILE:
        return TRAINER_STATE
    if suffix == "json" and _JSON_LOG.fullmatch(name):
        return JSON_LINES
    if suffix == "tsv" and dvclive.run_folder_of(folder):
        return DVCLIVE_METRIC
    return _BY_SUFFIX.get(suffix) or (TEXT if is_text_without_extension(name) else None)


def trust_rank(file_format: Format) -> int:
    """Where a run is logged in several formats, the lowest is the most trusted to be current and exact."""
    return _MOST_TRUSTED_FIRST.index(file_format)


@cache
def reader_class(file_format: Format) -> type[Reader]:
    """Formats are imported when first met, so that nobody waits for a library that their logs do not need."""
    module, _, name = file_format.reader.partition(".")
    found: type[Reader] = getattr(import_module(f"{__name__}.{module}"), name)
    return found


def reader_for(path: str, file_format: Format, options: ReadOptions) -> Reader:
    """A rotated or compressed file is read as it would have been under its live name."""
    if not file_format.has_other_uses:
        return reader_class(file_format)(path, options)
    folder, slash, name = path.rpartition("/")
    reader = reader_class(file_format)(folder + slash + live_name(name), options)
    return Gzipped(reader) if is_compressed(name) and isinstance(reader, LineReader) else reader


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

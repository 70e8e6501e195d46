"""The Trainer of Hugging Face Transformers. Its `trainer_state.json` is a format, read by `formats.trainer_state`."""

import os
import re

from aitkenwatch.logs.frameworks.framework import Framework, Listing, Session
from aitkenwatch.logs.model.log import Log, SeriesKey

STATE_FILE = "trainer_state.json"

_CHECKPOINT = re.compile(r"checkpoint-(\d+)")
_SESSION_FOLDER = re.compile(r"(?P<output>.*)/runs/[A-Z][a-z]{2}\d\d_\d\d-\d\d-\d\d_[^/]*")
"""Each launch writes its events to a new folder of this kind, below `output_dir`."""
_LOSS: SeriesKey = ("train/loss", "step")
_EPOCH: SeriesKey = ("train/epoch", "step")
_RUNTIMES: tuple[SeriesKey, ...] = (
    ("train/train_runtime", "step"),
    ("train_runtime", "step"),
    ("train_runtime", "epoch"),
)
"""The time that training took, which is logged once, on closing."""
_PRINTED_RUNTIME = "'train_runtime'"
_PRINTED_LOSS = "{'loss'"


class HuggingFace(Framework):
    closing_averages = ("train_loss", "train/train_loss")
    config_names = ("training_args",)
    config_tags = ("args/text_summary",)

    def worth_reading(self, folder_name: str, listing: Listing) -> Listing | None:
        if not _CHECKPOINT.fullmatch(folder_name):
            return None
        return Listing(files=[name for name in listing.files if name.lower() == STATE_FILE], folders=[])

    def checkpoint_number(self, folder_name: str) -> int | None:
        found = _CHECKPOINT.fullmatch(folder_name)
        return int(found[1]) if found else None

    def run_folder(self, folder: str) -> str | None:
        if _CHECKPOINT.fullmatch(folder.rpartition("/")[2]):
            return os.path.dirname(folder)
        return None

    def session(self, folder: str, log: Log) -> Session | None:
        if _LOSS not in log.series or _EPOCH not in log.series:
            return None
        found = _SESSION_FOLDER.fullmatch(folder)
        if found is None:
            return None
        loss = log.series[_LOSS].points()
        if loss.wall is None:
            return None
        return Session(run_folder=found["output"], began=float(loss.wall[0]), first_steps=loss.step[:2])

    def starts_over(self, later: Log, earlier: list[Log]) -> bool:
        """A rerun that logs less often starts at a later step, but its epoch gives it away."""
        before = [log.series[_EPOCH] for log in earlier if _EPOCH in log.series]
        if not before or _EPOCH not in later.series:
            return False
        old, new = before[-1].points(), later.series[_EPOCH].points()
        return bool(new.step[0] > old.step[-1] and new.value[0] < old.value[-1])

    def has_finished(self, log: Log) -> bool:
        return not log.series.keys().isdisjoint(_RUNTIMES)

    def plain_console(self, text: str) -> str:
        """The closing line's `train_loss` is the mean of the whole run, and no point."""
        if _PRINTED_RUNTIME not in text:
            return text
        return "\n".join("" if _PRINTED_RUNTIME in line else line for line in text.split("\n"))

    def console_finished(self, text: str) -> bool | None:
        closed, logged = text.rfind(_PRINTED_RUNTIME), text.rfind(_PRINTED_LOSS)
        if closed < 0 and logged < 0:
            return None
        return closed > logged

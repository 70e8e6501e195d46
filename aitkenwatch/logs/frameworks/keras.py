"""Keras: its TensorBoard callback and its progress bars."""

import re

from aitkenwatch.logs.frameworks.checkpoint_names import usual_saved_at
from aitkenwatch.logs.frameworks.framework import Framework
from aitkenwatch.logs.model.checkpoints import SavedAt
from aitkenwatch.logs.model.log import Log

_BAR = re.compile(
    r"""
    [ ]*+ (?P<done>\d++) / (?P<total>\d++|Unknown) [ ]
    (?: \[[=>.]++\][ ]    # Keras 2
      | ━++[ ]            # Keras 3
      | -[ ](?=\d++s)     # verbose=2, which prints no bar
    )
    """,
    re.VERBOSE,
)
_BAR_OR_EPOCH = re.compile(r"\n( *+\d++/.*|Epoch \d++/.*)")
_WEIGHTS = (".keras", ".h5", ".hdf5")
_PADDED_EPOCH = re.compile(r"(?:weights|model|checkpoint|cp)[._-](\d{2,4})(?:-|\.[a-z])")
"""As the documentation's `weights.{epoch:02d}-{val_loss:.2f}.keras` writes it."""


class Keras(Framework):
    def __init__(self) -> None:
        self._batches: str | None = None
        """The length of this epoch's first finished bar."""
        self._validated = False

    def has_role_folders(self, log: Log) -> bool:
        return any(name.startswith(("epoch_", "batch_")) for name, _ in log.series)

    def steps_are_epochs(self, name: str) -> bool:
        return name.rpartition("/")[2].startswith("epoch_")

    def plain_console(self, text: str) -> str:
        if "/" not in text:
            return text
        return _BAR_OR_EPOCH.sub(lambda found: "\n" + self._plain_line(found[1]), "\n" + text).removeprefix("\n")

    def _plain_line(self, line: str) -> str:
        """A bar is redrawn many times an epoch; only the finished one holds the epoch's values."""
        bar = _BAR.match(line)
        if bar is None:
            if line.startswith("Epoch"):
                self._batches = None
                self._validated = False
            return line
        is_finished = bar["done"] == bar["total"] and "ETA: " not in line
        if not is_finished or self._validated:
            return ""
        self._batches = self._batches or bar["total"]
        self._validated = "val_" in line
        if bar["total"] != self._batches:
            # A bar of another length under the same epoch is `evaluate` or `predict`.
            return ""
        timings_and_name, colon, values = line[bar.end() :].partition(": ")
        first_name = timings_and_name.rpartition(" - ")[2]
        return first_name + colon + values

    def saved_at(self, folder: str, name: str) -> SavedAt | None:
        """`ModelCheckpoint` numbers epochs from 1, though `CSVLogger` and the event files number them from 0."""
        if not name.endswith(_WEIGHTS):
            return None
        padded = _PADDED_EPOCH.match(name)
        epoch = float(padded[1]) if padded else usual_saved_at(name).epoch
        return None if epoch is None else SavedAt(epoch=epoch, first_epoch=1)

"""A callback for Keras 3, on any of its backends."""

import inspect
import json
import os
import sys
import time
from pathlib import Path
from typing import Any, Unpack

import keras

from aitkenwatch.integrations.core.folders import own_among, unused_path
from aitkenwatch.integrations.core.guard import guarded
from aitkenwatch.integrations.core.options import Folder, Keywords, Options
from aitkenwatch.integrations.core.plan_file import write_plan_file
from aitkenwatch.integrations.core.ranks import ALONE, running_ranks
from aitkenwatch.integrations.core.supervisor import Order, Place, Supervisor
from aitkenwatch.logs.model.facts import Facts
from aitkenwatch.logs.model.measures import is_guess
from aitkenwatch.logs.model.names import Kind, is_generic, meaning_of

HISTORY_NAME = ".aitkenwatch-history"
"""A Keras checkpoint has no room for a callback's state, so that is in the job's folder. Watchers skip the name."""
HISTORY_SECONDS = 10.0
"""Chosen: the most training that the history on disk may lack, if the job is killed."""
_MODES = {Kind.LOSS: "min", Kind.SCORE: "max"}


def _callbacks_of_the_fit() -> list[Any]:
    """Keras tells a callback nothing of the others, but it is their list that calls it."""
    frame = inspect.currentframe()
    while frame is not None:
        if isinstance(caller := frame.f_locals.get("self"), keras.callbacks.CallbackList):
            return list(caller.callbacks)
        frame = frame.f_back
    return []


def _own_tables(others: list[Any]) -> list[Path]:
    """A file that is named for its run, like `logs/wide.csv`, lies beside those of other runs."""
    names = [os.fspath(it.filename) for it in others if isinstance(it, keras.callbacks.CSVLogger)]
    return [Path(name) for name in names if is_generic(Path(name).stem) and own_among([os.path.dirname(name)])]


def _folders(others: list[Any]) -> list[Folder | None]:
    events = [it.log_dir for it in others if isinstance(it, keras.callbacks.TensorBoard)]
    return [*(table.parent for table in _own_tables(others)), *events]


def _facts(epochs: int | None, others: list[Any]) -> Facts:
    cuts_the_rate = any(isinstance(it, keras.callbacks.ReduceLROnPlateau) for it in others)
    selecting = [it for it in others if isinstance(it, keras.callbacks.ModelCheckpoint) and it.save_best_only]
    selector = selecting[0] if len(selecting) == 1 else None
    return Facts(
        last_step=epochs - 1 if epochs else None,
        schedule="plateau" if cuts_the_rate else None,
        selected_by=selector and selector.monitor,
        selected_mode=selector.mode if selector and selector.mode != "auto" else None,
    )


class ForecastStopping(keras.callbacks.Callback):  # type: ignore[misc]
    """Saves the weights and ends the fit, on the stop policy's verdict or on a request from outside.

    Args:
        monitor: The series to judge the run by, alone.
        folder: This job's own, where it looks for a request and saves. Its loggers' folders are looked in anyway.
        restore_best_weights: As in `EarlyStopping`: the fit ends with the weights that were best by `monitor`, or
            else by the validation loss.
        save: False stops without saving.
        options: Those of `core.options.Options`.
    """

    def __init__(
        self,
        monitor: str | None = None,
        *,
        folder: Folder | None = None,
        restore_best_weights: bool = False,
        save: bool = True,
        **options: Unpack[Keywords],
    ) -> None:
        super().__init__()
        self._supervisor = Supervisor(Options(monitor=monitor, folder=folder, **options))
        self._restores = restore_best_weights
        self._saves = save
        self._reset()

    def _reset(self) -> None:
        self._has_begun = False
        self._is_stopping = False
        self._keeper: Any = None
        self._epoch = 0
        self._batch = 0
        self._steps_done = 0
        self._history_kept = time.monotonic()
        self.stopped_epoch = 0
        self.saved: str | None = None
        """The weights that it saved."""

    def on_train_begin(self, logs: Any = None) -> None:
        self._reset()

    @guarded
    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        """Only the first epoch's number shows a resume, whether by `initial_epoch` or by `BackupAndRestore`."""
        self._epoch = epoch
        if self._has_begun:
            return
        self._has_begun = True
        self._steps_done = epoch * (self.params.get("steps") or 0)
        others = guarded(_callbacks_of_the_fit)() or []
        self._supervisor.begin(
            ranks=guarded(running_ranks)() or ALONE,
            is_resumed=epoch > 0,
            unit="epoch",
            facts=lambda: _facts(self.params.get("epochs"), others),
            folders=lambda: _folders(others),
        )
        for table in _own_tables(others) if self._supervisor.ranks.is_first else ():
            write_plan_file(table, self._supervisor.facts)
        path = self._history_path()
        if epoch > 0 and not self._supervisor.history and path and path.exists():
            self._supervisor.load_state(json.loads(path.read_text()))

    def on_train_batch_begin(self, batch: int, logs: Any = None) -> None:
        """Not at a batch's end, where a hook makes Keras wait for the device at every step."""
        self._batch = batch
        if batch and not self._is_stopping and self._supervisor.is_due("step"):
            self._look("step", steps_done=self._steps_done + batch, epochs_done=self._epoch)

    @guarded
    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        whole_epoch = None if self._is_stopping else self.params.get("steps")
        self._steps_done += whole_epoch or self._batch + 1
        self._keep_best(epoch, logs)
        # An epoch that a stop has cut short is no point of the curves.
        if not self._is_stopping:
            self._epoch = epoch + 1
            self._record(epoch, logs)
            if self._supervisor.is_due("epoch"):
                self._look("epoch", steps_done=self._steps_done, epochs_done=self._epoch)
        if self._is_stopping and not self._save():
            self._is_stopping = self.model.stop_training = False
        if self._is_stopping:
            self.stopped_epoch = epoch
        elif time.monotonic() - self._history_kept > HISTORY_SECONDS:
            self._keep_history()

    @guarded
    def on_train_end(self, logs: Any = None) -> None:
        self._keep_history()
        if self._keeper is not None:
            guarded(self._keeper.on_train_end)(logs)
        self._supervisor.end(step=self._steps_done, epoch=self._epoch, saved=self.saved)

    @guarded
    def _record(self, epoch: int, logs: dict[str, Any]) -> None:
        rate = getattr(self.model.optimizer, "learning_rate", None)
        if rate is not None and "learning_rate" not in logs:
            logs = logs | {"learning_rate": keras.ops.convert_to_numpy(rate)}
        self._supervisor.record(epoch, logs)

    @guarded
    def _look(self, place: Place, steps_done: int, epochs_done: int) -> None:
        order = self._supervisor.look(place, self._supervisor.options.allows_a_stop(steps_done, epochs_done))
        if order is Order.SAVE:
            self._save()
        elif order.stops:
            # Keras finishes the batch and ends the epoch, and the weights are saved there.
            self._is_stopping = self.model.stop_training = True

    def _save(self) -> bool:
        return not self._saves or self._supervisor.confirm_save(bool(self._write_weights()))

    @guarded
    def _write_weights(self) -> bool:
        if self._supervisor.ranks.is_first:
            folder = self._supervisor.folder_to_save_in()
            os.makedirs(folder, exist_ok=True)
            path = unused_path(folder, f"stopped-epoch{self._epoch}", ".weights.h5")
            self.model.save_weights(path)
            self.saved = path
        return True

    def _history_path(self) -> Path | None:
        folder = self._supervisor.folder
        return None if folder is None else Path(folder, HISTORY_NAME)

    @guarded
    def _keep_history(self) -> None:
        self._history_kept = time.monotonic()
        if path := self._history_path():
            path.parent.mkdir(parents=True, exist_ok=True)
            draft = path.with_suffix(".draft")
            draft.write_text(json.dumps(self._supervisor.state()))
            draft.replace(path)

    @guarded
    def _keep_best(self, epoch: int, logs: dict[str, Any]) -> None:
        """Keras's own callback does it, with a patience that never runs out."""
        if not self._restores:
            return
        options = self._supervisor.options
        monitor = options.monitor or ("val_loss" if "val_loss" in logs else "loss")
        # With `validation_freq`, the first epochs have no validation loss.
        if self._keeper is None or (monitor == "val_loss" and self._keeper.monitor != monitor):
            by_name = "auto" if is_guess(monitor) else _MODES.get(meaning_of(monitor).kind, "auto")
            self._keeper = keras.callbacks.EarlyStopping(
                monitor=monitor,
                mode=options.mode if options.monitor and options.mode != "auto" else by_name,
                patience=sys.maxsize,
                restore_best_weights=True,
            )
            self._keeper.set_model(self.model)
            self._keeper.on_train_begin()
        if self._keeper.monitor in logs:
            self._keeper.on_epoch_end(epoch, logs)

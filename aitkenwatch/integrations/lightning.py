"""A callback for PyTorch Lightning, under either of its names."""

import os
import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Unpack

from aitkenwatch.integrations.core.folders import own_among, tell_mlflow, unused_path
from aitkenwatch.integrations.core.guard import guarded
from aitkenwatch.integrations.core.history import EPOCH
from aitkenwatch.integrations.core.options import Folder, Keywords, Options
from aitkenwatch.integrations.core.plan_file import EVENTS, write_plan_file
from aitkenwatch.integrations.core.ranks import Ranks
from aitkenwatch.integrations.core.supervisor import Order, Place, Supervisor
from aitkenwatch.logs import frameworks
from aitkenwatch.logs.model.facts import Facts
from aitkenwatch.logs.model.names import Kind, meaning_of


def _package() -> str:
    """The two packages have classes of their own, and a Trainer refuses the other's callbacks."""
    uses_the_older = "pytorch_lightning" in sys.modules and "lightning.pytorch" not in sys.modules
    has_only_the_older = find_spec("lightning") is None and find_spec("pytorch_lightning") is not None
    return "pytorch_lightning" if uses_the_older or has_only_the_older else "lightning.pytorch"


callbacks = import_module(f"{_package()}.callbacks")
loggers = import_module(callbacks.__name__.replace(".callbacks", ".loggers"))

RETURNED_LOSS = "training loss"
"""What `training_step` returns. It stands in until the module logs a training loss of its own."""
_USUAL_LOG_INTERVAL = 50
"""Lightning's default, for a Trainer that logs no steps."""


def _steps_done(trainer: Any) -> int:
    """The loggers' axis. `global_step` counts each optimizer's steps, and so runs ahead where there are several."""
    return int(trainer.fit_loop.epoch_loop._batches_that_stepped)


def _plan(trainer: Any) -> Facts:
    has_time_limit = any(isinstance(it, callbacks.Timer) and it.time_remaining() for it in trainer.callbacks)
    has_step_limit = trainer.max_steps > 0
    if has_time_limit or (has_step_limit and len(trainer.optimizers) > 1):
        return Facts()
    epochs = trainer.max_epochs if trainer.max_epochs > 0 else None
    if epochs and trainer.num_training_batches == float("inf"):
        # The length of an epoch will show only as epochs end.
        if has_step_limit:
            return Facts(steps=trainer.max_steps, epochs=epochs, ends_at="the first")
        return Facts(epochs=epochs)
    steps = trainer.estimated_stepping_batches
    return Facts(last_step=steps - 1) if 1 < steps < float("inf") else Facts()


def _facts(trainer: Any) -> Facts:
    """The schedule and the selected metric are put as a config would put them, and read by the same rules."""
    plan = _plan(trainer)
    config: dict[str, Any] = {}
    for scheduled in trainer.lr_scheduler_configs[:1]:
        scheduler = scheduled.scheduler
        config["lr_scheduler"] = {"name": type(scheduler).__name__, "T_max": getattr(scheduler, "T_max", None)}
        config["max_epochs"] = trainer.max_epochs if scheduled.interval == "epoch" else plan.last_step
    config["checkpoint"] = [
        {"monitor": checkpoint.monitor, "mode": checkpoint.mode}
        for checkpoint in trainer.checkpoint_callbacks
        if getattr(checkpoint, "monitor", None)
    ]
    stated = frameworks.facts_of(config)
    return plan.overlaid(
        Facts(schedule=stated.schedule, selected_by=stated.selected_by, selected_mode=stated.selected_mode)
    )


@guarded
def _mlflow_folder(logger: Any, own_folder: str | None) -> str:
    """Only MLflow's file store has a `save_dir`, in which each run has a folder."""
    in_the_store = logger.save_dir and os.path.join(logger.save_dir, logger.experiment_id, logger.run_id)
    return tell_mlflow(logger.experiment, logger.run_id, own_folder or in_the_store)


def _own_logs(trainer: Any) -> list[Path]:
    names = {loggers.CSVLogger: "metrics.csv", loggers.TensorBoardLogger: EVENTS}
    return [
        Path(folder, name)
        for logger in trainer.loggers
        for sort, name in names.items()
        if isinstance(logger, sort)
        for folder in own_among([logger.log_dir])
    ]


def _folders(trainer: Any, named: Folder | None) -> list[str | None]:
    """Never `trainer.log_dir`: with most loggers that is a root which all jobs share."""
    own = [str(log.parent) for log in _own_logs(trainer)]
    foremost = os.fspath(named) if named else next(iter(own), None)
    told = [_mlflow_folder(it, foremost) for it in trainer.loggers if isinstance(it, loggers.MLFlowLogger)]
    return [*own, *told]


def _is_a_training_loss(name: str) -> bool:
    meaning = meaning_of(name)
    return meaning.kind is Kind.LOSS and meaning.role != "validation"


class ForecastStopping(callbacks.EarlyStopping):  # type: ignore[misc,name-defined]
    """Saves a checkpoint and ends the fit, on the stop policy's verdict or on a request from outside.

    It is an `EarlyStopping` because Lightning calls only those, and checkpoints, after the module's own
    `on_train_epoch_end` has logged.

    Args:
        monitor: The series to judge the run by, alone.
        folder: This job's own, where it looks for a request and saves. Its loggers' folders are looked in anyway.
        save: False stops without a checkpoint of its own.
        options: Those of `core.options.Options`.
    """

    def __init__(
        self,
        monitor: str | None = None,
        *,
        folder: Folder | None = None,
        save: bool = True,
        **options: Unpack[Keywords],
    ) -> None:
        super().__init__(monitor=monitor, mode="max" if options.get("mode") == "max" else "min")
        self._supervisor = Supervisor(Options(monitor=monitor, folder=folder, **options))
        self._saves = save
        self._is_training = False
        self._logs_its_loss = False
        self._stopped_at: tuple[int, float] | None = None
        self.saved: str | None = None
        """The checkpoint that it saved."""

    @property
    def state_key(self) -> str:
        return "aitkenwatch.ForecastStopping"

    def state_dict(self) -> dict[str, Any]:
        return self._supervisor.state() or {}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self._supervisor.load_state(state_dict)

    @guarded
    def on_train_start(self, trainer: Any, pl_module: Any) -> None:
        self._is_training = True
        self._logs_its_loss = False
        self._stopped_at = self.saved = None
        self._supervisor.begin(
            ranks=Ranks(
                is_first=trainer.is_global_zero,
                broadcast=trainer.strategy.broadcast if trainer.world_size > 1 else None,
            ),
            is_resumed=trainer.global_step > 0,
            unit="step",
            facts=lambda: _facts(trainer),
            folders=lambda: _folders(trainer, self._supervisor.options.folder),
        )
        for log in _own_logs(trainer) if trainer.is_global_zero else ():
            write_plan_file(log, self._supervisor.facts)

    @guarded
    def on_train_batch_end(self, trainer: Any, pl_module: Any, outputs: Any, batch: Any, batch_idx: int) -> None:
        is_last = trainer.is_last_batch
        is_accumulating = (batch_idx + 1) % trainer.accumulate_grad_batches and not is_last
        if is_accumulating or not self._is_training:
            return
        step = _steps_done(trainer)
        if (step + 1) % (trainer.log_every_n_steps or _USUAL_LOG_INTERVAL) == 0:
            self._record(trainer, "step", step, outputs)
        # The end of the epoch is about to come, and a checkpoint from there resumes exactly.
        if not is_last and self._supervisor.is_due("step"):
            self._look(trainer, "step", steps_done=step + 1)

    @guarded
    def on_validation_end(self, trainer: Any, pl_module: Any) -> None:
        if not self._is_training or trainer.state.fn != "fit" or trainer.sanity_checking:
            return
        step = _steps_done(trainer)
        self._record(trainer, "validation", step)
        if not trainer.is_last_batch and self._supervisor.is_due("validation"):
            self._look(trainer, "validation", steps_done=step + 1)

    @guarded
    def on_train_epoch_end(self, trainer: Any, pl_module: Any) -> None:
        if not self._is_training:
            return
        steps_done = _steps_done(trainer)
        self._record(trainer, "epoch", steps_done - 1)
        if self._supervisor.is_due("epoch"):
            self._look(trainer, "epoch", steps_done=steps_done)

    @guarded
    def teardown(self, trainer: Any, pl_module: Any, stage: str) -> None:
        """The last hook, after every other callback has saved."""
        if stage == "fit":
            self._is_training = False
            step, epoch = self._stopped_at or (None, None)
            self._supervisor.end(step=step, epoch=epoch, saved=self.saved)

    @guarded
    def _record(self, trainer: Any, place: Place, step: int, outputs: Any = None) -> None:
        # `callback_metrics` keeps old values beside new ones. Either may reduce over the ranks, so this comes first.
        fresh = trainer._logger_connector.metrics["callback"]
        # What is logged both ways has a plain name too, which stands for each of the two in turn.
        values = {
            name: value
            for name, value in fresh.items()
            if f"{name}_step" not in fresh and (f"{name}_epoch" not in fresh or name == self.monitor)
        }
        if place != "validation" and not self._logs_its_loss:
            self._logs_its_loss = any(map(_is_a_training_loss, values))
            if self._logs_its_loss:
                self._supervisor.history.forget(RETURNED_LOSS)
            elif isinstance(outputs, dict) and "loss" in outputs:
                values[RETURNED_LOSS] = outputs["loss"]
        if not values:
            return
        values[EPOCH] = trainer.current_epoch
        for optimizer in trainer.optimizers[:1]:
            values.setdefault("lr", max(group.get("lr") or 0.0 for group in optimizer.param_groups))
        self._supervisor.record(step, values)

    def _look(self, trainer: Any, place: Place, steps_done: int) -> None:
        epochs_done = trainer.fit_loop.epoch_progress.current.processed
        may_stop = trainer.fit_loop._can_stop_early and self._supervisor.options.allows_a_stop(steps_done, epochs_done)
        order = self._supervisor.look(place, may_stop)
        if order is Order.GO_ON:
            return
        if self._saves and not self._supervisor.confirm_save(bool(self._save(trainer))):
            return
        if order.stops:
            trainer.should_stop = True
            self._is_training = False
            self._stopped_at = (steps_done, epochs_done)
            self.stopped_epoch = trainer.current_epoch

    @guarded
    def _checkpoint_path(self, trainer: Any) -> str:
        named = self._supervisor.options.folder
        usual = getattr(trainer.checkpoint_callback, "dirpath", None)
        folder = named or usual or self._supervisor.folder_to_save_in()
        stem = f"stopped-epoch={trainer.current_epoch}-step={trainer.global_step}"
        return unused_path(os.fspath(folder), stem, ".ckpt")

    @guarded
    def _save(self, trainer: Any) -> bool:
        path = trainer.strategy.broadcast(self._checkpoint_path(trainer))
        if path is None:
            return False
        try:
            trainer.save_checkpoint(path)
        except Exception:
            # The ranks that did not fail are waiting at the barrier with which `save_checkpoint` ends.
            trainer.strategy.barrier()
            raise
        self.saved = path
        return True

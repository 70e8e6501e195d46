"""A callback for the Trainer of Hugging Face Transformers."""

import os
from dataclasses import replace
from typing import Any, Unpack

from accelerate.utils import broadcast_object_list
from transformers import TrainerCallback

from aitkenwatch.integrations.core.guard import guarded
from aitkenwatch.integrations.core.options import Folder, Keywords, Options
from aitkenwatch.integrations.core.ranks import Ranks, by_object_list
from aitkenwatch.integrations.core.supervisor import Order, Place, Supervisor
from aitkenwatch.logs import frameworks
from aitkenwatch.logs.model.facts import Facts

_CLOSING = "train_runtime"
"""It marks the row that sums up a whole training, whose `train_loss` is no point of a curve."""


def _facts(args: Any, state: Any) -> Facts:
    return replace(frameworks.facts_of(args.to_dict()).without_plan(), last_step=state.max_steps)


def _as_logged(monitor: str | None, args: Any) -> str | None:
    if monitor is None or monitor.startswith("eval_"):
        return monitor
    if monitor.startswith("train_") or args.eval_strategy == "no":
        return monitor.removeprefix("train_")
    return f"eval_{monitor}"


def _folders(args: Any) -> list[str | None]:
    """TensorBoard's is an argument up to Transformers 4, and a variable from 5."""
    events = getattr(args, "logging_dir", None) or os.environ.get("TENSORBOARD_LOGGING_DIR")
    uses_events = events and "tensorboard" in args.report_to
    return [args.output_dir, os.path.expanduser(events) if events and uses_events else None]


class ForecastStopping(TrainerCallback):  # type: ignore[misc]
    """Has the Trainer save a checkpoint and end, on the stop policy's verdict or on a request from outside.

    It keeps nothing in a checkpoint, since the Trainer's own `log_history` is there.

    Args:
        monitor: The series to judge the run by, alone. If the Trainer evaluates, a plain name means `eval_NAME`, as in
            `metric_for_best_model`, and `train_NAME` means what it logs in training.
        folder: One more folder to look in for a request, beside `output_dir`.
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
        self._options = Options(monitor=monitor, folder=folder, **options)
        self._supervisor = Supervisor(self._options)
        self._saves = save
        self._is_training = False
        self._order = Order.GO_ON
        """One that waits for its checkpoint."""
        self.saved: str | None = None
        """The checkpoint that was saved for it."""

    @guarded
    def on_train_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self._is_training = True
        self._order, self.saved = Order.GO_ON, None
        self._supervisor = Supervisor(replace(self._options, monitor=_as_logged(self._options.monitor, args)))
        for row in state.log_history:
            self._record(row.get("step"), row)
        self._supervisor.begin(
            ranks=Ranks(
                is_first=state.is_world_process_zero,
                broadcast=by_object_list(broadcast_object_list) if args.world_size > 1 else None,
            ),
            is_resumed=state.global_step > 0,
            unit="step",
            facts=lambda: _facts(args, state),
            folders=lambda: _folders(args),
        )

    @guarded
    def _record(self, step: float, row: dict[str, Any]) -> None:
        if _CLOSING not in row:
            self._supervisor.history.add(step, row)

    def on_log(self, args: Any, state: Any, control: Any, logs: Any = None, **_: Any) -> None:
        if self._is_training and logs:
            self._record(state.global_step, logs)

    @guarded
    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        # Where an evaluation is about to come, it is better to look after it.
        if self._order is Order.GO_ON and not control.should_evaluate and self._supervisor.is_due("step"):
            self._look(args, state, control, "step")
        if self._order is not Order.GO_ON:
            control.should_save = True
            if args.save_strategy == "best":
                # After an evaluation this strategy overrules `should_save`.
                control.should_evaluate = False

    @guarded
    def on_evaluate(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        is_between_steps = self._is_training and state.global_step > 0 and not control.should_training_stop
        if is_between_steps and self._order is Order.GO_ON and self._supervisor.is_due("validation"):
            self._look(args, state, control, "validation")

    def _look(self, args: Any, state: Any, control: Any, place: Place) -> None:
        order = self._supervisor.look(
            place, self._supervisor.options.allows_a_stop(state.global_step, state.epoch or 0)
        )
        # The Trainer deletes old checkpoints to make room for a new one.
        would_displace = order is Order.STOP_BROKEN and bool(args.save_total_limit)
        if order is not Order.GO_ON and self._saves and not would_displace:
            self._order = order
            control.should_save = True
        elif order.stops:
            self._stop(control)

    @guarded
    def on_save(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        order, self._order = self._order, Order.GO_ON
        if order.stops:
            self._stop(control)
            self.saved = os.path.join(args.output_dir, f"checkpoint-{state.global_step}")

    def _stop(self, control: Any) -> None:
        control.should_training_stop = True
        self._is_training = False

    @guarded
    def on_train_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self._is_training = False
        # `save_total_limit` may have removed it in favour of the best.
        kept = [path for path in (self.saved, state.best_model_checkpoint) if path and os.path.isdir(path)]
        self.saved = next(iter(kept), None) if self.saved else None
        self._supervisor.end(step=state.global_step, epoch=state.epoch, saved=self.saved)

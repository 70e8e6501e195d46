"""Early stopping for any training loop. It needs no framework."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any, Unpack

from aitkenwatch.engine import SCHEDULES
from aitkenwatch.integrations.core.guard import guarded
from aitkenwatch.integrations.core.history import EPOCH, number_of
from aitkenwatch.integrations.core.options import Folder, Keywords, Options
from aitkenwatch.integrations.core.ranks import ALONE, Ranks, running_ranks
from aitkenwatch.integrations.core.supervisor import Supervisor
from aitkenwatch.logs.model.facts import Facts

__all__ = ["ALONE", "Ranks", "Stopper"]


class Stopper:
    """Says when to stop: on the stop policy's verdict, or on a request from outside.

        stopper = Stopper("runs/a", total_steps=STEPS)
        for step in range(1, STEPS + 1):
            ...
            if stopper.should_stop(step, loss=loss, val_loss=val_loss):
                break
        save(path)
        stopper.finish(saved=path)

    Args:
        folder: This job's own, where it looks for a request and leaves its record.
        total_steps, total_epochs: The plan.
        monitor: The series to judge the run by, alone.
        schedule: The learning rate's, such as "cosine", where it is known.
        ranks: The job's processes. By default, PyTorch's or JAX's process group, if there is one.
        options: Those of `core.options.Options`.
    """

    def __init__(
        self,
        folder: Folder | None = None,
        *,
        total_steps: float | None = None,
        total_epochs: float | None = None,
        monitor: str | None = None,
        schedule: str | None = None,
        ranks: Ranks | None = None,
        **options: Unpack[Keywords],
    ) -> None:
        for name, total in (("total_steps", total_steps), ("total_epochs", total_epochs)):
            if total is not None and not (isinstance(total, Real) and 0 < total < math.inf):
                raise ValueError(f"{name} must be a positive number or None, not {total!r}")
        if schedule is not None and schedule not in SCHEDULES:
            raise ValueError(f"schedule must be one of {', '.join(SCHEDULES)}, not {schedule!r}")
        self._supervisor = Supervisor(Options(folder=folder, monitor=monitor, **options))
        self._facts = Facts(
            steps=total_steps,
            epochs=total_epochs,
            ends_at="the first" if total_steps and total_epochs else None,
            schedule=schedule,
        )
        self._ranks = ranks
        self._has_begun = False
        self._counts_epochs = False
        self._is_stopping = False
        self._step: float | None = None
        self._epoch: float | None = None
        self.verdict: str | None = None
        self.reason: str | None = None
        """Why it said to stop. Only the first rank knows."""

    def should_stop(
        self,
        step: float | None = None,
        values: Mapping[str, Any] | None = None,
        *,
        epoch: float | None = None,
        **named_values: Any,
    ) -> bool:
        """Takes what has just been measured, if anything, under the names that a log would give it.

        Give the step, the epoch or both; one that is left out stays as it was. Every rank must make the same calls,
        though only the first needs to give values. A tensor is read at once, which waits for its device.
        """
        if self._is_stopping:
            return True
        if not self._has_begun:
            self._begin(counts_epochs=step is None and epoch is not None)
        if step is not None:
            self._step = step
        if epoch is not None:
            self._epoch = epoch
        if values or named_values:
            self._record(values, named_values)
        if self._supervisor.is_due("step"):
            self._look()
        return self._is_stopping

    def _begin(self, counts_epochs: bool) -> None:
        """At the first call, because a process group or a tracker may be started after the stopper is made."""
        self._has_begun = True
        self._counts_epochs = counts_epochs
        self._supervisor.begin(
            ranks=self._ranks or guarded(running_ranks)() or ALONE,
            is_resumed=bool(self._supervisor.history),
            unit="epoch" if counts_epochs else "step",
            facts=lambda: self._facts,
            folders=list,
        )

    @guarded
    def _record(self, values: Mapping[str, Any] | None, row: dict[str, Any]) -> None:
        if values:
            row.update(values)
        at = self._epoch if self._counts_epochs else self._step
        if self._epoch is not None and not self._counts_epochs:
            row[EPOCH] = self._epoch
        if at is None or not math.isfinite(at):
            raise ValueError(f"values need a step or an epoch, not {at!r}")
        self._supervisor.history.add(float(at), row)

    @guarded
    def _may_stop(self) -> bool:
        options = self._supervisor.options
        if (options.min_epochs and self._epoch is None) or (options.min_steps and self._step is None):
            raise ValueError("should_stop must be given the epoch for min_epochs, and the step for min_steps")
        return options.allows_a_stop(self._step or 0, self._epoch or 0)

    def _look(self) -> None:
        self._is_stopping = self._supervisor.look("step", bool(self._may_stop())).stops
        if request := self._supervisor.request:
            self.verdict, self.reason = request.verdict, request.reason

    @guarded
    def finish(self, saved: Folder | None = None) -> None:
        """Call it after the last save. If the job was stopped, it leaves the record and removes the request."""
        self._supervisor.end(step=number_of(self._step), epoch=number_of(self._epoch), saved=saved)

    def state_dict(self) -> dict[str, Any]:
        """The history, to be kept in a checkpoint."""
        return self._supervisor.state() or {}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self._supervisor.load_state(state)

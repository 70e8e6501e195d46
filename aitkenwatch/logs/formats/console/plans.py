"""The plan that the lines of progress state, as in `step 10/500` and `epoch 3/10`."""

from dataclasses import replace

import numpy as np

from aitkenwatch.logs.formats.columns import Column, Columns, plan_in
from aitkenwatch.logs.model.facts import Facts

_EPOCHS_TO_BE_SURE = 2
"""Tuned: a step that is seldom printed may be later in one epoch than in the one before by chance."""


class StatedPlan:
    """Follows one log."""

    def __init__(self) -> None:
        self._epochs: list[float | None] = []
        self._steps: list[float | None] = []
        """Each holds the latest total, once there has been one."""
        self._total_within_epochs: float | None = None
        self._last_epoch = np.nan
        self._last_step = np.nan
        self._epochs_run_through = 0
        self._steps_start_again = False

    def take_totals(self, columns: Columns, *, by_pattern: bool) -> None:
        """Take the totals out of a block's columns."""
        if epochs := columns.pop("total epochs", None):
            self._epochs = [plan_in(epochs.values)]
        totals = columns.pop("total steps", None)
        if totals is None:
            return
        is_within = np.zeros(len(totals.rows), dtype=bool)
        if "epoch" in columns and not by_pattern:
            is_within = ~np.isnan(columns["epoch"].values[totals.rows])
        if not is_within.all():
            self._steps = [plan_in(totals.values[~is_within])]
        if is_within.any() and "step" in columns:
            self._take_within_epochs(Column(totals.rows[is_within], totals.values[is_within]), columns)

    def _take_within_epochs(self, totals: Column, columns: Columns) -> None:
        """Within an epoch, `of 391` is the length of that epoch, unless the step runs on from one to the next."""
        epoch = np.concatenate(([self._last_epoch], columns["epoch"].values[totals.rows]))
        step = np.concatenate(([self._last_step], columns["step"].values[totals.rows]))
        is_new_epoch = epoch[1:] > epoch[:-1]
        is_whole = epoch[1:] == np.floor(epoch[1:])
        runs_on = step[1:] > step[:-1]
        self._epochs_run_through += int(np.count_nonzero(is_new_epoch & is_whole & runs_on))
        self._steps_start_again |= bool((is_new_epoch & ~runs_on).any())
        self._last_epoch, self._last_step = epoch[-1], step[-1]
        self._total_within_epochs = plan_in(totals.values)

    def laid_over(self, facts: Facts) -> Facts:
        steps = self._steps
        if self._epochs_run_through >= _EPOCHS_TO_BE_SURE and not self._steps_start_again:
            steps = steps or [self._total_within_epochs]
        if self._epochs:
            facts = replace(facts, epochs=self._epochs[0], ends_at=None)
        if steps:
            facts = replace(facts, steps=steps[0], ends_at=None, last_step=None)
        return facts

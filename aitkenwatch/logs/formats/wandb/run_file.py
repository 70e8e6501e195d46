"""Reads a run file's history as rows, and its config and its exit as facts.

A metric's axis is the one that `define_metric` gave it, else a step that the job logged, else a step that it passed to
`log`, else its epoch, else W&B's count of the calls to `log`.
"""

import os
from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np

from aitkenwatch.logs import frameworks
from aitkenwatch.logs.formats.columns import Column
from aitkenwatch.logs.formats.grouping import groups_of
from aitkenwatch.logs.formats.json_lines import parse_json
from aitkenwatch.logs.formats.reader import BATCH_BYTES, Reader
from aitkenwatch.logs.formats.rows import Cells, Rows
from aitkenwatch.logs.formats.wandb.fragments import Fragments
from aitkenwatch.logs.formats.wandb.messages import Batch, decode_batch, items_of, parse_record
from aitkenwatch.logs.frameworks.wandb import CALL_COUNTER
from aitkenwatch.logs.model.facts import Facts
from aitkenwatch.logs.model.names import counts, role_of
from aitkenwatch.logs.model.options import ReadOptions
from aitkenwatch.logs.model.points import Indices

_TELLING_JUMPS = 5
"""Tuned: a count of calls rises by one, so this many larger jumps show steps that were passed, and not lost records."""
_INTERRUPTED = 255
"""The exit code that W&B records after Ctrl-C."""


def _cells_of(batch: Batch, alike: Indices) -> Cells:
    """The history in records that have the same keys, less W&B's own items but for the time."""
    cells = batch.cells_of(alike)
    return {key.decode(errors="replace"): cells[key] for key in cells if key == b"_timestamp" or key[:1] != b"_"}


def _counts_training(name: str) -> bool:
    return counts(name) in ("step", "epoch") and role_of(name) != "validation"


def _with_exit(facts: Facts, code: int | None) -> Facts:
    crash = f"W&B recorded exit code {code}" if code not in (None, 0, _INTERRUPTED) else None
    return replace(facts, finished=code == 0, cut_short=code == _INTERRUPTED, crash=crash)


class _DefinedAxes:
    """What `define_metric` has said. It takes a name, or a prefix and a `*`."""

    def __init__(self) -> None:
        self._by_name: dict[str, str] = {}
        self._by_prefix: dict[str, str] = {}

    def define(self, metric: Any) -> None:
        axis = metric.step_metric.decode(errors="replace")
        if metric.glob:
            self._by_prefix[metric.glob.decode(errors="replace").removesuffix("*")] = axis
        else:
            self._by_name[metric.name.decode(errors="replace")] = axis

    def of(self, name: str) -> str | None:
        if name in self._by_name:
            return self._by_name[name]
        prefixes = [prefix for prefix in self._by_prefix if name.startswith(prefix)]
        return self._by_prefix[max(prefixes, key=len)] if prefixes else None

    def split(self, cells: Cells) -> dict[str | None, Cells]:
        """The metrics on each defined axis, or on None, each with the columns that place them."""
        placing = {name: column for name, column in cells.items() if counts(name)}
        by_axis: defaultdict[str | None, dict[str, Any]] = defaultdict(dict)
        for name, column in cells.items():
            if name not in placing:
                by_axis[self.of(name)][name] = column
        for axis, metrics in by_axis.items():
            if axis is not None and axis in cells:
                metrics.update({name: column for name, column in placing.items() if counts(name) != "step"})
                metrics[axis] = cells[axis]
            else:
                metrics.update(placing)
        return dict(by_axis)


class RunFile(Reader):
    def __init__(self, path: str, options: ReadOptions) -> None:
        super().__init__(path, options)
        self._fragments = Fragments(self.damage)
        self._config: dict[str, object] = {}
        self._config_changed = False
        self._exit_code: int | None = None
        self._rows_read = 0
        self._axes = _DefinedAxes()
        self._on_foreign_axes: set[str] = set()
        """The metrics that were defined to run along something like tokens."""
        self._passes_steps = False
        """Whether the client has noted a call of `log` with a step."""
        self._last_step = 0.0
        self._jumps = 0

    def read(self, descriptor: int, offset: int, end: int) -> int:
        data = os.pread(descriptor, min(BATCH_BYTES, end - offset), offset)
        payloads, used = self._fragments.records_in(data, offset, is_tail=offset + len(data) >= end)
        self._add(decode_batch(payloads))
        if self._jumps >= _TELLING_JUMPS:
            self.log.foreign_steps.clear()
        self.log.foreign_steps |= self._on_foreign_axes
        if self._config_changed:
            self.log.facts = frameworks.facts_of(self._config)
            self._config_changed = False
        self.log.facts = _with_exit(self.log.facts, self._exit_code)
        return offset + used

    def _add(self, batch: Batch) -> None:
        """A record that changes an axis holds from there on, so the history before it is added first."""
        history = np.flatnonzero(batch.has_history)
        added = 0
        for index in np.flatnonzero(~batch.has_history).tolist():
            record = parse_record(batch.payloads[index])
            if not record.ListFields():
                continue
            defines_an_axis = bool(record.metric.step_metric) and self.options.step is None
            first_passes_a_step = record.telemetry.feature.passed_a_step and not self._passes_steps
            if defines_an_axis or first_passes_a_step:
                before = int(history.searchsorted(index))
                self._add_history(batch, history[added:before])
                added = before
            if defines_an_axis:
                self._axes.define(record.metric)
            self._passes_steps |= first_passes_a_step
            self._note(record)
        self._add_history(batch, history[added:])

    def _add_history(self, batch: Batch, indices: Indices) -> None:
        if not len(indices):
            return
        steps = batch.steps[indices]
        self._jumps += int(np.count_nonzero(np.diff(steps, prepend=self._last_step) > 1))
        self._last_step = steps[-1]

        by_axis: defaultdict[str | None, Rows] = defaultdict(Rows)
        for rows in groups_of(batch.first_alike[indices]):
            all_cells = _cells_of(batch, indices[rows])
            for axis, cells in self._axes.split(all_cells).items():
                by_axis[axis].put_cells(rows, cells)
                if axis is not None and axis in cells:
                    if not _counts_training(axis):
                        self._on_foreign_axes.update(cells)
                else:
                    by_axis[axis].put(self._name_of_own_step(cells), Column(rows, steps[rows]))
        for axis, table in by_axis.items():
            step_name = axis or self.options.step
            table.add_to(self.log, first_row=self._rows_read, row_count=len(indices), step_name=step_name)
        self._rows_read += len(indices)

    def _name_of_own_step(self, cells: Cells) -> str:
        """What W&B's own step goes by beside these cells: a step if the job passed it, else a count of calls."""
        has_logged_step = any(counts(name) == "step" for name in cells)
        is_the_step = self._passes_steps and not has_logged_step and self.options.step != CALL_COUNTER
        return "step" if is_the_step else CALL_COUNTER

    def _note(self, record: Any) -> None:
        for key, value in (items_of(record.config) | items_of(record.run.config)).items():
            self._config[key.decode(errors="replace")] = parse_json(value)
            self._config_changed = True
        if record.HasField("exit"):
            self._exit_code = record.exit.code

"""Reads a run file's history as rows, and its config and its exit as facts."""

import os
from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np

from aitkenwatch.logs import frameworks
from aitkenwatch.logs.formats.columns import Column
from aitkenwatch.logs.formats.json_lines import parse_json
from aitkenwatch.logs.formats.reader import BATCH_BYTES, Reader
from aitkenwatch.logs.formats.rows import Cells, Rows
from aitkenwatch.logs.formats.wandb.fragments import Fragments
from aitkenwatch.logs.formats.wandb.messages import NO_HISTORY, Batch, Shape, decode_batch, items_of, parse_record
from aitkenwatch.logs.model.names import counts
from aitkenwatch.logs.model.options import ReadOptions


def _cells_of(batch: Batch, indices: list[int]) -> Cells:
    """The history in records that have the same keys, less W&B's own items but for the time."""
    keys = list(items_of(parse_record(batch.payloads[indices[0]]).history))
    joined = b"".join([batch.cells[index] for index in indices])
    values = parse_json(b"[" + joined.removeprefix(b",") + b"]")
    if values is None or len(values) != len(keys) * len(indices):
        histories = (items_of(parse_record(batch.payloads[index]).history) for index in indices)
        values = [parse_json(history.get(key, b"")) for history in histories for key in keys]
    cells = {}
    for place, key in enumerate(keys):
        if key == b"_timestamp" or not key.startswith(b"_"):
            cells[key.decode(errors="replace")] = values[place :: len(keys)]
    return cells


class RunFile(Reader):
    def __init__(self, path: str, options: ReadOptions) -> None:
        super().__init__(path, options)
        self._fragments = Fragments(self.damage)
        self._config: dict[str, object] = {}
        self._config_changed = False
        self._exited = False
        self._rows_read = 0

    def read(self, descriptor: int, offset: int, end: int) -> int:
        data = os.pread(descriptor, min(BATCH_BYTES, end - offset), offset)
        payloads, used = self._fragments.records_in(data, offset, is_tail=offset + len(data) >= end)
        self._add(decode_batch(payloads))
        if self._config_changed:
            self.log.facts = frameworks.facts_of(self._config)
            self._config_changed = False
        self.log.facts = replace(self.log.facts, finished=self._exited)
        return offset + used

    def _add(self, batch: Batch) -> None:
        by_shape: defaultdict[Shape, list[int]] = defaultdict(list)
        for index, shape in enumerate(batch.shapes):
            by_shape[shape].append(index)
        is_row = np.ones(len(batch.payloads), dtype=bool)
        for index in by_shape.pop(NO_HISTORY, []):
            is_row[index] = False
            self._note(parse_record(batch.payloads[index]))
        row_of = is_row.cumsum() - 1
        row_count = int(is_row.sum())

        rows = Rows()
        needs_step = np.zeros(len(batch.payloads), dtype=bool)
        for indices in by_shape.values():
            cells = _cells_of(batch, indices)
            rows.put_cells(row_of[indices], cells)
            # W&B's own step counts calls to `log`, so it serves only where the job logs no step of its own.
            has_own_step = any(counts(name) in ("step", "epoch") for name in cells)
            needs_step[indices] = self.options.step == "_step" or not has_own_step
        rows.put("_step", Column(row_of[needs_step], np.array(batch.steps, dtype=np.float64)[needs_step]))
        rows.add_to(self.log, first_row=self._rows_read, row_count=row_count, step_name=self.options.step)
        self._rows_read += row_count

    def _note(self, record: Any) -> None:
        for key, value in (items_of(record.config) | items_of(record.run.config)).items():
            self._config[key.decode(errors="replace").rpartition("/")[2]] = value.decode(errors="replace")
            self._config_changed = True
        self._exited |= record.HasField("exit")

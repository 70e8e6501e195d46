"""MLflow's file store: one file a metric, with lines of `milliseconds value step`."""

import numpy as np

from aitkenwatch.logs.formats.cells import number_in
from aitkenwatch.logs.formats.lines import LineParser, LineReader
from aitkenwatch.logs.formats.plain_numbers import numeric_columns
from aitkenwatch.logs.frameworks.mlflow import metric_name
from aitkenwatch.logs.model.limits import MAX_STEP
from aitkenwatch.logs.model.log import Log
from aitkenwatch.logs.model.points import Points

_FIELDS = 3
"""The time, the value and the step."""


class _MetricLines(LineParser):
    def parse(self, block: bytes, log: Log) -> None:
        found = numeric_columns(block, _FIELDS, " ")
        if found and all(len(column.rows) == found.row_count for column in found.columns):
            milliseconds, value, step = (column.values for column in found.columns)
        else:
            milliseconds, value, step = np.array(self._rows(block), dtype=np.float64).reshape(-1, _FIELDS).T
        points = Points(step=step, value=value, wall=milliseconds / 1000)
        usable = np.abs(step) < MAX_STEP
        if usable.any():
            log.add(metric_name(self.path), "step", points if usable.all() else points.take(usable))

    def parse_unfinished(self, line: bytes, log: Log) -> None:
        if len(line.split()) >= _FIELDS:
            super().parse_unfinished(line, log)

    def _rows(self, block: bytes) -> list[list[float | None]]:
        """Old stores leave the step out, and new ones may add a data set's name and digest."""
        rows = []
        for line in block.splitlines():
            cells = line.decode(errors="replace").split(maxsplit=_FIELDS)
            if not cells:
                continue
            row = [number_in(cell) for cell in [*cells, "0"][:_FIELDS]]
            if len(row) == _FIELDS and None not in row:
                rows.append(row)
            else:
                self.reject(line)
        return rows


class MetricFile(LineReader):
    parser_class = _MetricLines

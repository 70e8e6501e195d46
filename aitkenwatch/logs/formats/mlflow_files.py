"""MLflow's file store: one file a metric, with lines of `milliseconds value step`."""

import numpy as np

from aitkenwatch.logs.formats import MLFLOW_METRICS_FOLDER
from aitkenwatch.logs.formats.cells import number_in
from aitkenwatch.logs.formats.lines import LineParser
from aitkenwatch.logs.formats.table import numeric_columns
from aitkenwatch.logs.model.options import MAX_STEP
from aitkenwatch.logs.model.track import Log, Points


class MlflowMetric(LineParser):
    def parse(self, block: bytes, log: Log) -> None:
        found = numeric_columns(block, 3, " ")
        if found and all(len(column.rows) == found[1] for column in found[0]):
            milliseconds, value, step = (column.values for column in found[0])
        else:
            milliseconds, value, step = np.array(self._rows(block), dtype=np.float64).reshape(-1, 3).T
        points, usable = Points(step, value, milliseconds / 1000), np.abs(step) < MAX_STEP
        if usable.any():
            name = MLFLOW_METRICS_FOLDER.sub("", self.path, count=1)
            log.add(name, "step", points if usable.all() else points.take(usable))

    def _rows(self, block: bytes) -> list[list[float | None]]:
        """Old stores leave the step out, and new ones may add a data set's name and digest."""
        rows = []
        for line in block.splitlines():
            if cells := line.decode(errors="replace").split(maxsplit=3):
                row = [number_in(cell) for cell in [*cells, "0"][:3]]
                if len(row) == 3 and None not in row:
                    rows.append(row)
                else:
                    self.reject(line)
        return rows

    def parse_unfinished(self, line: bytes, log: Log) -> None:
        if len(line.split()) > 2:
            super().parse_unfinished(line, log)

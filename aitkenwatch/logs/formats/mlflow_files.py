"""MLflow's file store: one file a metric, with lines of `milliseconds value step`."""

import numpy as np

from aitkenwatch.logs.formats import MLFLOW_METRICS_FOLDER
from aitkenwatch.logs.formats.lines import LineParser
from aitkenwatch.logs.formats.rows import number_in
from aitkenwatch.logs.formats.table import numeric_columns
from aitkenwatch.logs.track import Log, Points


class MlflowMetric(LineParser):
    def parse(self, block: bytes, log: Log) -> None:
        found = numeric_columns(block, 3, " ")
        if found and all(len(column.rows) == found[1] for column in found[0]):
            milliseconds, value, step = (column.values for column in found[0])
        else:
            # Old stores leave the step out, and new ones may add a data set's name and digest.
            lines = [line.split() for line in block.decode(errors="replace").splitlines() if line.strip()]
            rows = [[number_in(cell) for cell in [*cells, "0"][:3]] for cells in lines if len(cells) > 1]
            table = np.array([row for row in rows if None not in row], dtype=np.float64).reshape(-1, 3)
            milliseconds, value, step = table[np.isfinite(table[:, 2])].T
            self.bad_lines += len(lines) - len(step)
        if len(step):
            name = MLFLOW_METRICS_FOLDER.sub("", self.path, count=1)
            log.add(name, "step", Points(step, value, milliseconds / 1000))

    def parse_unfinished(self, line: bytes, log: Log) -> None:
        if len(line.split()) > 2:
            super().parse_unfinished(line, log)

"""DVCLive's metrics: one file a metric, with a header and then rows of `[milliseconds] step value`."""

import numpy as np

from aitkenwatch.logs.formats.cells import number_in
from aitkenwatch.logs.formats.lines import LineParser, LineReader
from aitkenwatch.logs.frameworks.dvclive import metric_name
from aitkenwatch.logs.model.limits import MAX_STEP
from aitkenwatch.logs.model.log import Log
from aitkenwatch.logs.model.points import Points


class _MetricRows(LineParser):
    def parse(self, block: bytes, log: Log) -> None:
        rows = []
        for line in block.decode(errors="replace").splitlines():
            cells = [number_in(cell) for cell in line.split("\t")]
            if len(cells) > 1 and None not in cells:
                rows.append([np.nan, *cells][-3:])
        milliseconds, step, value = np.array(rows, dtype=np.float64).reshape(-1, 3).T
        points = Points(step=step, value=value, wall=milliseconds / 1000).take(np.abs(step) < MAX_STEP)
        if len(points.step):
            log.add(metric_name(self.path), "step", points)


class MetricFile(LineReader):
    parser_class = _MetricRows

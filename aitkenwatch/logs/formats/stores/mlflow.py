"""MLflow's SQLite store."""

import sqlite3
from collections import defaultdict
from operator import itemgetter

import numpy as np

from aitkenwatch.logs.formats.grouping import places_of
from aitkenwatch.logs.formats.stores.store import Row, Store, labels_of
from aitkenwatch.logs.frameworks.mlflow import FAILURES
from aitkenwatch.logs.model.log import Log
from aitkenwatch.logs.model.points import Points

_METRICS = """
    SELECT rowid,
        coalesce(run_uuid || '/' || key, ''),
        CAST(step AS INTEGER),
        CASE WHEN is_nan THEN NULL ELSE CAST(value AS REAL) END,
        CAST(timestamp AS INTEGER)
    FROM metrics
"""
_RUN_AND_NAME, _STEP, _VALUE, _MILLISECONDS = 1, 2, 3, 4
_RUNS = """
    SELECT CAST(run_uuid AS TEXT), CAST(name AS TEXT), CAST(status AS TEXT), CAST(experiment_id AS TEXT),
        lifecycle_stage
    FROM runs
"""
_PARAMETERS = "SELECT run_uuid, CAST(key AS TEXT), CAST(value AS TEXT) FROM params WHERE key IS NOT NULL"


def _points_of(rows: list[Row]) -> Points:
    step, value, milliseconds = (
        np.fromiter(map(itemgetter(place), rows), np.float64, len(rows)) for place in (_STEP, _VALUE, _MILLISECONDS)
    )
    # MLflow stores infinity as the largest double.
    value = np.where(np.abs(value) == np.finfo(float).max, np.copysign(np.inf, value), value)
    return Points(step=np.nan_to_num(step), value=value, wall=milliseconds / 1000)


class MlflowStore(Store):
    tables = frozenset(("runs", "metrics", "params"))

    def read(self, database: sqlite3.Connection) -> list[Log]:
        runs = database.execute(_RUNS).fetchall()
        self.follow(database, _METRICS, {run_id for run_id, *_ in runs})
        parameters: defaultdict[str, dict[str, object]] = defaultdict(dict)
        for run_id, key, value in database.execute(_PARAMETERS):
            parameters[run_id][key] = value
        labels = labels_of({run_id: name for run_id, name, *_, stage in runs if run_id and stage == "active"})
        logs = []
        for run_id, _, status, experiment, stage in runs:
            if run_id in labels and run_id in self.by_id:
                log = self.by_id[run_id]
                log.label = labels[run_id]
                log.facts = self.facts_of(
                    run_id,
                    parameters[run_id] | {"experiment_id": experiment, "lifecycle_stage": stage},
                    finished=status == "FINISHED",
                    cut_short=status == "KILLED",
                    crash=FAILURES.get(status),
                )
                logs.append(log)
        return logs

    def add_points(self, rows: list[Row]) -> None:
        points = _points_of(rows)
        for run_and_name, indices in places_of(map(itemgetter(_RUN_AND_NAME), rows)).items():
            run_id, _, name = run_and_name.partition("/")
            log = self.by_id[run_id]
            log.add(name, "step", points.take(indices))
            log.note_written((rows[indices[-1]][_MILLISECONDS] or 0) / 1000)

"""MLflow's SQLite store, opened read-only."""

import os
import sqlite3
from collections import Counter, defaultdict
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Final

import numpy as np

from aitkenwatch.logs import frameworks
from aitkenwatch.logs.formats.reader import Reader
from aitkenwatch.logs.model.log import Log, printable
from aitkenwatch.logs.model.options import ReadOptions
from aitkenwatch.logs.model.points import Points
from aitkenwatch.logs.model.problems import LogError, Problem, ProblemKind

_BATCH_ROWS = 50_000
"""Tuned: each query holds a lock that makes the training job's writes wait, so queries are kept short."""
_LOCK_WAIT_SECONDS = 1
"""Tuned: longer than a job's write. After a longer lock, the next poll tries again."""
_JOURNAL_MODE_OFFSET = 18
_WRITE_AHEAD = b"\2"
"""The byte of SQLite's header that gives the journal mode, and its value for a write-ahead log."""
_LARGEST_ROW_ID = 2**63 - 1
_SHORT_ID_LENGTH = 8
"""Enough of a run's id to tell apart runs of one name."""
_ENDED = ("FINISHED", "FAILED", "KILLED")

# SQLite lets any column hold any type, hence the casts.
_METRICS_FROM = """
    SELECT rowid,
        coalesce(run_uuid || '/' || key, ''),
        CAST(step AS INTEGER),
        CASE WHEN is_nan THEN NULL ELSE CAST(value AS REAL) END,
        CAST(timestamp AS INTEGER)
    FROM metrics WHERE rowid >= ? ORDER BY rowid LIMIT ?
"""
_ROW_ID: Final = 0
_RUN_AND_NAME: Final = 1
_STEP, _VALUE, _MILLISECONDS = 2, 3, 4
_MetricRow = tuple[int, str, int, float | None, int]
_RUNS = "SELECT CAST(run_uuid AS TEXT), CAST(name AS TEXT), status, lifecycle_stage FROM runs"
_PARAMETERS = "SELECT run_uuid, CAST(key AS TEXT), CAST(value AS TEXT) FROM params WHERE key IS NOT NULL"


def _points_of(rows: list[_MetricRow]) -> Points:
    step, value, milliseconds = (
        np.array([row[place] for row in rows], dtype=np.float64) for place in (_STEP, _VALUE, _MILLISECONDS)
    )
    # MLflow stores infinity as the largest double.
    value = np.where(np.abs(value) == np.finfo(float).max, np.copysign(np.inf, value), value)
    return Points(step=np.nan_to_num(step), value=value, wall=milliseconds / 1000)


class Database(Reader):
    appends = False
    companion_suffix = "-wal"

    def __init__(self, path: str, options: ReadOptions) -> None:
        super().__init__(path, options)
        self._by_run_id: defaultdict[str, Log] = defaultdict(Log)
        self._active: list[Log] = []
        self._last_row: _MetricRow | None = None
        self._run_ids: set[str] = set()

    @property
    def logs(self) -> list[Log]:
        return self._active

    def read(self, descriptor: int, offset: int, end: int) -> int:
        # Even a read-only connection creates files beside a write-ahead database that nobody has open.
        is_write_ahead = os.pread(descriptor, 1, _JOURNAL_MODE_OFFSET) == _WRITE_AHEAD
        is_idle = is_write_ahead and not os.path.exists(self.path + self.companion_suffix)
        address = f"{Path(self.path).absolute().as_uri()}?mode=ro&immutable={int(is_idle)}"
        try:
            with closing(sqlite3.connect(address, uri=True, timeout=_LOCK_WAIT_SECONDS)) as database:
                self._read_database(database)
        except (sqlite3.Error, UnicodeDecodeError) as error:
            if getattr(error, "sqlite_errorname", "") not in ("SQLITE_BUSY", "SQLITE_LOCKED", "SQLITE_BUSY_RECOVERY"):
                self._forget_metrics()
                self._active = []
            raise LogError(Problem.of(ProblemKind.NOT_MLFLOW, reason=str(error))) from None
        return end

    def _forget_metrics(self) -> None:
        self._by_run_id = defaultdict(Log)
        self._last_row = None

    def _last_row_is_unchanged(self, database: sqlite3.Connection) -> bool:
        last = self._last_row
        return last is None or database.execute(_METRICS_FROM, (last[_ROW_ID], 1)).fetchone() == last

    def _read_database(self, database: sqlite3.Connection) -> None:
        runs = database.execute(_RUNS).fetchall()
        run_ids = {run_id for run_id, *_ in runs}
        # Rows are only ever appended, unless `mlflow gc` has run or the file is another database.
        if not (self._run_ids <= run_ids and self._last_row_is_unchanged(database)):
            self._forget_metrics()
        self._run_ids = run_ids
        self._read_new_metrics(database)

        parameters: defaultdict[str, dict[str, object]] = defaultdict(dict)
        for run_id, key, value in database.execute(_PARAMETERS):
            parameters[run_id][key] = value
        uses_of_name = Counter(name for _, name, *_ in runs)
        self._active = []
        for run_id, name, status, lifecycle in runs:
            if lifecycle != "active" or run_id not in self._by_run_id:
                continue
            log = self._by_run_id[run_id]
            is_unique = name and uses_of_name[name] == 1
            log.label = printable(name if is_unique else f"{name or 'run'}-{run_id[:_SHORT_ID_LENGTH]}")
            log.facts = replace(frameworks.facts_of(parameters[run_id]), finished=status in _ENDED)
            self._active.append(log)

    def _read_new_metrics(self, database: sqlite3.Connection) -> None:
        while True:
            first = min(self._last_row[_ROW_ID] + 1, _LARGEST_ROW_ID) if self._last_row else 0
            rows = database.execute(_METRICS_FROM, (first, _BATCH_ROWS)).fetchall()
            if rows:
                self._add(rows)
                self._last_row = rows[-1]
            if len(rows) < _BATCH_ROWS:
                return

    def _add(self, rows: list[_MetricRow]) -> None:
        by_series = defaultdict(list)
        for index, row in enumerate(rows):
            by_series[row[_RUN_AND_NAME]].append(index)
        points = _points_of(rows)
        for run_and_name, indices in by_series.items():
            run_id, _, name = run_and_name.partition("/")
            self._by_run_id[run_id].add(name, "step", points.take(np.array(indices)))

"""MLflow's SQLite store, opened read-only."""

import os
import sqlite3
from collections import Counter
from contextlib import closing
from pathlib import Path

import numpy as np

from aitkenwatch.logs.config.settings import facts_of
from aitkenwatch.logs.formats.reader import Reader
from aitkenwatch.logs.model.options import LogError, ReadOptions
from aitkenwatch.logs.model.track import Log, Points, printable

_BATCH_ROWS = 50_000
"""Each query holds a lock that makes the training job's writes wait, so queries are kept short."""
# SQLite lets any column hold any type, hence the casts.
_SERIES = "coalesce(run_uuid || '/' || key, '')"
_NEW_METRICS = f"""SELECT rowid, {_SERIES}, CAST(step AS INTEGER),
    CASE WHEN is_nan THEN NULL ELSE CAST(value AS REAL) END, CAST(timestamp AS INTEGER)
    FROM metrics WHERE rowid >= ? ORDER BY rowid LIMIT ?"""
_RUNS = "SELECT CAST(run_uuid AS TEXT), CAST(name AS TEXT), status, lifecycle_stage FROM runs"
Row = tuple[int, str, int, float | None, int]


class Database(Reader):
    appends = False
    companion_suffix = "-wal"

    def __init__(self, path: str, options: ReadOptions) -> None:
        super().__init__(path, options)
        self._logs: dict[str, Log] = {}
        self._active: list[Log] = []
        self._last_row: Row | None = None
        self._run_ids: set[str] = set()

    @property
    def logs(self) -> list[Log]:
        return self._active

    def read(self, descriptor: int, offset: int, end: int) -> int:
        # Even a read-only connection creates files beside a write-ahead database that nobody has open.
        idle = os.pread(descriptor, 1, 18) == b"\2" and not os.path.exists(self.path + self.companion_suffix)
        address = f"{Path(self.path).absolute().as_uri()}?mode=ro&immutable={int(idle)}"
        try:
            with closing(sqlite3.connect(address, uri=True, timeout=1)) as database:
                self._read_runs(database)
        except (sqlite3.Error, UnicodeDecodeError) as error:
            if "locked" not in str(error):
                self._logs, self._active, self._last_row = {}, [], None
            raise LogError(f"cannot be read as an MLflow database: {error}") from None
        return end

    def _read_runs(self, database: sqlite3.Connection) -> None:
        runs = database.execute(_RUNS).fetchall()
        run_ids, last = {run[0] for run in runs}, self._last_row
        # Rows are only ever appended, unless `mlflow gc` has run or the file is another database.
        if (last and database.execute(_NEW_METRICS, (last[0], 1)).fetchone() != last) or not self._run_ids <= run_ids:
            self._logs, self._last_row = {}, None
        self._run_ids = run_ids
        while True:
            first = self._last_row[0] + 1 if self._last_row else 0
            rows = database.execute(_NEW_METRICS, (min(first, 2**63 - 1), _BATCH_ROWS)).fetchall()
            if rows:
                self._add(rows)
                self._last_row = rows[-1]
            if len(rows) < _BATCH_ROWS:
                break
        parameters: dict[str, dict[str, object]] = {}
        for run_id, key, value in database.execute("SELECT run_uuid, key, value FROM params"):
            parameters.setdefault(run_id, {})[key] = value
        names = Counter(run[1] for run in runs)
        self._active = []
        for run_id, name, status, lifecycle in runs:
            if lifecycle == "active" and (log := self._logs.get(run_id)):
                log.label = printable(name if name and names[name] == 1 else f"{name or 'run'}-{run_id[:8]}")
                log.facts = facts_of(parameters.get(run_id, {}))
                log.facts.finished = status in ("FINISHED", "FAILED", "KILLED")
                self._active.append(log)

    def _add(self, rows: list[Row]) -> None:
        members: dict[str, list[int]] = {}
        for index, row in enumerate(rows):
            members.setdefault(row[1], []).append(index)
        step, value, milliseconds = (np.array([row[at] for row in rows], dtype=np.float64) for at in (2, 3, 4))
        # MLflow stores infinity as the largest double.
        value = np.where(np.abs(value) == np.finfo(float).max, np.copysign(np.inf, value), value)
        points = Points(np.nan_to_num(step), value, milliseconds / 1000)
        for series, indices in members.items():
            run_id, _, name = series.partition("/")
            self._logs.setdefault(run_id, Log()).add(name, "step", points.take(np.array(indices)))

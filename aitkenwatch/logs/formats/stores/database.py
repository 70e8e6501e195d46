"""Opens an SQLite file read-only, and hands it to the store whose tables it has."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path

from aitkenwatch.logs.formats.reader import Reader
from aitkenwatch.logs.formats.stores.mlflow import MlflowStore
from aitkenwatch.logs.formats.stores.optuna import OptunaStore
from aitkenwatch.logs.formats.stores.store import Store
from aitkenwatch.logs.formats.stores.trackio import TrackioStore
from aitkenwatch.logs.model.log import Log
from aitkenwatch.logs.model.options import ReadOptions
from aitkenwatch.logs.model.problems import LogError, Problem, ProblemKind

_STORES: tuple[type[Store], ...] = (MlflowStore, OptunaStore, TrackioStore)
_LOCK_WAIT_SECONDS = 1
"""Tuned: longer than a job's write. After a longer lock, the next poll tries again."""
_LOCKED = ("SQLITE_BUSY", "SQLITE_LOCKED", "SQLITE_BUSY_RECOVERY")
_MAGIC = b"SQLite format 3\0"
_JOURNAL_MODE_OFFSET = 18
_WRITE_AHEAD = b"\2"
"""The byte of SQLite's header that gives the journal mode, and its value for a write-ahead log."""


class Database(Reader):
    appends = False
    companion_suffix = "-wal"

    def __init__(self, path: str, options: ReadOptions) -> None:
        super().__init__(path, options)
        self._store: Store | None = None
        self._logs: list[Log] = []

    @property
    def logs(self) -> list[Log]:
        return self._logs

    def read(self, descriptor: int, offset: int, end: int) -> int:
        if os.pread(descriptor, len(_MAGIC), 0) != _MAGIC:
            self._decline()
            return end
        # Even a read-only connection creates files beside a write-ahead database that nobody has open.
        is_write_ahead = os.pread(descriptor, 1, _JOURNAL_MODE_OFFSET) == _WRITE_AHEAD
        is_idle = is_write_ahead and not os.path.exists(self.path + self.companion_suffix)
        address = f"{Path(self.path).absolute().as_uri()}?mode=ro&immutable={int(is_idle)}"
        try:
            with closing(sqlite3.connect(address, uri=True, timeout=_LOCK_WAIT_SECONDS)) as database:
                self._read_database(database)
        except (sqlite3.Error, UnicodeDecodeError) as error:
            is_locked = getattr(error, "sqlite_errorname", "") in _LOCKED
            if is_locked and self.declined:
                return end
            if not is_locked:
                self._store, self._logs = None, []
            raise LogError(Problem.of(ProblemKind.BAD_DATABASE, reason=str(error))) from None
        return end

    def _decline(self) -> None:
        self._store, self._logs = None, []
        self.declined = Problem(ProblemKind.OTHER_DATABASE)

    def _read_database(self, database: sqlite3.Connection) -> None:
        tables = {name for (name,) in database.execute("SELECT name FROM sqlite_master")}
        store_class = next((store for store in _STORES if store.tables <= tables), None)
        if store_class is None:
            self._decline()
            return
        self.declined = None
        if not isinstance(self._store, store_class):
            self._store = store_class(self.options)
        self._logs = self._store.read(database)

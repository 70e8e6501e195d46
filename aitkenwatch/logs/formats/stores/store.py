"""What the trackers' databases share: runs by id, and a table of points that is only ever appended to."""

import sqlite3
from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from aitkenwatch.logs import frameworks
from aitkenwatch.logs.model.facts import Facts
from aitkenwatch.logs.model.log import Log, printable
from aitkenwatch.logs.model.options import ReadOptions

Row = tuple[Any, ...]
"""SQLite lets any column hold any type, so queries cast what they select."""

_BATCH_ROWS = 50_000
"""Tuned: each query holds a lock that makes the training job's writes wait, so queries are kept short."""
_LARGEST_ROW_ID = 2**63 - 1
_SHORT_ID_LENGTH = 8
"""Enough of a run's id to tell apart runs of one name."""


def unix_time(column: str) -> str:
    """SQL for the seconds since 1970 at a date and time. 2440587.5 is that year's first Julian day."""
    return f"(julianday({column}) - 2440587.5) * 86400"


def labels_of(names: Mapping[str, str | None]) -> dict[str, str]:
    """By id, each run's name, with some of its id where the name alone would not do."""
    uses = Counter(names.values())
    return {
        run_id: printable(name if name and uses[name] == 1 else f"{name or 'run'}-{run_id[:_SHORT_ID_LENGTH]}")
        for run_id, name in names.items()
    }


class Store(ABC):
    tables: frozenset[str]
    """The tables by which its database is known."""

    def __init__(self, options: ReadOptions) -> None:
        self.options = options
        self.by_id: defaultdict[str, Log] = defaultdict(Log)
        self._last_row: Row | None = None
        self._run_ids: set[str] = set()
        self._facts: dict[str, tuple[object, Facts]] = {}

    @abstractmethod
    def read(self, database: sqlite3.Connection) -> list[Log]:
        """The logs of the runs that are to be shown."""

    @abstractmethod
    def add_points(self, rows: list[Row]) -> None:
        """Add rows of the query that `follow` was given."""

    def follow(self, database: sqlite3.Connection, points: str, run_ids: set[str]) -> None:
        """Add the rows that are new. `points` is a query with no `WHERE`, and its first column is the row's id."""
        query = f"{points} WHERE rowid >= ? ORDER BY rowid LIMIT ?"
        last = self._last_row
        is_unchanged = last is None or database.execute(query, (last[0], 1)).fetchone() == last
        # Rows are only ever appended, unless a run has been purged or the file is another database.
        if not (is_unchanged and self._run_ids <= run_ids):
            self.by_id = defaultdict(Log)
            self._last_row = None
        self._run_ids = run_ids
        while True:
            first = min(self._last_row[0] + 1, _LARGEST_ROW_ID) if self._last_row else 0
            rows = database.execute(query, (first, _BATCH_ROWS)).fetchall()
            if rows:
                self.add_points(rows)
                self._last_row = rows[-1]
            if len(rows) < _BATCH_ROWS:
                return

    def facts_of(self, run_id: str, settings: object, **stated: Any) -> Facts:
        """The same object for as long as a run's settings and state are the same, which spares it a rebuild."""
        known = self._facts.get(run_id)
        if known is None or known[0] != (settings, stated):
            known = self._facts[run_id] = (settings, stated), replace(frameworks.facts_of(settings), **stated)
        return known[1]

"""Trackio's store: one database a project, with a row of JSON for each call to `log`."""

import sqlite3
from collections import Counter, defaultdict
from typing import Any

from aitkenwatch.logs.formats.json_lines import parse_json
from aitkenwatch.logs.formats.rows import add_records
from aitkenwatch.logs.formats.stores.store import Row, Store, labels_of, unix_time
from aitkenwatch.logs.frameworks.wandb import CALL_COUNTER
from aitkenwatch.logs.model.log import Log
from aitkenwatch.logs.model.options import ReadOptions

_NAMES = "SELECT CAST({id} AS TEXT), CAST(run_name AS TEXT) FROM configs"
_CONFIGS = "SELECT CAST({id} AS TEXT), CAST(config AS BLOB) FROM configs"
_METRICS = f"""
    SELECT rowid, CAST({{id}} AS TEXT), CAST(step AS INTEGER), {unix_time("timestamp")}, CAST(metrics AS BLOB), run_name
    FROM metrics
"""


def _public(document: bytes | None) -> dict[str, Any]:
    """Trackio's own keys start with an underscore."""
    parsed = parse_json(document or b"")
    if not isinstance(parsed, dict):
        return {}
    return {key: value for key, value in parsed.items() if not key.startswith("_")}


class TrackioStore(Store):
    tables = frozenset(("metrics", "configs"))

    def __init__(self, options: ReadOptions) -> None:
        super().__init__(options)
        self._names: dict[str, str] = {}
        self._rows_read = 0
        self._calls: Counter[Log] = Counter()
        self._passing_steps: set[Log] = set()
        """The runs whose steps are not simply 0, 1, 2, which is how Trackio counts the calls that give none."""

    def read(self, database: sqlite3.Connection) -> list[Log]:
        # Early versions know a run by its name alone.
        columns = {name for _, name, *_ in database.execute("PRAGMA table_info(metrics)")}
        id_column = "run_id" if "run_id" in columns else "run_name"
        configs = dict(database.execute(_CONFIGS.format(id=id_column)))
        renamed = dict(database.execute(_NAMES.format(id=id_column)))
        self.follow(database, _METRICS.format(id=id_column), set(configs))
        labels = labels_of({run_id: renamed.get(run_id, self._names[run_id]) for run_id in self.by_id})
        for run_id, log in self.by_id.items():
            log.label = labels[run_id]
            log.facts = self.facts_of(run_id, _public(configs.get(run_id)))
        return list(self.by_id.values())

    def add_points(self, rows: list[Row]) -> None:
        records = defaultdict(list)
        for _, run_id, step, seconds, document, name in rows:
            if run_id is not None:
                self._names[run_id] = str(name)
                records[run_id].append({**_public(document), CALL_COUNTER: step, "wall_time": seconds})
        for run_id, its_records in records.items():
            log = self.by_id[run_id]
            add_records(log, its_records, first_row=self._rows_read, step_name=self.options.step)
            for record in its_records:
                if record[CALL_COUNTER] != self._calls[log]:
                    self._passing_steps.add(log)
                self._calls[log] += 1
            if log in self._passing_steps:
                log.foreign_steps.clear()
            log.note_written(its_records[-1]["wall_time"] or 0)
        self._rows_read += len(rows)

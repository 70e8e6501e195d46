"""Adds the JSON objects of one file to its log, a batch at a time."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np

from aitkenwatch.logs.formats.columns import add_columns
from aitkenwatch.logs.formats.reader import BATCH_BYTES
from aitkenwatch.logs.formats.rows import add_records
from aitkenwatch.logs.model.log import Log

_FLAT_TYPES = frozenset((float, int, type(None)))
_FEWEST_FLAT_BYTES = BATCH_BYTES // 4
"""Tuned: on less than this, the fast path does not repay its import."""
_MOST_KEYS = 2000
"""Tuned: with more, a batch holds too few records for the fast path to gain."""


class JsonRecords:
    def __init__(self, step_name: str | None) -> None:
        self.count = 0
        self._step_name = step_name
        self._keys: tuple[str, ...] = ()
        """Those of the batches that seemed to hold only numbers."""
        self._seems_flat = False

    def add(self, records: Sequence[dict[str, Any]], log: Log) -> None:
        add_records(log, records, first_row=self.count, step_name=self._step_name)
        self.count += len(records)
        self._seems_flat = bool(records) and _FLAT_TYPES.issuperset(map(type, records[-1].values()))
        if self._seems_flat and len(self._keys) <= _MOST_KEYS:
            self._keys = tuple(dict.fromkeys(chain(self._keys, chain.from_iterable(records))))

    def add_flat(self, text: bytes, log: Log, *, is_lines: bool) -> bool:
        """Add objects that each have a line, or else commas between them. False if they must be given to `add`."""
        if not self._seems_flat or len(self._keys) > _MOST_KEYS or len(text) < _FEWEST_FLAT_BYTES:
            return False
        characters = np.frombuffer(text, np.uint8)
        objects = np.count_nonzero(characters == ord("\n" if is_lines else "{"))
        # Every object gets room for every key, which must stay in proportion to the text.
        if objects * len(self._keys) > len(text):
            return False
        from aitkenwatch.logs.formats.flat_records import flat_columns

        items = memoryview(text.replace(b"\n", b","))[:-1] if is_lines else text
        found = flat_columns(b"".join((b"[", items, b"]")), self._keys)
        if found is None or found.row_count != objects:
            return False
        columns = found.by_name(self._keys)
        in_order = {name: columns[name] for name in sorted(columns, key=lambda name: columns[name].rows[0])}
        add_columns(log, in_order, first_row=self.count, row_count=found.row_count, step_name=self._step_name)
        self.count += found.row_count
        return True

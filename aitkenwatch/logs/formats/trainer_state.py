"""Hugging Face's `trainer_state.json`, which is written whole at each checkpoint."""

import os
from typing import Any

from aitkenwatch.logs.formats.cells import number_in
from aitkenwatch.logs.formats.json_lines import check_document_size, parse_json, read_document
from aitkenwatch.logs.formats.json_records import JsonRecords
from aitkenwatch.logs.formats.lines import OPENING_BYTES
from aitkenwatch.logs.formats.reader import BATCH_BYTES, Reader
from aitkenwatch.logs.model.facts import Facts
from aitkenwatch.logs.model.limits import MAX_STEP
from aitkenwatch.logs.model.log import Log
from aitkenwatch.logs.model.problems import Problem, ProblemKind

_HISTORY_START = b'\n  "log_history": ['
_RECORD_END = b"\n    },"
_HISTORY_END = b"\n  ]"
"""As the Trainer indents them. No string holds a raw line break, so these are found only between values."""


def _objects_in(items: list[Any]) -> list[dict[str, Any]]:
    return [item for item in items if isinstance(item, dict)]


def _add_piece(piece: bytes, records: JsonRecords, log: Log) -> bool:
    """Add some items of the history. False if they are no JSON."""
    if records.add_flat(piece, log, is_lines=False):
        return True
    items = parse_json(b"[" + piece + b"]")
    if items:
        records.add(_objects_in(items), log)
    return bool(items)


class TrainerState(Reader):
    appends = False

    def read(self, descriptor: int, offset: int, end: int) -> int:
        self.log = Log()
        check_document_size(end)
        state = self._read_in_pieces(descriptor, end) if end > BATCH_BYTES else None
        if state is None:
            self.log = Log()
            state = read_document(descriptor, end)
        history = state.get("log_history") if isinstance(state, dict) else None
        if not isinstance(history, list):
            self.declined = Problem(ProblemKind.JSON_CUT_SHORT if state is None else ProblemKind.NO_LOG_HISTORY)
            return end
        self.declined = None
        JsonRecords(self.options.step).add(_objects_in(history), self.log)
        plan = number_in(state.get("max_steps")) or 0
        reached = number_in(state.get("global_step")) or 0
        self.log.facts = Facts(last_step=plan if 0 < plan < MAX_STEP else None, finished=0 < plan <= reached)
        return end

    def _read_in_pieces(self, descriptor: int, end: int) -> dict[str, Any] | None:
        """Add a long history without holding it whole, and return the rest. None if it is laid out otherwise."""
        above, has_history, _ = os.pread(descriptor, OPENING_BYTES, 0).partition(_HISTORY_START)
        if not has_history:
            return None
        records = JsonRecords(self.options.step)
        offset = len(above) + len(_HISTORY_START)
        is_last = False
        while not is_last:
            data = os.pread(descriptor, BATCH_BYTES if records.count else OPENING_BYTES, offset)
            # Looking for the bracket alone is much quicker.
            is_last = b"]" in data and _HISTORY_END in data
            length = data.find(_HISTORY_END) if is_last else data.rfind(_RECORD_END)
            if length < 0:
                return None
            if not is_last:
                length += _RECORD_END.index(b",")
            if not _add_piece(data[:length], records, self.log):
                return None
            offset += length if is_last else length + len(b",")
        state = parse_json(above + _HISTORY_START + os.pread(descriptor, max(end - offset, 0), offset))
        return state if isinstance(state, dict) and state.get("log_history") == [] else None

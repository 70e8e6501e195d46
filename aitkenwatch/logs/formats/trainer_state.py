"""Hugging Face's `trainer_state.json`, which is written whole at each checkpoint."""

import os

from aitkenwatch.logs.formats.json_lines import parse_json
from aitkenwatch.logs.formats.reader import Reader
from aitkenwatch.logs.formats.rows import add_records, number_in
from aitkenwatch.logs.options import MAX_JSON_BYTES, LogError
from aitkenwatch.logs.track import Facts, Log


class TrainerState(Reader):
    appends = False

    def read(self, descriptor: int, offset: int, end: int) -> int:
        if end > MAX_JSON_BYTES:
            raise LogError(f"is larger than {MAX_JSON_BYTES >> 20} MiB, which is the limit")
        state = parse_json(os.pread(descriptor, end, 0).decode("utf-8-sig", errors="replace"))
        history = state.get("log_history") if isinstance(state, dict) else None
        self.log = Log()
        self.declined = None if isinstance(history, list) else "is cut short, or has no log_history"
        if isinstance(history, list):
            add_records(self.log, [row for row in history if isinstance(row, dict)], 0, self.options.step)
            plan, reached = (number_in(state.get(key)) or 0 for key in ("max_steps", "global_step"))
            self.log.facts = Facts(last_step=plan if plan > 0 else None, finished=0 < plan <= reached)
        return end

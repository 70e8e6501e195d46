"""Hugging Face's `trainer_state.json`, which is written whole at each checkpoint."""

from aitkenwatch.logs.formats.cells import number_in
from aitkenwatch.logs.formats.json_lines import read_document
from aitkenwatch.logs.formats.reader import Reader
from aitkenwatch.logs.formats.rows import add_records
from aitkenwatch.logs.model.options import MAX_STEP
from aitkenwatch.logs.model.track import Facts, Log


class TrainerState(Reader):
    appends = False

    def read(self, descriptor: int, offset: int, end: int) -> int:
        self.log = Log()
        state = read_document(descriptor, end)
        history = state.get("log_history") if isinstance(state, dict) else None
        self.declined = "is cut short, or is not valid JSON" if state is None else "has no log_history"
        if isinstance(history, list):
            self.declined = None
            add_records(self.log, [row for row in history if isinstance(row, dict)], 0, self.options.step)
            plan, reached = (number_in(state.get(key)) or 0 for key in ("max_steps", "global_step"))
            self.log.facts = Facts(last_step=plan if 0 < plan < MAX_STEP else None, finished=0 < plan <= reached)
        return end

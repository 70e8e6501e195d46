"""Hugging Face's `trainer_state.json`, which is written whole at each checkpoint."""

from aitkenwatch.logs.formats.cells import number_in
from aitkenwatch.logs.formats.json_lines import read_document
from aitkenwatch.logs.formats.reader import Reader
from aitkenwatch.logs.formats.rows import add_records
from aitkenwatch.logs.model.facts import Facts
from aitkenwatch.logs.model.limits import MAX_STEP
from aitkenwatch.logs.model.log import Log
from aitkenwatch.logs.model.problems import Problem, ProblemKind


class TrainerState(Reader):
    appends = False

    def read(self, descriptor: int, offset: int, end: int) -> int:
        self.log = Log()
        state = read_document(descriptor, end)
        history = state.get("log_history") if isinstance(state, dict) else None
        if not isinstance(history, list):
            self.declined = Problem(ProblemKind.JSON_CUT_SHORT if state is None else ProblemKind.NO_LOG_HISTORY)
            return end
        self.declined = None
        rows = [row for row in history if isinstance(row, dict)]
        add_records(self.log, rows, first_row=0, step_name=self.options.step)
        plan = number_in(state.get("max_steps")) or 0
        reached = number_in(state.get("global_step")) or 0
        self.log.facts = Facts(last_step=plan if 0 < plan < MAX_STEP else None, finished=0 < plan <= reached)
        return end

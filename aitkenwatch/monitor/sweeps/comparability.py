"""Which runs of a sweep are known to be in one race. Only such a rival may outclass a run.

Two runs are, if all that differs between them is known to leave the ranked series comparable.
"""

from collections.abc import Hashable, Sequence

from aitkenwatch.logs.params import REPEATS, ParamKind, is_a_size
from aitkenwatch.monitor.settings import Settings
from aitkenwatch.monitor.sweeps.entry import Entry
from aitkenwatch.monitor.sweeps.ladders import ladder_of_sizes
from aitkenwatch.monitor.sweeps.lineup import Lineup, kind_in, values_in
from aitkenwatch.sweep import Trial

_ALWAYS_TUNED = frozenset((ParamKind.TUNED, ParamKind.BATCH, ParamKind.SEED))
_DOUBTS = {
    ParamKind.REGULARISER: "differ in {}, which raises the training loss",
    ParamKind.OBJECTIVE: "differ in {}, which may change what the loss measures",
    ParamKind.BATCH: "differ in {}, and no plan is known",
    ParamKind.UNKNOWN: "differ in {}, which may change the task",
    ParamKind.TASK: "differ in {}",
    ParamKind.LENGTH: "differ in {}",
    ParamKind.FOLD: "differ in {}",
}


class Heats:
    """Runs are known by their places in the lineup. Those of one heat agree in every condition."""

    def __init__(self, lineup: Lineup, entries: Sequence[Entry], trials: Sequence[Trial], settings: Settings) -> None:
        self._lineup = lineup
        self._entries = entries
        self._trials = trials
        self._settings = settings
        self._kinds = {name: kind_in(column) for name, column in lineup.columns.items()}
        self._conditions = self._find_conditions()
        """Each run's values, by the clause that says how two runs differ if theirs do."""
        self.of_run: list[Hashable] = list(zip(*self._conditions.values(), strict=True)) or [()] * len(trials)

    def _free_kinds(self) -> set[ParamKind]:
        """Those in which rivals may differ."""
        if self._settings.same_task:
            return set(ParamKind) - {ParamKind.FOLD}
        measured = [trial for trial in self._trials if len(trial.metric.curve)]
        role = measured[0].metric.role
        free = set(_ALWAYS_TUNED)
        if role != "train" or self._settings.metric:
            free.add(ParamKind.REGULARISER)
        if role == "score":
            free.add(ParamKind.OBJECTIVE)
        counts_epochs = any(entry.status.unit == "epoch" for entry in self._entries)
        if not counts_epochs and not all(trial.total_steps for trial in measured):
            free.remove(ParamKind.BATCH)
        return free

    def _length(self, entry: Entry, trial: Trial) -> Hashable:
        """The same epochs in another number of steps mean another data set, unless the batch size differs."""
        facts = entry.status.run.facts
        if facts.epochs and ParamKind.BATCH in self._kinds.values():
            return facts.epochs
        plan = self._settings.total_steps or facts.steps or facts.last_step
        return facts.epochs, plan or trial.total_steps

    def _find_conditions(self) -> dict[str, Sequence[Hashable]]:
        lineup, free = self._lineup, self._free_kinds()
        conditions: dict[str, Sequence[Hashable]] = {}
        for name, kind in self._kinds.items():
            if kind not in free:
                conditions[_DOUBTS[kind].format(name)] = values_in(lineup.columns[name])
        if self._settings.same_task:
            return conditions
        conditions["are planned for another length"] = list(map(self._length, self._entries, self._trials))
        # Outside a search, `f0`, `f1` and `f2` are as likely to be folds as to count the runs.
        numbered = lineup.numbered if lineup.is_a_search or lineup.is_drawn else lineup.name_numbers
        numbers = map(values_in, [*numbered.values(), *lineup.amounts])
        conditions["have names that may mean another task"] = list(zip(lineup.words, *numbers, strict=True))
        conditions["differ in a source or a key that is not shown"] = lineup.concealed
        if not lineup.is_a_search:
            conditions |= self._conditions_outside_a_search(free)
        if doubt := self._doubt_on_the_series():
            conditions[doubt] = range(len(self._trials))
        return conditions

    def _conditions_outside_a_search(self, free: set[ParamKind]) -> dict[str, Sequence[Hashable]]:
        """With nothing to say that only the best run is wanted, the params must show it."""
        lineup = self._lineup
        each_alone = range(len(self._trials))
        tuned = [name for name, kind in self._kinds.items() if kind in free and kind not in REPEATS]
        if not tuned:
            return {"differ in no known param": each_alone}
        if lineup.is_only_printed:
            return {"have only printed their params, which may not be all that differs": each_alone}
        if all(map(is_a_size, tuned)):
            return {"differ only in the model's size, as in a study of scaling": each_alone}
        conditions: dict[str, Sequence[Hashable]] = {"are named for another size of model": lineup.sizes}
        if sizes := ladder_of_sizes({name: lineup.columns[name] for name in tuned}):
            conditions["are of another size with settings of its own, as in a study of scaling"] = sizes
        if lineup.has_unrecorded_factor:
            conditions["may differ in something that is not recorded"] = lineup.remarks
        return conditions

    def _doubt_on_the_series(self) -> str | None:
        if self._settings.metric or any(trial.metric.role == "score" for trial in self._trials):
            return None
        if any(entry.curves.game for entry in self._entries):
            return "are ahead only in a loss that need not fall"
        awaits_validation = any(entry.status.run.facts.selected_by for entry in self._entries)
        if awaits_validation and not any(entry.validation for entry in self._entries):
            return "have not been validated yet"
        return None

    def doubt(self, run: int, rival: int) -> str | None:
        """How the rival differs from the run, as a clause about such rivals. None if they are in one heat."""
        return next((clause for clause, values in self._conditions.items() if values[run] != values[rival]), None)

    def is_unexplained_twin(self, run: int, rival: int) -> bool:
        """Where params vary, two runs with the same ones differ in something unrecorded, such as the fold."""
        lineup = self._lineup
        tuned = [column for name, column in lineup.columns.items() if self._kinds[name] not in REPEATS]
        return bool(tuned) and not self._settings.same_task and all(it[run] == it[rival] for it in tuned)

"""An Optuna pruner. It needs the extra `optuna`."""

import threading
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

from optuna.pruners import BasePruner
from optuna.study import Study, StudyDirection
from optuna.trial import FrozenTrial, TrialState

from aitkenwatch.integrations.pruning import PruningOptions
from aitkenwatch.sweep import Outclassed, Progress, Trial, grounds_for, reason_for, rivals_among

REASON = "aitkenwatch_reason"
"""The user attribute that says why a trial was pruned, or why it was last spared."""

_PROGRESS = {TrialState.COMPLETE: Progress.FINISHED, TrialState.PRUNED: Progress.CUT_SHORT}
"""A trial that failed is no rival: the study cannot choose it, however well it was doing."""


@dataclass
class _Digest:
    """What has been read of a study. Optuna never changes a reported value or a finished trial, so it stays true."""

    options: PruningOptions
    over: list[Trial] = field(default_factory=list)
    """Only those that can still be chosen as rivals."""
    live: dict[int, Trial] = field(default_factory=dict)
    unfinished: set[int] = field(default_factory=set)
    numbers_seen: int = 0

    def read(self, study: Study, stored: list[FrozenTrial]) -> None:
        self.unfinished.update(range(self.numbers_seen, len(stored)))
        self.numbers_seen = len(stored)
        ended = []
        for number in sorted(self.unfinished):
            trial = stored[number]
            reports, known = trial.intermediate_values, self.live.get(number)
            if trial.state.is_finished():
                self.unfinished.remove(number)
                self.live.pop(number, None)
                if reports and trial.state in _PROGRESS:
                    ended.append(self._converted(study, trial))
            elif reports and (known is None or len(known.metric.curve) != len(reports)):
                self.live[number] = self._converted(study, trial)
        if ended:
            self.over = rivals_among([*self.over, *ended], self.options.keep)

    def _converted(self, study: Study, trial: FrozenTrial) -> Trial:
        return self.options.trial(
            key=f"trial {trial.number}",
            reports={float(step): value for step, value in trial.intermediate_values.items()},
            name="value",
            mode="max" if study.direction is StudyDirection.MAXIMIZE else "min",
            progress=_PROGRESS.get(trial.state, Progress.LIVE),
        )


# Kept outside the pruner, which can then be pickled, and shared by studies.
_digests: WeakKeyDictionary[Study, _Digest] = WeakKeyDictionary()
_digests_lock = threading.Lock()


class ForecastPruner(BasePruner):
    """Prunes a trial whose chance of reporting the study's best value is too small for what finishing it costs.

    A decision depends on the study alone, so any number of processes may share one. The reason is in the trial's
    user attribute `aitkenwatch_reason`.

    Args:
        total_steps: How many steps a whole trial takes, on the axis of `trial.report`. By default, as many as the
            longest complete trial took.
        keep: The best this many trials are never pruned.
        warm_up_steps: No trial is pruned within this many steps.
    """

    def __init__(self, total_steps: float | None = None, *, keep: int = 1, warm_up_steps: float = 0) -> None:
        self._options = PruningOptions(total_steps=total_steps, keep=keep, warm_up_steps=warm_up_steps)

    def prune(self, study: Study, trial: FrozenTrial) -> bool:
        with _digests_lock:
            digest = _digests.get(study)
            if digest is None or digest.options != self._options:
                digest = _digests[study] = _Digest(self._options)
            stored = study.get_trials(deepcopy=False)
            digest.read(study, stored)
            if trial.number not in digest.live:
                return False
            trials = [*digest.over, *digest.live.values()]
            grounds = grounds_for(digest.live[trial.number], trials, self._options.keep)
        reason = reason_for(grounds)
        if stored[trial.number].user_attrs.get(REASON) != reason:
            # A pruner is given a frozen copy of the trial. Optuna's own pruners write through the storage too.
            study._storage.set_trial_user_attr(trial._trial_id, REASON, reason)
        return isinstance(grounds, Outclassed)

"""The one pruning policy. The screens, the daemon, the backtest and the pruners all ask it, and so agree."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from aitkenwatch.sweep.chance import MOST_CHANCE, Prospects, prospects_in, shipped
from aitkenwatch.sweep.contest import Contest, Flags, rivals_among
from aitkenwatch.sweep.grounds import Grounds, Outclassed, Spared
from aitkenwatch.sweep.guards import clearly_ahead, own_guard
from aitkenwatch.sweep.settings import Setting, settings_of
from aitkenwatch.sweep.table import Channel, Layout
from aitkenwatch.sweep.trial import WORST, Progress, Trial


class _Hearing:
    """Some live trials against some rivals. Nothing is worked out until it is asked for."""

    def __init__(self, trials: Sequence[Trial], rivals: Sequence[Trial], layout: Layout) -> None:
        self.places = {trial: place for place, trial in enumerate(trials)}
        self.rivals = rivals
        self.layout = layout

    @cached_property
    def contest(self) -> Contest:
        return Contest.of(list(self.places), self.rivals, self.layout)

    @cached_property
    def prospects(self) -> Prospects:
        return prospects_in(self.contest, shipped())

    @cached_property
    def ahead(self) -> Flags:
        return clearly_ahead(self.contest)

    def spares(self, trial: Trial) -> Spared | None:
        """Why the trial would go on if it were a setting by itself."""
        if guard := own_guard(trial, self.layout):
            return guard
        place = self.places[trial]
        if not (self.rivals and self.contest.comparable[place].any()):
            return Spared.TOO_EARLY
        if not self.ahead[place].any():
            return Spared.TIED
        return Spared.IN_CONTENTION if self.prospects.worth_finishing[place] else None


class Judge:
    """Holds what the decisions about one sweep at one moment share."""

    def __init__(self, trials: Sequence[Trial], keep: int) -> None:
        if keep < 1:
            raise ValueError(f"keep must be at least 1, not {keep}")
        if len({trial.key for trial in trials}) < len(trials):
            raise ValueError("each trial needs a key of its own")
        self.trials = trials
        self.keep = keep
        self.live = [trial for trial in trials if trial.live]
        self.rivals = rivals_among(trials, keep)
        self.layout = Layout.of(list(dict.fromkeys((*self.rivals, *self.live))))
        self._for_first_place = _Hearing(self.live, self.rivals, self.layout)

    @cached_property
    def settings(self) -> list[Setting]:
        return settings_of(self.trials)

    @cached_property
    def _for_last_kept_place(self) -> _Hearing:
        """To end among the best N is to end best without the N - 1 that lead."""
        if self.keep == 1:
            return self._for_first_place
        leading = {trial for setting in self.settings[: self.keep - 1] for trial in setting.trials}
        return _Hearing(self.live, [trial for trial in self.rivals if trial not in leading], self.layout)

    @cached_property
    def chances(self) -> dict[Trial, float]:
        """Of the trials that are over, only one that holds the record can still end best."""
        weights = dict.fromkeys(self.trials, 0.0)
        record_stands = 1.0
        if self.live:
            hearing = self._for_first_place
            anyone_reached = any(map(self.layout.reached, (*self.rivals, *self.live)))
            has_shown = [bool(self.layout.reached(it) if anyone_reached else len(it.loss)) for it in self.live]
            chance = np.where(has_shown, hearing.prospects.chance, 1 / len(self.trials))
            breaks_record = np.where(has_shown, hearing.prospects.breaks_record, chance)
            weights.update(zip(self.live, chance.tolist(), strict=True))
            # Runs break a record together more often than by luck, so the product alone is too small.
            record_stands = max(float(np.prod(1 - breaks_record)), min(1 - chance.sum(), 1 - breaks_record.max()))
        holders = [trial for trial in self.trials if not trial.live and trial.best == self.rivals[0].best]
        weights.update(dict.fromkeys(holders, float(record_stands) / max(len(holders), 1)))
        total = sum(weights.values())
        return {trial: weight / total for trial, weight in weights.items()}

    def _chance_of(self, setting: Setting) -> float:
        return sum(self.chances[trial] for trial in setting.trials)

    @cached_property
    def _protected(self) -> dict[Setting, Spared]:
        """The leader by `final_best` need not be the likeliest winner, nor hold the best value so far."""
        if not all(trial.metric.known for trial in self.trials):
            return dict.fromkeys(self.settings, Spared.GUESSED_DIRECTION)
        protected = {}
        if not any(trial.progress is Progress.FINISHED for trial in self.trials):
            going = (setting for setting in self.settings if any(trial.live for trial in setting.trials))
            protected[max(going, key=self._chance_of)] = Spared.LAST_LIVE
        protected.update(dict.fromkeys(self.settings[: self.keep], Spared.KEPT))
        protected[min(self.settings, key=lambda setting: min(it.best for it in setting.trials))] = Spared.KEPT
        protected[max(self.settings, key=self._chance_of)] = Spared.KEPT
        protected[self.settings[0]] = Spared.LEADER
        return protected

    def _is_within_seed_noise(self, setting: Setting) -> bool:
        last_kept = self.settings[self.keep - 1]
        doubt = math.hypot(setting.standard_error, last_kept.standard_error)
        return setting.expected - last_kept.expected < doubt

    def decide(self, setting: Setting) -> dict[Trial, Grounds]:
        """For each of its live trials. They are all pruned, or none is."""
        live = [trial for trial in setting.trials if trial.live]
        if not live:
            return {}
        if protection := self._protected.get(setting):
            return dict.fromkeys(live, protection)
        spared = {trial: self._for_last_kept_place.spares(trial) for trial in live}
        if any(spared.values()):
            return {trial: reason or Spared.WITH_ITS_SETTING for trial, reason in spared.items()}
        if self._is_within_seed_noise(setting):
            return dict.fromkeys(live, Spared.TIED)
        if self._chance_of(setting) > MOST_CHANCE:
            return dict.fromkeys(live, Spared.IN_CONTENTION)
        return {trial: self._outclassed(trial, setting) for trial in live}

    def decide_one(self, trial: Trial) -> Grounds:
        """Most trials go on, and that is seen without weighing the other live ones."""
        if trial is self.rivals[0]:
            return Spared.KEPT
        hearing = self._for_last_kept_place
        if len(self.live) > 1:
            hearing = _Hearing([trial], hearing.rivals, self.layout)
        if reason := hearing.spares(trial):
            return reason
        return self.decide(next(setting for setting in self.settings if trial in setting.trials))[trial]

    def outclassed(self) -> list[Trial]:
        """Those that `decide` prunes. The sweep's chances are needed only once a trial is spared on no other ground."""
        unspared = {trial for trial in self.live if self._for_last_kept_place.spares(trial) is None}
        settings = [setting for setting in self.settings if not unspared.isdisjoint(setting.trials)] if unspared else []
        return [
            trial for it in settings for trial, grounds in self.decide(it).items() if isinstance(grounds, Outclassed)
        ]

    def _outclassed(self, trial: Trial, setting: Setting) -> Outclassed:
        hearing = self._for_first_place
        contest, place = hearing.contest, hearing.places[trial]
        theirs = contest.at(Channel.BEST, contest.rivals[place], contest.shared[place])
        strongest = int(np.where(hearing.ahead[place], theirs, np.inf).argmin())
        steps_left = self.steps_left(trial)
        return Outclassed(
            chance=self._chance_of(setting),
            runs=len(setting.trials),
            metric=trial.metric.name,
            best=trial.sign * trial.best if trial.best < WORST else None,
            share_done=None if steps_left is None else trial.step / (trial.step + steps_left),
            ahead=int(hearing.ahead[place].sum()),
            compared=int(contest.comparable[place].sum()),
            rival=self.rivals[strongest].key,
            rival_best=trial.sign * float(theirs[strongest]),
        )

    def steps_left(self, trial: Trial) -> float | None:
        if not trial.live:
            return 0.0
        if self.layout.horizon_is_guessed and not trial.total_steps:
            return None
        return max(self.layout.horizon(trial) - trial.step, 0.0)

"""The one pruning policy. The screens, the daemon, the backtest and the pruners all ask it, and so agree."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from aitkenwatch.engine import Estimate
from aitkenwatch.sweep.chance import Prospects, prospects_in
from aitkenwatch.sweep.contest import Contest, Flags, rivals_among
from aitkenwatch.sweep.grounds import Grounds, Outclassed, Spared
from aitkenwatch.sweep.guards import clearly_ahead, own_guard
from aitkenwatch.sweep.influence import Influence, influences_in
from aitkenwatch.sweep.settings import Setting, settings_of
from aitkenwatch.sweep.table import Channel, Layout
from aitkenwatch.sweep.trial import WORST, Progress, Trial

MOST_CHANCE = 0.1
"""Tuned: a setting with a better chance than this is never called outclassed."""


@dataclass(frozen=True)
class Standing:
    """One trial's place in its sweep."""

    trial: Trial
    setting: Setting
    chance: float
    """Of ending best. A sweep's chances add up to 1."""
    grounds: Grounds | None
    """Why it is pruned or spared. None once it is over."""
    steps_left: float | None
    """What stopping it now would save. None if the length of the runs is not known."""

    @property
    def final_best(self) -> Estimate | None:
        return self.trial.result

    @property
    def outclassed(self) -> bool:
        return isinstance(self.grounds, Outclassed)


@dataclass(frozen=True, eq=False)
class Ranking:
    settings: Sequence[Setting]
    """Best first, by `final_best` or, before there is a forecast, by the best so far."""
    standings: Mapping[str, Standing]
    """By key, in the same order."""

    @property
    def leader(self) -> Setting:
        return self.settings[0]

    def chance_of(self, setting: Setting) -> float:
        return sum(self.standings[trial.key].chance for trial in setting.trials)

    @cached_property
    def influences(self) -> list[Influence]:
        """The params that matter, strongest first. Empty unless the data can tell."""
        return influences_in(self.settings)


class _Judge:
    """Holds what the decisions about one sweep at one moment share."""

    def __init__(self, trials: Sequence[Trial], keep: int) -> None:
        if keep < 1:
            raise ValueError(f"keep must be at least 1, not {keep}")
        if len({trial.key for trial in trials}) < len(trials):
            raise ValueError("each trial needs a key of its own")
        self.trials = trials
        self.keep = keep
        self.rivals = rivals_among(trials, keep)
        self.layout = Layout.of(list(dict.fromkeys((*self.rivals, *self.live))))

    @cached_property
    def live(self) -> dict[Trial, int]:
        """With the place of each in the contest."""
        return {trial: place for place, trial in enumerate(trial for trial in self.trials if trial.live)}

    @cached_property
    def contest(self) -> Contest:
        return Contest.of(list(self.live), self.rivals, self.layout)

    @cached_property
    def prospects(self) -> Prospects:
        return prospects_in(self.contest)

    @cached_property
    def ahead(self) -> Flags:
        return clearly_ahead(self.contest)

    @cached_property
    def settings(self) -> list[Setting]:
        return settings_of(self.trials)

    @cached_property
    def chances(self) -> dict[Trial, float]:
        """Of the trials that are over, only one that holds the record can still end best."""
        weights = dict.fromkeys(self.trials, 0.0)
        if self.live:
            anyone_reached = any(map(self.layout.reached, self.trials))
            for trial, chance in zip(self.live, self.prospects.chance.tolist(), strict=True):
                has_shown = self.layout.reached(trial) if anyone_reached else len(trial.loss)
                weights[trial] = chance if has_shown else 1 / len(self.trials)
        holders = [trial for trial in self.trials if not trial.live and trial.best == self.rivals[0].best]
        live_weights = [weights[trial] for trial in self.live]
        record_stands = _record_stands(live_weights)
        weights.update(dict.fromkeys(holders, record_stands / max(len(holders), 1)))
        total = sum(weights.values())
        return {trial: weight / total for trial, weight in weights.items()}

    def chance_of(self, setting: Setting) -> float:
        return sum(self.chances[trial] for trial in setting.trials)

    @cached_property
    def protected(self) -> dict[Setting, Spared]:
        """The best `keep` settings by `final_best`, and those by chance, which may be others."""
        if not all(trial.metric.known for trial in self.trials):
            return dict.fromkeys(self.settings, Spared.GUESSED_DIRECTION)
        protected = {}
        by_chance = sorted(self.settings, key=self.chance_of, reverse=True)
        if not any(trial.progress is Progress.FINISHED for trial in self.trials):
            going = (setting for setting in by_chance if any(trial.live for trial in setting.trials))
            protected[next(going)] = Spared.LAST_LIVE
        protected.update(dict.fromkeys((*self.settings[: self.keep], *by_chance[: self.keep]), Spared.KEPT))
        protected[self.settings[0]] = Spared.LEADER
        return protected

    def _alone(self, trial: Trial) -> Spared | None:
        """Why the trial would go on if it were a setting by itself."""
        if guard := own_guard(trial, self.layout):
            return guard
        place = self.live[trial]
        if not self.contest.comparable[place].any():
            return Spared.TOO_EARLY
        if self.ahead[place].sum() < self.keep:
            return Spared.TIED
        return Spared.IN_CONTENTION if self.prospects.worth_finishing[place] else None

    def _is_within_seed_noise(self, setting: Setting) -> bool:
        last_kept = self.settings[self.keep - 1]
        doubt = math.hypot(setting.standard_error, last_kept.standard_error)
        return setting.expected - last_kept.expected < doubt

    def decide(self, setting: Setting) -> dict[Trial, Grounds]:
        """For each of its live trials. They are all pruned, or none is."""
        live = [trial for trial in setting.trials if trial.live]
        if not live:
            return {}
        if protection := self.protected.get(setting):
            return dict.fromkeys(live, protection)
        spared = {trial: self._alone(trial) for trial in live}
        if any(spared.values()):
            return {trial: reason or Spared.WITH_ITS_SETTING for trial, reason in spared.items()}
        if self._is_within_seed_noise(setting):
            return dict.fromkeys(live, Spared.TIED)
        if self.chance_of(setting) > MOST_CHANCE:
            return dict.fromkeys(live, Spared.IN_CONTENTION)
        return {trial: self._outclassed(trial, setting) for trial in live}

    def _outclassed(self, trial: Trial, setting: Setting) -> Outclassed:
        contest, place = self.contest, self.live[trial]
        theirs = contest.at(Channel.BEST, contest.rivals[place], contest.shared[place])
        strongest = int(np.where(self.ahead[place], theirs, np.inf).argmin())
        steps_left = self.steps_left(trial)
        return Outclassed(
            chance=self.chance_of(setting),
            runs=len(setting.trials),
            metric=trial.metric.name,
            best=trial.sign * trial.best if trial.best < WORST else None,
            share_done=None if steps_left is None else trial.step / (trial.step + steps_left),
            ahead=int(self.ahead[place].sum()),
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


def _record_stands(live_chances: list[float]) -> float:
    return max(1 - sum(live_chances), 0.1 * math.prod(1 - chance for chance in live_chances))


def rank(trials: Sequence[Trial], keep: int = 1) -> Ranking:
    """Ranks one or more trials, and says which are outclassed. The best `keep` settings never are."""
    if not trials:
        raise ValueError("a sweep needs at least one trial")
    judge = _Judge(trials, keep)
    standings = {}
    for setting in judge.settings:
        grounds = judge.decide(setting)
        for trial in setting.trials:
            standings[trial.key] = Standing(
                trial=trial,
                setting=setting,
                chance=judge.chances[trial],
                grounds=grounds.get(trial),
                steps_left=judge.steps_left(trial),
            )
    return Ranking(judge.settings, standings)


def outclassed(trial: Trial, trials: Sequence[Trial], keep: int = 1) -> Outclassed | None:
    """What `rank` would say of one live trial among `trials`, at less cost where it is to go on."""
    judge = _Judge(trials, keep)
    if own_guard(trial, judge.layout):
        return None
    alone = Contest.of([trial], judge.rivals, judge.layout)
    if clearly_ahead(alone).sum() < keep or prospects_in(alone).worth_finishing[0]:
        return None
    setting = next(setting for setting in judge.settings if trial in setting.trials)
    grounds = judge.decide(setting)[trial]
    return grounds if isinstance(grounds, Outclassed) else None

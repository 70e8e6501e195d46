"""A sweep's answers: its order, and each trial's chance and fate."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from aitkenwatch.engine import Estimate
from aitkenwatch.sweep.grounds import Grounds, Outclassed
from aitkenwatch.sweep.influence import Influence, influences_in
from aitkenwatch.sweep.judge import Judge
from aitkenwatch.sweep.settings import Setting
from aitkenwatch.sweep.trial import Trial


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


def rank(trials: Sequence[Trial], keep: int = 1) -> Ranking:
    """Ranks one or more trials, and says which are outclassed. The best `keep` settings never are."""
    if not trials:
        raise ValueError("a sweep needs at least one trial")
    judge = Judge(trials, keep)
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


def grounds_for(trial: Trial, trials: Sequence[Trial], keep: int = 1) -> Grounds:
    """Decides one live trial among `trials` as `rank` would, at less cost where it is to go on."""
    return Judge(trials, keep).decide_one(trial)

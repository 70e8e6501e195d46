"""What a snapshot says of each sweep, and of each run's place in one."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

from aitkenwatch.sweep import Influence, Param, Ranking, Setting

_CLEARLY_LIKELIER = 0.1
"""Chosen: a smaller difference between two chances comes and goes with each point."""


def favourite_of(ranking: Ranking) -> Setting:
    """The one answer to "which config?": the first by final best, unless another is clearly likelier to end best.

    The order comes from each run's own forecast and the chance from its rivals too, so the two may disagree.
    """
    likeliest = max(ranking.settings, key=ranking.chance_of)
    is_open = any(standing.trial.live for standing in ranking.standings.values())
    is_clear = ranking.chance_of(likeliest) > ranking.chance_of(ranking.leader) + _CLEARLY_LIKELIER
    return likeliest if is_open and is_clear else ranking.leader


class Mark(Enum):
    WINNER = auto()
    """It is the favourite, and more likely than not to end best."""
    CONTENDER = auto()
    BEATEN = auto()
    """It is outclassed, or would be with `--prune`."""


@dataclass(frozen=True, kw_only=True)
class Place:
    sweep: str
    params: Mapping[str, Param]
    chance: float
    mark: Mark | None = None
    reason: str | None = None
    """Why it cannot win."""
    doubt: str | None = None
    """Why it is not pruned although it looks beaten: a clause on how it differs from the runs that are ahead."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Sweep:
    name: str
    metric: str
    """The series that it is ranked by."""
    unit: str
    """What that series' axis counts."""
    ranking: Ranking
    keys: Mapping[str, str]
    """Each run's key, by the key of its trial, which is the run's name."""
    params: tuple[str, ...]
    """The names that may be shown. The ranking also has stand-ins for those that may not."""
    beaten: int = 0
    """How many settings cannot win and are still running."""
    steps_saved: float = 0.0
    seconds_saved: float | None = None
    """By stopping those, added over their runs."""
    doubted: int = 0
    """How many more look beaten, but by runs that are not known to be comparable."""

    @cached_property
    def favourite(self) -> Setting:
        return favourite_of(self.ranking)

    def params_of(self, setting: Setting) -> dict[str, Param]:
        return {name: value for name, value in setting.params.items() if name in self.params}

    @property
    def influences(self) -> list[Influence]:
        return [influence for influence in self.ranking.influences if influence.param in self.params]

"""What a snapshot says of each sweep, and of each run's place in one."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto

from aitkenwatch.sweep import Influence, Param, Ranking, Setting


class Mark(Enum):
    WINNER = auto()
    """It leads, and is more likely than not to end best."""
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

    def params_of(self, setting: Setting) -> dict[str, Param]:
        return {name: value for name, value in setting.params.items() if name in self.params}

    @property
    def influences(self) -> list[Influence]:
        return [influence for influence in self.ranking.influences if influence.param in self.params]

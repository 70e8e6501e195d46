"""Why a trial is pruned or spared. `reasons` puts these into words."""

from dataclasses import dataclass
from enum import Enum, auto


@dataclass(frozen=True, kw_only=True)
class Outclassed:
    """Its chance of ending among the best is too small for what finishing it costs. Values are in the metric's unit."""

    chance: float
    """Of its whole setting."""
    runs: int
    """In its setting."""
    metric: str
    best: float | None
    """None if it has never logged a number."""
    share_done: float | None
    """None if the length of the runs is not known."""
    ahead: int
    compared: int
    """Of this many rivals that have come as far, `ahead` were clearly better at that point."""
    rival: str
    rival_best: float
    """The best of those, and its best at that point."""


class Spared(Enum):
    """Why a live trial goes on."""

    GUESSED_DIRECTION = auto()
    LEADER = auto()
    KEPT = auto()
    LAST_LIVE = auto()
    TOO_EARLY = auto()
    WARMING_UP = auto()
    TIED = auto()
    IN_CONTENTION = auto()
    NEARLY_DONE = auto()
    WITH_ITS_SETTING = auto()


Grounds = Outclassed | Spared

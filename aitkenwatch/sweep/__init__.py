"""Says which of some competing runs will win, and which cannot. It is pure: it reads no file and no clock."""

from aitkenwatch.sweep.contest import rivals_among
from aitkenwatch.sweep.grounds import Grounds, Outclassed, Spared
from aitkenwatch.sweep.influence import Influence
from aitkenwatch.sweep.params import names_a_repeat, varying_params
from aitkenwatch.sweep.ranking import Ranking, Standing, grounds_for, rank
from aitkenwatch.sweep.reasons import reason_for
from aitkenwatch.sweep.replay import Outcome, replay
from aitkenwatch.sweep.settings import Setting
from aitkenwatch.sweep.trial import Param, Progress, Trial

__all__ = [
    "Grounds",
    "Influence",
    "Outclassed",
    "Outcome",
    "Param",
    "Progress",
    "Ranking",
    "Setting",
    "Spared",
    "Standing",
    "Trial",
    "grounds_for",
    "names_a_repeat",
    "rank",
    "reason_for",
    "replay",
    "rivals_among",
    "varying_params",
]

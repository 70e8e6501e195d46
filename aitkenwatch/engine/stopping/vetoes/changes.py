"""Vetoes from changes in what is being trained: spikes, ramps, regimes and cycles."""

from itertools import pairwise

from aitkenwatch.engine.curves.controls import RATE, is_ramping, settings_of
from aitkenwatch.engine.curves.regimes import Phase
from aitkenwatch.engine.stopping.vetoes.case import Case, Hold, Veto, veto_if

NEXT_CHANGE = 1.1
NEXT_RESTART = 2.1
"""Derived: the next change is expected within this many times the longest wait so far. Restarts often double it."""


def ramp(case: Case) -> Veto | None:
    ramps = [setting.name for setting in settings_of(case.run) if setting.known and is_ramping(setting)]
    return Veto(Hold.RAMP, ramps[0]) if ramps else None


def spike(case: Case) -> Veto | None:
    return veto_if(case.regime.phase is Phase.SPIKE, Hold.SPIKE)


def climb(case: Case) -> Veto | None:
    return veto_if(case.regime.phase is Phase.CLIMBING, Hold.CLIMB)


def young_regime(case: Case) -> Veto | None:
    """What has changed once may change again, and the lull before that looks like the end."""
    regime = case.regime
    if not regime.changes or regime.phase is Phase.CYCLES:
        return None
    beginnings = [case.run.metric.smoothed.origin, *regime.changes]
    longest = max(later - earlier for earlier, later in pairwise(beginnings))
    may_be_restarts = regime.cause == RATE or regime.phase is Phase.STEADY
    wait = (NEXT_RESTART if may_be_restarts else NEXT_CHANGE) * longest
    return veto_if(case.run.step - regime.changes[-1] < wait, Hold.YOUNG_REGIME)


def cycles(case: Case) -> Veto | None:
    """Each cycle is judged by its best, and it takes two whole ones that set no record to show that none will."""
    if case.regime.phase is not Phase.CYCLES:
        return None
    return veto_if(case.deciding.prediction.features.best_step > case.regime.changes[-3], Hold.CYCLES)

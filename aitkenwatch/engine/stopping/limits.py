"""How small a risk must be for a stop. All are tuned on real runs, by cross-validation."""

from typing import NamedTuple


class RiskLimits(NamedTuple):
    """The highest chances of giving up more than the tolerance, and more than twice as much.

    A gain just over the tolerance is often only noise, so the second limit is the stricter.
    """

    once: float
    twice: float

    def times(self, factor: float) -> "RiskLimits":
        return RiskLimits(once=min(factor * self.once, MOST_RISK), twice=factor * self.twice)


FOR_A_SCORE = RiskLimits(once=0.09, twice=0.035)
FOR_A_LOSS = RiskLimits(once=0.18, twice=0.06)
WITH_A_GIVEN_TOLERANCE = 1.5
"""Someone who gives a tolerance has asked for savings."""
MOST_RISK = 0.3
WORTH_THE_FULL_RISK = 0.25
"""With less of the plan than this left to save, the limits shrink in proportion."""
LONG_PAST_ITS_PEAK = 2.0
"""A measure that has drifted away from its best for half of the run is evidence in itself."""
ONCE_STOPPED = 2.0
"""A stop that was due stands until a risk is this many times its limit, so that it does not flicker."""
OF_MEETING_THE_TARGET = 0.025
"""Under this chance, a target is out of reach."""

STILL_IMPROVING = 0.25
"""Another measure holds a stop back if it has this chance of gaining more than the tolerance."""
LOSS_STILL_IMPROVING = 0.5
LOSS_TOLERANCES = 3
"""Beside a score, validation loss must be likely to gain this many: it falls as a model grows surer of its answers."""


def limits_for(is_a_score: bool, share_done: float | None, auto: bool) -> RiskLimits:
    """`share_done` is None where there is no plan ahead."""
    limits = FOR_A_SCORE if is_a_score else FOR_A_LOSS
    if not auto:
        limits = limits.times(WITH_A_GIVEN_TOLERANCE)
    if share_done is None:
        return limits
    return limits.times(min((1 - share_done) / WORTH_THE_FULL_RISK, 1.0))

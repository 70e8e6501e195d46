"""What must hold of a trial itself before any estimate of its chance may stop it."""

import numpy as np

from aitkenwatch.engine import MIN_POINTS
from aitkenwatch.sweep.contest import Contest, Flags
from aitkenwatch.sweep.grounds import Spared
from aitkenwatch.sweep.table import Channel, Layout
from aitkenwatch.sweep.trial import Trial

FEWEST_POINTS = 2
"""Derived: one point shows neither whether a run is learning nor whether its rate is still rising."""
TIED_SHARE = 0.001
TIED_NOISE = 0.25
"""Tuned: a gap under this share of the value, or this share of the two runs' noise, is a tie."""
WARMING_GROWTH = 1.005
"""Tuned: a rate that has grown by this factor is rising, and is not just rounded differently."""
_LATELY = 0.9
"""Tuned: the rate is compared with what it was at this share of the steps so far."""


def is_warming_up(trial: Trial) -> bool:
    """Whether it is within its configured warm-up, or its rate is at its peak and still rising."""
    if trial.warm_up_steps and trial.step <= trial.warm_up_steps:
        return True
    logged = trial.settled.curve
    if logged.lr is None:
        return False
    rate = logged.with_values(logged.lr).finite()
    if len(rate) < 2:
        return False
    earlier = rate.loss[max(len(rate.until(_LATELY * rate.step[-1])) - 1, 0)]
    return bool(rate.loss[-1] >= rate.loss.max() and rate.loss[-1] > WARMING_GROWTH * earlier)


def own_guard(trial: Trial, layout: Layout) -> Spared | None:
    """A reason to go on that needs no look at any rival."""
    length_is_guessed = layout.horizon_is_guessed and not trial.total_steps
    reached = layout.reached(trial)
    if not reached or len(trial.settled.curve) < (MIN_POINTS if length_is_guessed else FEWEST_POINTS):
        return Spared.TOO_EARLY
    if is_warming_up(trial):
        return Spared.WARMING_UP
    return Spared.NEARLY_DONE if reached == layout.columns else None


def clearly_ahead(contest: Contest) -> Flags:
    """The rivals that were better at the same point by more than a tie."""
    same = TIED_SHARE * np.abs(contest.at(Channel.BEST, contest.rivals, contest.shared))
    their_noise = contest.at(Channel.NOISE, contest.rivals, contest.shared)
    # The quieter of the two: a run that thrashes is not thereby level with one that has learned.
    noise = np.minimum(their_noise, contest.now(Channel.NOISE)[:, None])
    has_the_better_best = contest.gaps(Channel.BEST) > np.maximum(same, TIED_NOISE * noise)
    # One lucky point does not part two runs that sit on the same plateau before or after it.
    differs = [np.abs(contest.gaps(Channel.VALUE, column)) > same for column in (contest.shared, contest.before)]
    return np.asarray(contest.comparable & has_the_better_best & differs[0] & differs[1])

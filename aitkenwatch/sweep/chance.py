"""Each live trial's prospects, from its rank among its rivals and its gap to the best of them."""

from typing import NamedTuple

import numpy as np

from aitkenwatch.aitken.family import Floats
from aitkenwatch.sweep.contest import Contest, Flags
from aitkenwatch.sweep.table import Channel

_LEAST_WORTH = 0.02
"""Tuned: the chance that pays for a whole run."""


class Prospects(NamedTuple):
    chance: Floats
    """Of ending best, before the sweep's chances are made to add up to 1."""
    worth_finishing: Flags


def prospects_in(contest: Contest) -> Prospects:
    """A rival keeps a lead more surely the larger it is against the trial's own gains, and the later it is."""
    done = (contest.column + 1) / contest.columns
    best = contest.now(Channel.BEST)
    gained = contest.at(Channel.BEST, contest.own, contest.column // 2) - best
    reach = (gained + contest.now(Channel.NOISE) + 0.02 * np.abs(best)) * np.sqrt(1.01 / done - 1) + 1e-12
    leads = np.tanh(contest.gaps(Channel.BEST) / reach[:, None])
    ahead = np.where(contest.present, (1 + leads) / 2, 0.0).sum(axis=1)
    chance = (1 + ahead) ** -(1.5 + 4 * done)
    return Prospects(chance, worth_finishing=chance > _LEAST_WORTH * (1 - done))

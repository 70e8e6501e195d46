"""Sets how hard the network prunes."""

from collections.abc import Sequence

import numpy as np

from aitkenwatch.sweep.chance import GO_ON, MOST_CHANCE, Network, prospects_in
from aitkenwatch.sweep.contest import Contest, Flags, Whole
from calibration.sweeps.corpus import MEASURED_RUNS, Sweep, weights_of
from calibration.sweeps.replays import Replays

WORKERS = (1, 4, MEASURED_RUNS)
SPENT = 0.44
"""Tuned: the share of their compute that the sweeps it was fitted on may spend. It costs about 1% of regret.

Regret itself would be a poor guide: it comes from a handful of sweeps, and is too low on those that were fitted.
"""
_ORDERS = 2
_SHIFTS = (0.5, 0.0, -0.5, -1.0)


def shifted(network: Network, shift: float) -> Network:
    """A positive shift prunes less."""
    last = network.biases[-1].copy()
    last[..., GO_ON] += shift
    return Network(network.weights, [*network.biases[:-1], last])


def prunes(network: Network, contest: Contest) -> Flags:
    prospects = prospects_in(contest, network)
    return ~prospects.worth_finishing & (prospects.chance <= MOST_CHANCE)


def with_threshold(network: Network, sweeps: Sequence[Sweep]) -> Network:
    shuffled = [sweep.one_series().shuffled(order) for sweep in sweeps for order in range(_ORDERS)]
    replays = Replays(shuffled * len(WORKERS), [workers for workers in WORKERS for _ in shuffled])
    weights = weights_of(shuffled * len(WORKERS))

    def spent(shift: float) -> float:
        def rule(contest: Contest, replay: Whole) -> Flags:
            return prunes(shifted(network, shift), contest)

        return float(weights @ replays.outcomes(replays.run(rule))[:, 0])

    least_first = _SHIFTS[::-1]
    return shifted(network, float(np.interp(SPENT, [spent(shift) for shift in least_first], least_first)))

"""Fits the twelve weights with which `history` compares runs."""

from collections import defaultdict

import numpy as np
from numpy.random import Generator
from scipy.optimize import minimize

from aitkenwatch.aitken.family import Floats
from aitkenwatch.calibration.corpus import RealCurve
from aitkenwatch.calibration.examples import situation_at
from aitkenwatch.engine.curves.orientation import Orientation
from aitkenwatch.engine.model.history import Replay, correction, replay_of, replays_of
from aitkenwatch.engine.model.network import Network, Parameters, predict, using

FIRST_GUESS = np.array([1.5, 2.5, 0.4, 0.07, 0.3, 0.3, 0.06, 0.4, 2.0, 1.2, 3.0, 0.2])
"""Tuned. It is also what is shipped when there are no real curves to fit on."""
TRIALS_PER_SOURCE = 48
MOST_SIBLINGS = 10
Trial = tuple[Replay, list[Replay]]


def sibling_trials(rng: Generator, network: Network, curves: list[RealCurve]) -> list[Trial]:
    """Cuts of one source's runs, each with its siblings' replays.

    `network` must not have been fitted on that source, or its misses there would be unnaturally small.
    """
    families = defaultdict(list)
    for curve in curves:
        families[curve.metric, curve.specimen.validation].append(curve.specimen)
    members = [(specimen, family) for family in families.values() if len(family) > 2 for specimen in family]
    trials = []
    with using(Parameters(network, FIRST_GUESS)):
        for _ in range(TRIALS_PER_SOURCE if members else 0):
            specimen, family = members[rng.integers(len(members))]
            if situation := situation_at(specimen, rng.uniform(0.15, 0.85), planned=True):
                others = [family[at].curve for at in rng.permutation(len(family)) if family[at] is not specimen]
                if replays := replays_of(situation, others[:MOST_SIBLINGS], specimen.validation, Orientation()):
                    trials.append((replay_of(situation, predict(situation)[0], specimen.curve), replays))
    return trials


def fit_kernel(trials: list[Trial]) -> Floats:
    """Few sources have siblings, so the weights are held close to the first guess."""
    if not trials:
        return FIRST_GUESS
    start = np.log(FIRST_GUESS)

    def cost(logs: Floats) -> float:
        misses = [it.heights[-1] + correction(it, others, np.exp(logs))[0][-1] - it.truth[-1] for it, others in trials]
        errors = 2 * np.tanh(np.abs(misses) / 2)
        return float(np.log(errors + 3e-3).mean() + np.log(errors.mean()) + 0.012 * ((logs - start) ** 2).sum())

    return np.exp(minimize(cost, start, method="L-BFGS-B", options={"maxfun": 180, "eps": 0.05}).x)

"""Fits the twelve weights with which `history` compares runs."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
from numpy.random import Generator
from scipy.optimize import minimize

from aitkenwatch.aitken.family import Floats
from aitkenwatch.engine import Forecaster
from aitkenwatch.engine.model.history import Kernel, Replay, correction, replay_of
from aitkenwatch.engine.model.network import Network, Parameters
from calibration.corpus import RealCurve
from calibration.examples import cut_short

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
    forecaster = Forecaster(Parameters(network, FIRST_GUESS))
    for _ in range(TRIALS_PER_SOURCE if members else 0):
        specimen, family = members[rng.integers(len(members))]
        if run := cut_short(specimen, rng.uniform(0.15, 0.85), planned=True):
            others = [family[at].curve for at in rng.permutation(len(family)) if family[at] is not specimen]
            alone = forecaster.predict(run)
            if replays := forecaster.replays(replace(run, history=others[:MOST_SIBLINGS]), alone.features):
                trials.append((replay_of(alone.features, alone.heights, specimen.curve), replays))
    return trials


def fit_kernel(trials: list[Trial]) -> Floats:
    """Few sources have siblings, so the weights are held close to the first guess."""
    if not trials:
        return FIRST_GUESS
    start = np.log(FIRST_GUESS)

    def cost(logs: Floats) -> float:
        kernel = Kernel(*np.exp(logs))
        misses = [(ours.forecast + correction(ours, others, kernel).shift - ours.truth)[-1] for ours, others in trials]
        errors = 2 * np.tanh(np.abs(misses) / 2)
        return float(np.log(errors + 3e-3).mean() + np.log(errors.mean()) + 0.012 * ((logs - start) ** 2).sum())

    return np.exp(minimize(cost, start, method="L-BFGS-B", options={"maxfun": 180, "eps": 0.05}).x)

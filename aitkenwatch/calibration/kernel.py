"""Fits the ten weights with which `history` compares runs."""

from collections import defaultdict

import numpy as np
from numpy.random import Generator
from scipy.optimize import minimize

from aitkenwatch.aitken.family import Floats
from aitkenwatch.calibration.corpus import RealCurve
from aitkenwatch.calibration.examples import situation_at
from aitkenwatch.calibration.simulator import Specimen
from aitkenwatch.engine.history import correction, replay_of, replays_of
from aitkenwatch.engine.network import Network, Parameters, predict, using
from aitkenwatch.engine.orientation import Orientation

FIRST_GUESS = np.array([1.5, 2.0, 0.3, 0.1, 0.3, 0.3, 0.1, 2.0, 1.0, 0.5])
"""Also what is shipped when there are no real curves to fit on."""
QUESTIONS_PER_SOURCE = 32
MOST_SIBLINGS = 12


def fit_kernel(rng: Generator, network: Network, curves: list[RealCurve]) -> Floats:
    """`network` must not have been fitted on these curves, or its misses on them would be unnaturally small."""
    families = defaultdict(list)
    for curve in curves:
        families[curve.source, curve.metric, curve.specimen.validation].append(curve.specimen)
    by_source: defaultdict[str, list[tuple[Specimen, list[Specimen]]]] = defaultdict(list)
    for (source, *_), family in families.items():
        by_source[source] += [(specimen, family) for specimen in family] * (len(family) > 2)
    questions = []
    with using(Parameters(network, FIRST_GUESS)):
        for members in filter(None, by_source.values()):
            for place in rng.integers(len(members), size=QUESTIONS_PER_SOURCE):
                specimen, family = members[place]
                if situation := situation_at(specimen, rng.uniform(0.15, 0.85), planned=True):
                    others = [family[at].curve for at in rng.permutation(len(family)) if family[at] is not specimen]
                    if replays := replays_of(situation, others[:MOST_SIBLINGS], specimen.validation, Orientation()):
                        questions.append((replay_of(situation, predict(situation)[0], specimen.curve), replays))

    def cost(logs: Floats) -> float:
        misses = [
            it.heights[-1] + correction(it, others, np.exp(logs))[0][-1] - it.truth[-1] for it, others in questions
        ]
        errors = 2 * np.tanh(np.abs(misses) / 2)
        return float(np.log(errors + 2e-3).mean() + np.log(errors.mean()) + 0.003 * ((logs - start) ** 2).sum())

    start = np.log(FIRST_GUESS)
    return np.exp(
        minimize(cost, start, method="L-BFGS-B", options={"maxfun": 200, "eps": 0.03}).x if questions else start
    )

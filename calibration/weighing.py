"""Fits the network that weighs finished runs."""

import numpy as np
from numpy.random import Generator

from aitkenwatch.engine.model.history import HISTORY_OUTPUTS, SUGGESTIONS, with_history
from aitkenwatch.engine.model.mixture import Array
from aitkenwatch.engine.model.network import Network
from aitkenwatch.engine.model.outcome import ENDS
from calibration.costs import ends_costs
from calibration.descent import Course, descend, rows_of, untrained
from calibration.families import Trials

HIDDEN = (48, 48)
COURSE = Course(steps=2500, rate=5e-3, weight_decay=0.1)
_BATCH = 128
_JITTER = 0.4
"""Tuned: the range of the noise put on the inputs."""
_FIRST_LOG_WIDTH = -1.5


def _cost(network: Network, batch: Trials) -> Array:
    return ends_costs(with_history(network, batch.ends, batch.comparison), batch.answers).sum(axis=1).mean()


def fit_history(rng: Generator, trials: Trials, course: Course) -> Network:
    count, _, inputs = trials.comparison.inputs.shape
    first_outputs = np.zeros((ENDS, HISTORY_OUTPUTS // ENDS))
    first_outputs[:, SUGGESTIONS + 1] = _FIRST_LOG_WIDTH

    def draw_batch() -> Trials:
        batch: Trials = rows_of(trials, rng.integers(count, size=_BATCH))
        plain = batch.comparison.inputs
        jittered = plain + _JITTER * (rng.random(plain.shape, np.float32) - 0.5)
        return batch._replace(comparison=batch.comparison._replace(inputs=jittered))

    return descend(untrained(rng, (inputs, *HIDDEN), first_outputs.ravel()), _cost, draw_batch, course)

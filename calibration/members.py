"""Fits one member of the network: first on simulated runs, and then on those and real ones together."""

from collections.abc import Collection, Sequence
from functools import cache

import jax
import numpy as np
from numpy.random import Generator

from aitkenwatch.engine.curves.curve import Curve
from aitkenwatch.engine.curves.run_curves import Metric, RunCurves
from aitkenwatch.engine.model.features import KNOTS, features_of
from aitkenwatch.engine.model.inputs import Question, named_inputs
from aitkenwatch.engine.model.mixture import Array
from aitkenwatch.engine.model.network import Network
from aitkenwatch.engine.model.outcome import ENDS
from calibration.costs import network_cost
from calibration.descent import Course, descend, joined, rows_of, untrained
from calibration.examples import Examples

HIDDEN = (128, 128, 128)
"""Tuned: wider networks fit the simulator better, and real runs no better."""
ON_SIMULATED = Course(steps=7000, rate=3e-3, weight_decay=0.4)
ON_BOTH = (Course(steps=1200, rate=1e-3, weight_decay=0.4), Course(steps=2200, rate=2e-3, weight_decay=0.5))
"""Tuned: members take these in turn. Some stay nearer the simulator and some the real runs, and so they err apart."""
_BATCH = 512
_REAL_IN_A_BATCH = 320
_JITTER_ON_SIMULATED, _JITTER_ON_BOTH = 0.6, 1.5
"""Tuned: the range of the noise put on the inputs, which keeps a network from recognising the few real runs."""
_PRECISE_INPUTS = ("shape", "family fits", "trend")
_PRECISE_JITTER = 0.2
"""Tuned: the inputs that a forecast is read from get only this share of it."""
_JITTER_ROWS = 20_000
"""Drawing fresh noise for each batch would take as long as the step itself."""
_FIRST_CENTRES = (-0.8, -0.3, 0.0, 0.3)
_FIRST_LOG_WIDTHS = (-0.7, -2.0, -2.5, -1.0)
"""The components start apart, so that they learn different things."""


@cache
def input_names() -> Array:
    """For each input, the name of its group."""
    any_run = RunCurves(Metric(Curve(1 / np.arange(1.0, 20))))
    groups = named_inputs([Question(features_of(any_run), {})])
    return np.repeat(list(groups), [inputs.shape[1] for inputs in groups.values()])


def _blind_to(network: Network, hidden: Array) -> Network:
    shown = ~hidden[:, None]
    return network._replace(weights=[network.weights[0] * shown, *network.weights[1:]], skip=network.skip * shown)


def _fitted(
    rng: Generator,
    start: Network,
    pools: Sequence[tuple[Examples, Array, int]],
    course: Course,
    jitter: float,
    without: Collection[str],
) -> Network:
    """Each pool is examples, the rows of them that may be used, and how many of those go in a batch."""
    names = input_names()
    hidden = np.isin(names, list(without))
    sizes = np.where(np.isin(names, _PRECISE_INPUTS), _PRECISE_JITTER * jitter, jitter).astype(np.float32)
    noise = sizes * (rng.random((_JITTER_ROWS, len(names)), np.float32) - 0.5)

    def draw_batch() -> tuple[Examples, Array, Array]:
        batch = joined([rows_of(pool, rows[rng.integers(len(rows), size=count)]) for pool, rows, count in pools])
        first = rng.integers(_JITTER_ROWS - _BATCH)
        return batch, noise[first : first + _BATCH], ~hidden

    return _blind_to(descend(start, _jittered_cost, draw_batch, course), hidden)


def _jittered_cost(network: Network, drawn: tuple[Examples, Array, Array]) -> Array:
    batch, noise, shown = drawn
    # What is absent stays absent.
    inputs = (batch.inputs.astype(np.float32) + noise * (batch.inputs != 0)) * shown
    return network_cost(network, batch._replace(inputs=inputs))


def first_fit(rng: Generator, simulated: Examples, course: Course, without: Collection[str]) -> Network:
    band = np.repeat([-0.7, 0.0, 0.7], len(KNOTS))
    mixtures = np.repeat([np.zeros(len(_FIRST_CENTRES)), _FIRST_CENTRES, _FIRST_LOG_WIDTHS], ENDS, axis=0)
    start = untrained(rng, (len(input_names()), *HIDDEN), first_outputs=np.append(band, mixtures))
    pool = simulated, np.arange(len(simulated.inputs)), _BATCH
    return _fitted(rng, start, [pool], course, _JITTER_ON_SIMULATED, without)


def second_fit(
    rng: Generator,
    start: Network,
    simulated: Examples,
    real: Examples,
    real_rows: Array,
    course: Course,
    without: Collection[str],
) -> Network:
    pools = [
        (simulated, np.arange(len(simulated.inputs)), _BATCH - _REAL_IN_A_BATCH),
        (real, real_rows, _REAL_IN_A_BATCH),
    ]
    return _fitted(rng, start, pools, course, _JITTER_ON_BOTH, without)


def ensemble(members: Sequence[Network]) -> Network:
    """Rounded as it will be stored, so that what is fitted on its forecasts fits the network that is shipped."""
    network: Network = jax.tree.map(lambda array: array.astype(np.float16).astype(np.float32), joined(members))
    return network

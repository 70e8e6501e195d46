"""Cuts of runs beside their finished siblings, on which the history network is fitted."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from aitkenwatch.engine.curves.run_curves import RunCurves
from aitkenwatch.engine.model.forecaster import Forecaster, questions_about
from aitkenwatch.engine.model.history import MOST_RUNS, Comparison, compared
from aitkenwatch.engine.model.mixture import Mixture
from aitkenwatch.engine.model.parameters import Parameters
from calibration.corpus import RealRun
from calibration.draws import happens, log_uniform, one_of
from calibration.examples import Answers, answers_of, cut, outcome_in, stacked
from calibration.simulator import simulate
from calibration.variations import Variation

_LARGEST_FAMILY = 16
_TRIALS_PER_FAMILY = 6
"""The replays of one family serve several of its runs, which makes each trial cheaper."""
_PLANNED = 0.85
_VARIED = 0.6
_WITH_A_STRANGER = 0.15
"""Tuned: the chance that a run of another kind lies in the same folder."""


class Trials(NamedTuple):
    ends: Mixture
    """As forecast from the run alone."""
    comparison: Comparison
    answers: Answers


def _padded(comparison: Comparison) -> Comparison:
    rows = np.arange(MOST_RUNS) % len(comparison.present)
    return Comparison(
        inputs=comparison.inputs[rows].astype(np.float32),
        suggestions=comparison.suggestions[:, rows].astype(np.float32),
        curve_misses=comparison.curve_misses[rows].astype(np.float32),
        present=np.arange(MOST_RUNS) < len(comparison.present),
    )


def _trials_in(rng: Generator, forecaster: Forecaster, family: Sequence[RunCurves]) -> Iterator[Trials]:
    chosen = one_of(rng, family[0].every_metric)
    kind = chosen.role, chosen.mode
    members = [run.about(it) for run in family for it in run.every_metric if (it.role, it.mode) == kind]
    share, planned = rng.uniform(0.1, 0.95), happens(rng, _PLANNED)
    for whole in members[:_TRIALS_PER_FAMILY]:
        others = [other.metric.curve for other in members if other is not whole]
        if others and happens(rng, 0.3):
            others = others[: rng.integers(1, len(others) + 1)]
        seen = cut(replace(whole, history=others), share, planned)
        if seen is None:
            continue
        [question] = questions_about([seen])
        features = question.series
        outcome, replays = outcome_in(features, whole), forecaster.replays(seen, features)
        if outcome is not None and replays:
            [belief] = forecaster.beliefs([question])
            ends = Mixture(*(field.astype(np.float32) for field in belief.ends))
            yield Trials(ends, _padded(compared(features, belief, replays)), answers_of(features, outcome, whole))


def _real_family(
    rng: Generator, families: Sequence[Sequence[RunCurves]], strangers: Sequence[RealRun]
) -> list[RunCurves]:
    every = one_of(rng, families)
    family = [every[place] for place in rng.permutation(len(every))[:_LARGEST_FAMILY]]
    if happens(rng, _WITH_A_STRANGER):
        family.insert(1, one_of(rng, strangers).curves)
    if not happens(rng, _VARIED):
        return family
    variation = Variation.drawn(rng, like=family[0])
    return [variation.of(rng, run) for run in family]


def _simulated_family(rng: Generator) -> list[RunCurves]:
    """Seeds of one recipe or of a few, as they are or each bent in its own way."""
    recipes = rng.integers(2**32, size=one_of(rng, (1, 1, 2, 4)))
    size = int(log_uniform(rng, 2, MOST_RUNS))
    family = [simulate(np.random.default_rng(rng.choice(recipes)), luck=rng) for _ in range(size)]
    if happens(rng, 0.5):
        return family
    return [replace(Variation.drawn(rng, like=run), kept_share=1.0, thinning=0.0).of(rng, run) for run in family]


def real_trials(seed: Sequence[int], parameters: Parameters, runs: Sequence[RealRun], count: int) -> list[Trials]:
    """About `count` for each source that has siblings.

    The network must not have been fitted on these runs, or its misses on them would be unnaturally small.
    """
    nested: dict[str, dict[tuple[str, str], list[RunCurves]]] = defaultdict(lambda: defaultdict(list))
    for run in runs:
        nested[run.source][run.corpus, run.family].append(run.curves)
    rng, forecaster = np.random.default_rng(seed), Forecaster(parameters)
    drawn = []
    for by_name in nested.values():
        families = [family for family in by_name.values() if len(family) > 1]
        # A pair of runs has less to teach than a sweep.
        wanted = count * min(sum(map(len, families)) / _TRIALS_PER_FAMILY, 1.0)
        rows: list[Trials] = []
        for _ in range(count):
            if len(rows) >= wanted:
                break
            rows += _trials_in(rng, forecaster, _real_family(rng, families, strangers=runs))
        if rows:
            drawn.append(stacked(rows))
    return drawn


def simulated_trials(seed: Sequence[int], parameters: Parameters, count: int) -> list[Trials]:
    rng, forecaster = np.random.default_rng(seed), Forecaster(parameters)
    rows: list[Trials] = []
    while len(rows) < count:
        rows += _trials_in(rng, forecaster, _simulated_family(rng))
    return [stacked(rows)]

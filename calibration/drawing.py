"""Which runs the examples come from, and how many from each source. Each function here is one worker's job."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.random import Generator

from aitkenwatch.engine.curves.run_curves import RunCurves
from calibration.corpus import RealRun
from calibration.draws import happens, one_of
from calibration.examples import Examples, draw_examples
from calibration.simulator import simulate
from calibration.variations import Variation, blend

_BLENDED = 0.4
_SIZE_POWER = 0.35
_LARGEST_SOURCE = 150
"""Tuned: forty seeds of one model count for less than four sources, and no source for more than six."""
_TRIES_FOR_A_PARTNER = 20

Source = list[list[RunCurves]]
"""Its runs in each corpus."""


def _by_source(runs: Sequence[RealRun]) -> list[Source]:
    nested: dict[str, dict[str, list[RunCurves]]] = defaultdict(lambda: defaultdict(list))
    for run in runs:
        nested[run.source][run.corpus].append(run.curves)
    return [list(corpora.values()) for corpora in nested.values()]


def _any_run(rng: Generator, source: Source) -> RunCurves:
    return one_of(rng, one_of(rng, source))


def _roles(run: RunCurves) -> set[str]:
    return {metric.role for metric in run.every_metric}


def simulated_examples(seed: Sequence[int], count: int) -> list[Examples]:
    examples = draw_examples(np.random.default_rng(seed), simulate, count)
    return [] if examples is None else [examples]


def varied_examples(seed: Sequence[int], runs: Sequence[RealRun], count: int) -> list[Examples]:
    """`count` for a source with one curve. The runs must be of one fold, as each may be blended with any other."""
    sources = _by_source(runs)

    def varied(rng: Generator, source: Source) -> RunCurves:
        run = _any_run(rng, source)
        if happens(rng, _BLENDED):
            partners = (_any_run(rng, one_of(rng, sources)) for _ in range(_TRIES_FOR_A_PARTNER))
            run = blend(rng, run, next((other for other in partners if _roles(other) >= _roles(run)), run))
        return Variation.drawn(rng, like=run).of(rng, run)

    rng = np.random.default_rng(seed)
    drawn = []
    for source in sources:
        curves = sum(len(run.every_metric) for corpus in source for run in corpus)
        own_count = round(count * min(curves, _LARGEST_SOURCE) ** _SIZE_POWER)
        drawn.append(draw_examples(rng, partial(varied, source=source), own_count))
    return [examples for examples in drawn if examples is not None]


def plain_examples(seed: Sequence[int], runs: Sequence[RealRun], count: int) -> list[Examples]:
    """`count` from each source, as they were logged."""
    rng = np.random.default_rng(seed)
    drawn = [draw_examples(rng, partial(_any_run, source=source), count) for source in _by_source(runs)]
    return [examples for examples in drawn if examples is not None]

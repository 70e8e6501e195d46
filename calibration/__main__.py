"""Rebuild the engine's fitted parameters from the simulator and, optionally, a folder of real curves.

It takes about a quarter of an hour on one core. With --folds it also writes, for each fold of the sources,
parameters that never saw that fold, which `benchmarks/accuracy.py` uses to cross-validate.
"""

import argparse
import json
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from numpy.random import Generator

from aitkenwatch.engine.model.network import PARAMETERS, Network, Parameters
from calibration.corpus import RealCurve, read_corpus, vary
from calibration.descent import descend, untrained
from calibration.examples import Examples, draw_examples
from calibration.kernel import fit_kernel, sibling_trials
from calibration.simulator import Specimen, simulate

FOLDS = 5
SIMULATED_CHUNKS, CHUNK = 70, 10_000
REAL_EXAMPLES = 1400
"""For a source with one curve. Forty seeds of one model count for less than four such sources."""
SIMULATED_STEPS, MIXED_STEPS = 24_000, 2000


def _batches(rng: Generator, *pools: Examples) -> Callable[[], Examples]:
    return lambda: Examples.joined([pool[rng.integers(len(pool), size=512 // len(pools))] for pool in pools])


def _varied(specimens: list[Specimen], rng: Generator) -> Specimen:
    return vary(rng, specimens[rng.integers(len(specimens))])


def rebuild(out: Path, curves: list[RealCurve], folds: Path | None, seed: int, effort: float) -> None:
    rng = np.random.default_rng(seed)

    def scaled(count: float) -> int:
        return max(1, round(effort * count))

    simulated = Examples.joined([draw_examples(rng, simulate, scaled(CHUNK), 2) for _ in range(SIMULATED_CHUNKS)])
    start = untrained(rng, simulated.inputs.shape[1])
    prior = descend(rng, start, _batches(rng, simulated), scaled(SIMULATED_STEPS), rate=2e-3, jitter=0.2)
    by_source = defaultdict(list)
    for curve in curves:
        by_source[curve.source].append(curve.specimen)
    real = {
        source: draw_examples(rng, partial(_varied, specimens), scaled(REAL_EXAMPLES * len(specimens) ** 0.35), 2)
        for source, specimens in by_source.items()
    }

    def refined(sources: list[str]) -> Network:
        if not sources:
            return prior
        own_rng = np.random.default_rng([seed, len(sources)])
        batches = _batches(own_rng, simulated, Examples.joined([real[source] for source in sources]))
        return descend(own_rng, prior, batches, scaled(MIXED_STEPS), rate=1e-3, jitter=0.8)

    fold_of = {str(source): place % FOLDS for place, source in enumerate(rng.permutation(list(real)))}
    outside = [[source for source in real if fold_of[source] != fold] for fold in range(FOLDS)]
    networks = list(map(refined, outside))
    trials = {
        source: sibling_trials(rng, networks[fold], [curve for curve in curves if curve.source == source])
        for source, fold in fold_of.items()
    }

    def with_kernel(network: Network, sources: list[str]) -> Parameters:
        return Parameters(network, fit_kernel([trial for source in sources for trial in trials[source]]))

    with_kernel(refined(list(real)), list(real)).save(out)
    if folds:
        folds.mkdir(parents=True, exist_ok=True)
        (folds / "folds.json").write_text(json.dumps(fold_of))
        with_kernel(prior, []).save(folds / "simulated.npz")
        for fold in range(FOLDS):
            with_kernel(networks[fold], outside[fold]).save(folds / f"{fold}.npz")


def main() -> None:
    parser = argparse.ArgumentParser("python -m calibration", description=__doc__)
    parser.add_argument("--curves", type=Path, metavar="DIR", help="real curves; docs/accuracy.md gives the layout")
    parser.add_argument("--out", type=Path, default=PARAMETERS, metavar="FILE.npz", help="default: the package's own")
    parser.add_argument("--folds", type=Path, metavar="DIR", help="also write cross-validation parameters here")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--effort", type=float, default=1.0, help="scales the examples and the steps (default: 1)")
    options = parser.parse_args()
    try:
        curves = read_corpus(options.curves) if options.curves else []
    except (OSError, KeyError, ValueError) as error:
        parser.exit(1, f"cannot read the curves: {error!r}\n")
    rebuild(options.out, curves, options.folds, options.seed, options.effort)


if __name__ == "__main__":
    main()

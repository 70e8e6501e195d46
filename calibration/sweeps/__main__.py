"""Rebuild the sweep's fitted network from the simulator and, optionally, a folder of real sweeps.

It takes about six minutes on one core. With --folds it also writes, for each fold of the sources, a network whose
weights and threshold never saw that fold, which `benchmarks/prune.py` uses to cross-validate.
"""

import argparse
import json
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from numpy.random import Generator

from aitkenwatch.sweep.chance import PARAMETERS, Network
from calibration.sweeps.corpus import Sweep, read_corpus, vary, weights_of
from calibration.sweeps.descent import descend, untrained
from calibration.sweeps.examples import Examples, draw_examples
from calibration.sweeps.simulator import simulate
from calibration.sweeps.threshold import with_threshold

FOLDS = 5
MEMBERS = 4
SIMULATED_SWEEPS, VARIED_SWEEPS = 20_000, 4000
SIMULATED_STEPS, MIXED_STEPS = 7000, 500
BATCH_RUNS, REAL_RUNS = 128, 32
"""Tuned: real sweeps are too few to be more than a quarter of a batch."""


def _batches(rng: Generator, *pools: tuple[Examples, int]) -> Callable[[], Examples]:
    return lambda: Examples.joined([pool.take(rng.integers(len(pool.done), size=runs)) for pool, runs in pools])


def _together(members: Sequence[Network]) -> Network:
    return Network(
        weights=[np.concatenate(layer) for layer in zip(*(member.weights for member in members), strict=True)],
        biases=[np.concatenate(layer) for layer in zip(*(member.biases for member in members), strict=True)],
    )


def _owner_weights(sweeps: Sequence[Sweep]) -> dict[str, float]:
    weights = weights_of(sweeps)
    return {it.owner: float(weights @ [other.owner == it.owner for other in sweeps]) for it in sweeps}


def folds_of(sweeps: Sequence[Sweep]) -> dict[str, int]:
    """By owner. Each in turn, heaviest first, joins the lightest fold."""
    loads, fold_of = np.zeros(FOLDS), {}
    for owner, weight in sorted(_owner_weights(sweeps).items(), key=lambda item: (-round(item[1], 9), item[0])):
        fold_of[owner] = int(loads.argmin())
        loads[fold_of[owner]] += weight
    return fold_of


def _varied(sweeps: Sequence[Sweep]) -> Callable[[Generator], Sweep]:
    weights = weights_of(sweeps)
    return lambda rng: vary(rng, sweeps[rng.choice(len(sweeps), p=weights)])


def rebuild(out: Path, sweeps: list[Sweep], folds: Path | None, seed: int, effort: float) -> None:
    rng = np.random.default_rng(seed)

    def scaled(count: float) -> int:
        return max(1, round(effort * count))

    simulated = draw_examples(rng, simulate, scaled(SIMULATED_SWEEPS))
    priors = []
    for _ in range(MEMBERS):
        start = untrained(rng, simulated.inputs.shape[2])
        batches = _batches(rng, (simulated, BATCH_RUNS))
        priors.append(descend(rng, start, batches, scaled(SIMULATED_STEPS), rate=3e-3, jitter=0.1))
    real = {
        owner: draw_examples(rng, _varied([it for it in sweeps if it.owner == owner]), scaled(VARIED_SWEEPS * weight))
        for owner, weight in _owner_weights(sweeps).items()
    }

    def refined(known: list[Sweep]) -> Network:
        if not known:
            return _together(priors)
        own_rng = np.random.default_rng([seed, len(known)])
        examples = Examples.joined([real[owner] for owner in _owner_weights(known)])
        batches = _batches(own_rng, (simulated, BATCH_RUNS - REAL_RUNS), (examples, REAL_RUNS))
        members = [descend(own_rng, prior, batches, scaled(MIXED_STEPS), rate=1e-3, jitter=0.3) for prior in priors]
        return with_threshold(_together(members), known)

    refined(sweeps).save(out)
    if folds:
        fold_of = folds_of(sweeps)
        folds.mkdir(parents=True, exist_ok=True)
        (folds / "folds.json").write_text(json.dumps(fold_of))
        refined([]).save(folds / "simulated.npz")
        for fold in set(fold_of.values()):
            refined([sweep for sweep in sweeps if fold_of[sweep.owner] != fold]).save(folds / f"{fold}.npz")


def main() -> None:
    parser = argparse.ArgumentParser("python -m calibration.sweeps", description=__doc__)
    parser.add_argument("--sweeps", type=Path, metavar="DIR", help="real sweeps; corpus.py gives the layout")
    parser.add_argument("--out", type=Path, default=PARAMETERS, metavar="FILE.npz", help="default: the package's own")
    parser.add_argument("--folds", type=Path, metavar="DIR", help="also write cross-validation networks here")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--effort", type=float, default=1.0, help="scales the examples and the steps (default: 1)")
    options = parser.parse_args()
    try:
        sweeps = read_corpus(options.sweeps) if options.sweeps else []
    except (OSError, KeyError, ValueError) as error:
        parser.exit(1, f"cannot read the sweeps: {error!r}\n")
    rebuild(options.out, sweeps, options.folds, options.seed, options.effort)


if __name__ == "__main__":
    main()

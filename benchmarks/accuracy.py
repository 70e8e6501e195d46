"""Every figure in docs/accuracy.md, cross-validated by source repository.

    python -m aitkenwatch.calibration --curves CURVES --folds build/folds --out build/all.npz
    python -m benchmarks.accuracy CURVES build/folds [forecast] [siblings] [stop] [simulated]

Each curve is scored by `score.py` with the parameters that never saw its repository.
"""

import json
import sys
import warnings
from pathlib import Path

import numpy as np

from aitkenwatch.engine.model.network import Parameters, using
from benchmarks import score


def cross_validate(choose):
    """Make score.py forecast each curve with the parameters that `choose` gives for it."""

    def product(curves, tolerance="1%"):
        predict = PRODUCT(curves, tolerance)

        def held_out(curve, *arguments, **options):
            with using(choose(curve)):
                return predict(curve, *arguments, **options)

        return held_out

    score.product = product


def print_coverage(corpus):
    curves = score.load(corpus)
    tasks, predict = score.forecast_tasks(curves), score.product(curves)
    weight = score.weights([curve for curve, _ in tasks])
    finals = [(predict(curve, cut).final, curve.final) for curve, cut in tasks]
    held = np.array([final.low <= true <= final.high for final, true in finals])
    for labels in ([curve.meta["domain"] for curve, _ in tasks], [cut for _, cut in tasks]):
        shares = {
            label: np.average(held, weights=weight * (np.array(labels) == label)) for label in sorted(set(labels))
        }
        print("coverage:", ", ".join(f"{label} {share:.0%}" for label, share in shares.items()))


PRODUCT = score.product

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    corpus, folds = map(Path, sys.argv[1:3])
    parts = sys.argv[3:] or ["forecast", "siblings", "stop", "simulated"]
    fold_of = json.loads((folds / "folds.json").read_text())
    fitted = {fold: Parameters.load(folds / f"{fold}.npz") for fold in set(fold_of.values())}
    cross_validate(lambda curve: fitted[fold_of[curve.meta["source"]]])
    if "forecast" in parts:
        score.score_forecasts(corpus, "domain", False, None)
        score.score_forecasts(corpus, "cut", False, None)
        print_coverage(corpus)
    if "siblings" in parts:
        score.score_forecasts(corpus, None, True, None)
    for tolerance in ("1%", "auto") if "stop" in parts else ():
        for planned in (True, False):
            print(f"\ntolerance {tolerance}, {'with' if planned else 'without'} the plan")
            score.score_stops(corpus, planned, tolerance, None)
    if "simulated" in parts:
        print("\nfitted on the simulator alone")
        simulated = Parameters.load(folds / "simulated.npz")
        cross_validate(lambda curve: simulated)
        score.score_forecasts(corpus, None, False, None)

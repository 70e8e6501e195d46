"""Every figure in docs/accuracy.md, cross-validated by source repository.

    python -m calibration --curves CURVES --folds build/folds --out build/all.npz
    python -m benchmarks.accuracy CURVES build/folds [forecast] [siblings] [stop] [simulated]

Each curve is scored by `score.py` with the parameters that never saw its repository.
"""

import json
import sys
import warnings
from pathlib import Path

import numpy as np

from aitkenwatch import Forecaster
from aitkenwatch.engine.model.network import Parameters
from benchmarks import score


def print_coverage(corpus, held_out):
    curves = score.load(corpus)
    tasks, predict = score.forecast_tasks(curves), score.product(curves, forecaster_for=held_out)
    weight = score.weights([curve for curve, _ in tasks])
    finals = [(predict(curve, cut).final, curve.final) for curve, cut in tasks]
    held = np.array([final.low <= true <= final.high for final, true in finals])
    for labels in ([curve.meta["domain"] for curve, _ in tasks], [cut for _, cut in tasks]):
        shares = {
            label: np.average(held, weights=weight * (np.array(labels) == label)) for label in sorted(set(labels))
        }
        print("coverage:", ", ".join(f"{label} {share:.0%}" for label, share in shares.items()))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    corpus, folds = map(Path, sys.argv[1:3])
    parts = sys.argv[3:] or ["forecast", "siblings", "stop", "simulated"]
    fold_of = json.loads((folds / "folds.json").read_text())
    fitted = {fold: Forecaster(Parameters.load(folds / f"{fold}.npz")) for fold in set(fold_of.values())}

    def held_out(curve):
        return fitted[fold_of[curve.meta["source"]]]

    if "forecast" in parts:
        score.score_forecasts(corpus, "domain", False, None, held_out)
        score.score_forecasts(corpus, "cut", False, None, held_out)
        print_coverage(corpus, held_out)
    if "siblings" in parts:
        score.score_forecasts(corpus, None, True, None, held_out)
    for tolerance in ("1%", "auto") if "stop" in parts else ():
        for planned in (True, False):
            print(f"\ntolerance {tolerance}, {'with' if planned else 'without'} the plan")
            score.score_stops(corpus, planned, tolerance, None, held_out)
    if "simulated" in parts:
        print("\nfitted on the simulator alone")
        simulated = Forecaster(Parameters.load(folds / "simulated.npz"))
        score.score_forecasts(corpus, None, False, None, lambda curve: simulated)

"""The figures in docs/accuracy.md. Each run is scored with parameters that never saw its source.

python -m calibration --corpora CORPORA --folds build/folds --out build/all.npz
python -m benchmarks.accuracy CORPORA build/folds [PART ...]
"""

import json
import warnings
from functools import partial
from pathlib import Path

import click

from aitkenwatch import Forecaster
from aitkenwatch.engine.model.parameters import Parameters
from benchmarks import score, whole_runs

PARTS = {
    "losses": ("curves", partial(score.score_forecasts, siblings=False)),
    "siblings": ("curves", partial(score.score_forecasts, siblings=True)),
    "scores": ("runs", whole_runs.score_forecasts),
    "run-stops": ("runs", partial(whole_runs.score_stops, planned=True)),
    "run-stops-no-plan": ("runs", partial(whole_runs.score_stops, planned=False)),
    "loss-stops": ("curves", partial(score.score_stops, planned=True, tolerance="auto")),
    "loss-stops-no-plan": ("curves", partial(score.score_stops, planned=False, tolerance="auto")),
    "loss-stops-1%": ("curves", partial(score.score_stops, planned=True, tolerance="1%")),
    "loss-stops-1%-no-plan": ("curves", partial(score.score_stops, planned=False, tolerance="1%")),
}
"""Each with the corpus that it is measured on."""
FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


def held_out(folds: Path):
    """What gives, for a curve or a run, the forecaster that has not seen its source."""
    fold_of = json.loads((folds / "folds.json").read_text(encoding="utf-8"))
    forecasters = {fold: Forecaster(Parameters.load(folds / f"{fold}.npz")) for fold in set(fold_of.values())}
    return lambda run: forecasters[fold_of[run.meta["source"]]]


@click.command(help=__doc__)
@click.argument("corpora", type=FOLDER)
@click.argument("folds", type=FOLDER)
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
def main(corpora: Path, folds: Path, parts: tuple[str, ...]) -> None:
    # The peers' fits overflow and fail to converge, and some parts of short curves are empty.
    warnings.simplefilter("ignore")
    for part in parts or PARTS:
        print(f"\n== {part}", flush=True)
        corpus, measure = PARTS[part]
        measure(corpora / corpus, forecaster_for=held_out(folds))


if __name__ == "__main__":
    main()

"""`python -m calibration`: rebuilds the engine's fitted parameters."""

import json
import logging
import os
from pathlib import Path

import click

from aitkenwatch.engine.model.parameters import PARAMETERS
from calibration.corpus import read_corpora
from calibration.members import input_names
from calibration.rebuild import ALL, MEMBERS, Rebuild


@click.command()
@click.option(
    "--corpora",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Real runs; docs/accuracy.md gives the layout. Without them, only the simulator is used.",
)
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), default=PARAMETERS, help="The package's own.")
@click.option(
    "--folds",
    type=click.Path(file_okay=False, path_type=Path),
    help="Also write here, for each fold of the sources, parameters that never saw it.",
)
@click.option("--seed", type=click.IntRange(min=0), default=0)
@click.option("--effort", type=click.FloatRange(min=0), default=1.0, help="Scales the examples and the steps.")
@click.option("--members", type=click.IntRange(min=1), default=MEMBERS, help="Networks in the ensemble.")
@click.option(
    "--without",
    type=click.Choice(list(dict.fromkeys(input_names().tolist()))),
    multiple=True,
    help="Leave out a group of inputs, to measure what it contributes.",
)
@click.option("--workers", type=click.IntRange(min=1), default=os.cpu_count() or 1)
def main(
    corpora: Path | None,
    out: Path,
    folds: Path | None,
    seed: int,
    effort: float,
    members: int,
    without: tuple[str, ...],
    workers: int,
) -> None:
    """Rebuild the engine's fitted parameters from the simulator and, optionally, real runs."""
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%X")
    logging.getLogger("calibration").setLevel(logging.INFO)
    try:
        runs = read_corpora(corpora) if corpora else []
    except (OSError, KeyError, ValueError) as error:
        raise click.ClickException(f"cannot read the runs: {error!r}") from None
    # A folder that cannot be made is better found before the fit than after it.
    for folder in (out.parent, folds or out.parent):
        folder.mkdir(parents=True, exist_ok=True)
    rebuild = Rebuild(runs, seed=seed, effort=effort, members=members, without=without, workers=workers)
    rebuild.parameters[ALL].save(out)
    if folds:
        (folds / "folds.json").write_text(json.dumps(rebuild.fold_of, indent=0), encoding="utf-8")
        for fold in rebuild.folds:
            rebuild.parameters[fold].save(folds / f"{fold}.npz")


if __name__ == "__main__":
    main()

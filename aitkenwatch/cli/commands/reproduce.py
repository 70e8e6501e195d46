import sys
from pathlib import Path

import click

from aitkenwatch.cli.command import Command, option
from aitkenwatch.cli.errors import ExitCode
from aitkenwatch.cli.training import problem_of, warn_if_slow
from aitkenwatch.cli.values import FILE_PATH
from aitkenwatch.trainer.problems import car
from aitkenwatch.trainer.reproduction import hybrid_curves, retrained_curves, shipped_curves
from aitkenwatch.trainer.training import Recipe
from aitkenwatch.views.reproduction import print_reproduction


@click.command("reproduce", cls=Command)
@option("--retrain", is_flag=True, help="train everything again in place of the shipped logs")
@option("--data", type=FILE_PATH, metavar="FILE", help="daily Dow Jones closes, to add that experiment")
def command(retrain: bool, data: Path | None) -> int:
    """The papers' results beside ours: Tables II to V of the Aitken paper, and LM against the least-squares hybrid.

    examples:
      aitkenwatch reproduce
      aitkenwatch reproduce --retrain --data djia.csv
    """
    # Read first, so that a bad file is refused before any training.
    dow_jones = problem_of("dow-jones", data) if data else None
    if retrain or dow_jones:
        print("Training...", file=sys.stderr)
    if retrain:
        warn_if_slow(car(), Recipe())
    curves = retrained_curves() if retrain else shipped_curves()
    dow_jones_curves = hybrid_curves("dow-jones", dow_jones) if dow_jones else None
    print_reproduction(curves, dow_jones_curves)
    return ExitCode.DONE

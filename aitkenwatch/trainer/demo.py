"""Trains a few small runs side by side, slowly enough to watch. It ends when its standard input closes."""

import select
import sys
from contextlib import ExitStack
from pathlib import Path

from aitkenwatch.trainer.logbook import Logbook
from aitkenwatch.trainer.problems import alphanumeric, thyroid
from aitkenwatch.trainer.training import Recipe, train

SECONDS_PER_STAGE = 0.2
RUNS = {
    "letters/eta-0.1": (alphanumeric, Recipe(eta=0.1, epochs=6000, epochs_per_stage=10)),
    "letters/eta-0.3": (alphanumeric, Recipe(eta=0.3, seed=2, epochs=6000, epochs_per_stage=10)),
    "letters/eta-0.8-seed-1": (alphanumeric, Recipe(eta=0.8, seed=1, epochs=6000, epochs_per_stage=10)),
    "letters/eta-0.03": (alphanumeric, Recipe(eta=0.03, seed=4, epochs=6000, epochs_per_stage=10)),
    "thyroid": (thyroid, Recipe(eta=0.05, epochs=2400, epochs_per_stage=4)),
}


def main(folder: Path, seconds_per_stage: float) -> None:
    with ExitStack() as books:
        runs = {
            books.enter_context(Logbook(folder / name, False, recipe.stages)): train(problem(), recipe, compiled=False)
            for name, (problem, recipe) in RUNS.items()
        }
        while runs and not select.select([sys.stdin], [], [], seconds_per_stage)[0]:
            for book, stages in list(runs.items()):
                if not book.take_stop_file() and (stage := next(stages, None)):
                    book.write(stage)
                else:
                    book.__exit__(None, None, None)
                    del runs[book]


if __name__ == "__main__":
    main(Path(sys.argv[1]), float(sys.argv[2]))

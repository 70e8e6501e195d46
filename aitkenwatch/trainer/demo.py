"""Trains a small sweep and one other run, slowly enough to watch. It ends when its standard input closes."""

import select
import sys
from collections.abc import Generator
from contextlib import ExitStack, closing
from pathlib import Path

from aitkenwatch.trainer.logbook import Logbook
from aitkenwatch.trainer.problems import alphanumeric, thyroid
from aitkenwatch.trainer.training import Recipe, train

SECONDS_PER_STAGE = 0.2
"""Tuned so that a stop alert comes within a minute."""
RATES = (0.003, 0.01, 0.03, 0.1, 0.3, 0.8)
"""A sweep, from a rate that is hopelessly slow to one that soon converges."""
RUNS = {
    **{
        f"letters/eta={eta}": (alphanumeric, Recipe(eta=eta, seed=1, epochs=6000, epochs_per_stage=10)) for eta in RATES
    },
    "thyroid": (thyroid, Recipe(eta=0.05, epochs=2400, epochs_per_stage=4)),
}


def rounds(folder: Path) -> Generator[None, None, None]:
    """Each round logs one more stage of every run."""
    with ExitStack() as books:
        runs = {}
        for name, (problem, recipe) in RUNS.items():
            book = books.enter_context(Logbook(folder / name, tensorboard=False, last_stage=recipe.stages))
            runs[book] = train(problem(), recipe, compiled=False)
        while runs:
            for book, stages in list(runs.items()):
                if not book.take_stop_file() and (stage := next(stages, None)):
                    book.write(stage)
                else:
                    book.close()
                    del runs[book]
            yield


if __name__ == "__main__":
    with closing(rounds(Path(sys.argv[1]))) as training:
        for _ in training:
            if select.select([sys.stdin], [], [], SECONDS_PER_STAGE)[0]:
                break

"""Trains a small sweep and one of the paper's runs, slowly enough to watch. It ends when its standard input closes."""

import json
import select
import sys
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing
from itertools import islice, product
from pathlib import Path

import numpy as np

from aitkenwatch.trainer.classifier import train_classifier
from aitkenwatch.trainer.logbook import Logbook
from aitkenwatch.trainer.problems import alphanumeric
from aitkenwatch.trainer.training import Recipe, train

SECONDS_PER_STAGE = 0.2
"""Tuned so that a stop alert comes within a minute."""
STAGES = 600
STAGES_PER_CHECKPOINT = 50
RATES, WIDTHS, SEEDS = (0.001, 0.01, 0.1), (6, 32), (0, 1, 2)
"""From a rate that is hopelessly slow to one that soon converges."""
PAPER_RECIPE = Recipe(eta=0.8, seed=1, epochs=10 * STAGES, epochs_per_stage=10)

Trainings = dict[Logbook, Iterator[None]]
"""Each item of a training logs one stage."""


def _trial(book: Logbook, lr: float, width: int, seed: int) -> Iterator[None]:
    book.path.with_name("config.json").write_text(json.dumps({"lr": lr, "width": width, "seed": seed}))
    for epoch, result in enumerate(islice(train_classifier(lr=lr, width=width, seed=seed), STAGES), start=1):
        if epoch % STAGES_PER_CHECKPOINT == 0:
            with book.path.with_name(f"epoch_{epoch}.ckpt").open("wb") as checkpoint:
                np.savez(checkpoint, *result.weights)
        book.write_row(epoch, result.train_loss, result.val_loss, result.val_acc)
        yield


def sweep_in(folder: Path, books: ExitStack) -> Trainings:
    trainings = {}
    for number, (lr, width, seed) in enumerate(product(RATES, WIDTHS, SEEDS)):
        book = Logbook(
            folder / f"t{number:02}",
            tensorboard=False,
            last_stage=STAGES,
            columns=("epoch", "train_loss", "val_loss", "val_acc"),
        )
        trainings[books.enter_context(book)] = _trial(book, lr=lr, width=width, seed=seed)
    return trainings


def rounds(folder: Path) -> Generator[None, None, None]:
    """Each round logs one more stage of every run."""
    with ExitStack() as books:
        trainings = sweep_in(folder / "sweep", books)
        paper = books.enter_context(Logbook(folder / "paper", tensorboard=False, last_stage=STAGES))
        trainings[paper] = map(paper.write, train(alphanumeric(), PAPER_RECIPE, compiled=False))
        while trainings:
            for book, stages in list(trainings.items()):
                if book.take_stop_file() or not list(islice(stages, 1)):
                    book.close()
                    del trainings[book]
            yield


if __name__ == "__main__":
    with closing(rounds(Path(sys.argv[1]))) as training:
        for _ in training:
            if select.select([sys.stdin], [], [], SECONDS_PER_STAGE)[0]:
                break

import signal
import sys
from pathlib import Path

import click
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from aitkenwatch.cli.command import Command, option
from aitkenwatch.cli.errors import CommandError, ExitCode
from aitkenwatch.cli.training import problem_of, warn_if_slow
from aitkenwatch.cli.values import FILE_PATH, count, natural, positive, real
from aitkenwatch.stop_files import REQUEST_NAME
from aitkenwatch.trainer.logbook import Logbook
from aitkenwatch.trainer.problems import BUILT_IN, Problem
from aitkenwatch.trainer.training import ALGORITHMS, DEFAULT_EPOCHS, Recipe, train
from aitkenwatch.trainer.user_data import FROM_DATA
from aitkenwatch.views.words import plain

MOST_LM_WEIGHTS = 10_000
"""Levenberg-Marquardt holds a square matrix of this side, which takes 800 MB."""
MOST_HIDDEN = 10_000
"""Far above the papers' networks; it refuses a slip of the finger before memory runs out."""
REDRAWS_PER_SECOND = 4
PROBLEMS = (*BUILT_IN, *FROM_DATA)
HELP = f"""Train one of the papers' networks, or one on your own data, and log it so that it can be watched.

PROBLEM is one of {", ".join(PROBLEMS)}; the last three need --data.

It ends cleanly on Ctrl-C, or when a file named STOP appears beside its log.

examples:
  aitkenwatch train alphanumeric --out runs/letters
  aitkenwatch train mackey-glass --algorithm lm-ls --format tensorboard
  aitkenwatch train series --data prices.csv --column close --algorithm lm
"""


def _momentum(text: str) -> float:
    value = real(text)
    if not 0 <= value < 1:
        raise ValueError(f"must be from 0 to under 1, not {text!r}")
    return value


def _require_small_network(problem: Problem, recipe: Recipe) -> None:
    hidden = recipe.hidden or problem.hidden
    weights = hidden * (problem.inputs.shape[1] + problem.targets.shape[1] + 1)
    too_large_for_lm = not recipe.online and weights > MOST_LM_WEIGHTS
    if hidden > MOST_HIDDEN or too_large_for_lm:
        raise CommandError(f"the limits are {MOST_HIDDEN:,} hidden units and, for lm, {MOST_LM_WEIGHTS:,} weights")


def _open_log(out: Path, recipe: Recipe, *, tensorboard: bool, overwrite: bool) -> Logbook:
    if tensorboard and out.suffix.lower() == ".csv":
        raise CommandError("--format tensorboard needs a folder for --out")
    try:
        return Logbook(out, tensorboard=tensorboard, last_stage=recipe.stages, overwrite=overwrite)
    except FileExistsError as error:
        raise CommandError(plain(f"{error.filename} exists; choose another --out, or add --overwrite")) from None


def _progress_bar() -> Progress:
    console = Console(stderr=True)
    return Progress(
        TextColumn("stage"),
        MofNCompleteColumn(),
        BarColumn(),
        TextColumn("{task.description}"),
        TimeRemainingColumn(),
        console=console,
        transient=True,
        disable=not console.is_terminal,
        refresh_per_second=REDRAWS_PER_SECOND,
    )


def _train(problem: Problem, recipe: Recipe, book: Logbook) -> str:
    """Returns what to tell the user."""
    ending = "Finished"
    last = None
    with _progress_bar() as progress:
        task = progress.add_task("", total=recipe.stages)
        try:
            for last in train(problem, recipe):
                book.write(last)
                progress.update(task, completed=last.stage, description=f"error {last.error:.6g}")
                if book.take_stop_file():
                    ending = f"Stopped by the {REQUEST_NAME} file"
                    break
            else:
                if last is not None and last.stage < recipe.stages:
                    ending = "No step lowers the error; finished"
        except KeyboardInterrupt:
            ending = "Interrupted"
    if last is None:
        return ending
    return f"{ending} at stage {last.stage} (epoch {last.epoch:,}) with error {last.error:.6g}"


@click.command("train", cls=Command, help=HELP)
@click.argument("name", type=click.Choice(PROBLEMS), metavar="PROBLEM")
@option(
    "--algorithm",
    type=click.Choice(ALGORITHMS),
    default=Recipe.algorithm,
    help="-ls adds the least-squares last layer (default: bp)",
)
@option("--seed", type=natural, default=Recipe.seed, metavar="N", help="for the starting weights (default: 0)")
@option("--epochs", type=count, metavar="N", help="default: 60,000 for bp and 200 for lm")
@option("--epochs-per-stage", type=count, default=Recipe.epochs_per_stage, metavar="N", help="for bp (default: 100)")
@option("--eta", type=positive, default=Recipe.eta, metavar="RATE", help="bp's learning rate (default: 0.01)")
@option("--momentum", type=_momentum, default=Recipe.momentum, metavar="SHARE", help="for bp (default: none)")
@option(
    "--switch-at",
    type=positive,
    default=Recipe.switch_at,
    metavar="CHANGE",
    help="start solving the last layer once the MSE changes by less in an epoch (default: 1e-4)",
)
@option("--hidden", type=count, metavar="N", help="hidden units (default: the problem's)")
@option("--output", type=click.Choice(["linear", "logistic"]), help="output units (default: the problem's)")
@option("--data", type=FILE_PATH, metavar="FILE", help="a table of your own")
@option("--column", metavar="NAME", help="its column to predict (default: close, or the last)")
@option("--lags", type=count, metavar="N", help="earlier values that predict the next one of a series")
@option("--out", type=FILE_PATH, metavar="FILE.csv|DIR", help="default: runs/PROBLEM-ALGORITHM-seedN")
@option("--format", "log_format", type=click.Choice(["csv", "tensorboard"]), default="csv", help="default: csv")
@option("--overwrite", is_flag=True, help="replace an earlier log")
def command(
    *,
    name: str,
    algorithm: str,
    seed: int,
    epochs: int | None,
    epochs_per_stage: int,
    eta: float,
    momentum: float,
    switch_at: float,
    hidden: int | None,
    output: str | None,
    data: Path | None,
    column: str | None,
    lags: int | None,
    out: Path | None,
    log_format: str,
    overwrite: bool,
) -> int:
    problem = problem_of(name, data, column=column, lags=lags)
    recipe = Recipe(
        algorithm=algorithm,
        seed=seed,
        epochs=epochs or DEFAULT_EPOCHS[algorithm],
        eta=eta,
        momentum=momentum,
        switch_at=switch_at,
        hidden=hidden,
        logistic_output=None if output is None else output == "logistic",
        epochs_per_stage=epochs_per_stage,
    )
    _require_small_network(problem, recipe)
    out = out or Path("runs", f"{name}-{algorithm}-seed{seed}")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with _open_log(out, recipe, tensorboard=log_format == "tensorboard", overwrite=overwrite) as book:
            if book.remove_stale_request():
                print(f"Removed a {REQUEST_NAME} file left over from an earlier run.", file=sys.stderr)
            print(plain(f"Logging to {book.path}; watch it with: aitkenwatch {book.path.parent}"), file=sys.stderr)
            warn_if_slow(problem, recipe)
            print(f"{_train(problem, recipe, book)}.")
    except OSError as error:
        raise CommandError(plain(f"cannot write {error.filename or 'the log'}: {error.strerror}")) from None
    return ExitCode.DONE

"""Train one of the papers' networks, or one on your own data, and log it so that it can be watched.

It ends cleanly on Ctrl-C, or when a file named STOP appears beside its log.

examples:
  aitkenwatch train alphanumeric --out runs/letters
  aitkenwatch train mackey-glass --algorithm lm-ls --format tensorboard
  aitkenwatch train series --data prices.csv --column close --algorithm lm
"""

import argparse
import signal
import sys
import time
from dataclasses import replace
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from aitkenwatch.cli.errors import CommandError
from aitkenwatch.cli.options import checked, positive, real
from aitkenwatch.trainer.logbook import STOP_FILE, Logbook
from aitkenwatch.trainer.online import can_compile
from aitkenwatch.trainer.problems import BUILT_IN, Problem
from aitkenwatch.trainer.training import ALGORITHMS, Recipe, errors_of, train
from aitkenwatch.trainer.user_data import FROM_DATA, DataError, problem_from
from aitkenwatch.views.words import duration, plain

LONG_SECONDS = 10
MOST_LM_WEIGHTS = 10_000
MOST_HIDDEN = 10_000


@checked
def _natural(text: str) -> int:
    if (value := int(text)) < 0:
        raise ValueError(f"must not be negative, not {text!r}")
    return value


@checked
def _count(text: str) -> int:
    return int(positive(str(int(text))))


@checked
def _momentum(text: str) -> float:
    if not 0 <= (value := real(text)) < 1:
        raise ValueError(f"must be from 0 to under 1, not {text!r}")
    return value


def add_arguments(parser: argparse.ArgumentParser) -> None:
    problems = (*BUILT_IN, *FROM_DATA)
    parser.add_argument(
        "problem", choices=problems, metavar="PROBLEM", help=f"{', '.join(problems)}; the last three need --data"
    )
    parser.add_argument(
        "--algorithm", choices=ALGORITHMS, default="bp", help="-ls adds the least-squares last layer (default: bp)"
    )
    parser.add_argument("--seed", type=_natural, default=0, help="for the starting weights (default: 0)")
    parser.add_argument("--epochs", type=_count, help="default: 60,000 for bp and 200 for lm")
    parser.add_argument("--epochs-per-stage", type=_count, default=100, metavar="N", help="for bp (default: 100)")
    parser.add_argument("--eta", type=positive, default=0.01, help="bp's learning rate (default: 0.01)")
    parser.add_argument("--momentum", type=_momentum, default=0.0, help="for bp (default: none)")
    switch = "start solving the last layer once the MSE changes by less in an epoch (default: 1e-4)"
    parser.add_argument("--switch-at", type=positive, default=1e-4, metavar="CHANGE", help=switch)
    parser.add_argument("--hidden", type=_count, metavar="N", help="hidden units (default: the problem's)")
    parser.add_argument("--output", choices=("linear", "logistic"), help="output units (default: the problem's)")
    parser.add_argument("--data", type=Path, metavar="FILE", help="a table of your own")
    parser.add_argument("--column", metavar="NAME", help="its column to predict (default: close, or the last)")
    parser.add_argument("--lags", type=_count, metavar="N", help="earlier values that predict the next one of a series")
    parser.add_argument("--out", type=Path, metavar="FILE.csv|DIR", help="default: runs/PROBLEM-ALGORITHM-seedN")
    parser.add_argument("--format", choices=("csv", "tensorboard"), default="csv", help="default: csv")
    parser.add_argument("--overwrite", action="store_true", help="replace an earlier log")


def problem_of(name: str, data: Path | None, column: str | None = None, lags: int | None = None) -> Problem:
    if name in BUILT_IN:
        if data is not None:
            raise CommandError(f"{name} has data of its own; use `train series` or `train table` with --data")
        return BUILT_IN[name]()
    if data is None:
        raise CommandError(f"{name} needs --data FILE")
    try:
        return problem_from(name, data, column, lags)
    except (DataError, OSError) as error:
        raise CommandError(plain(str(error))) from None


def warn_if_slow(problem: Problem, recipe: Recipe) -> None:
    if recipe.online and not can_compile():
        began = time.perf_counter()
        errors_of(problem, replace(recipe, epochs=3))
        if (seconds := (time.perf_counter() - began) / 3 * recipe.epochs) > LONG_SECONDS:
            advice = 'For many times the speed, run pip install ".[fast]" in your aitkenwatch clone.'
            print(f"This will take about {duration(seconds)} on numpy alone. {advice}", file=sys.stderr)


def _open_log(options: argparse.Namespace, recipe: Recipe) -> Logbook:
    out = options.out or Path("runs", f"{options.problem}-{recipe.algorithm}-seed{recipe.seed}")
    if options.format == "tensorboard" and out.suffix.lower() == ".csv":
        raise CommandError("--format tensorboard needs a folder for --out")
    try:
        return Logbook(out, options.format == "tensorboard", recipe.stages, options.overwrite)
    except FileExistsError as error:
        raise CommandError(plain(f"{error.filename} exists; choose another --out, or add --overwrite")) from None


def _train(problem: Problem, recipe: Recipe, book: Logbook) -> str:
    """Returns what to tell the user."""
    columns = (
        TextColumn("stage"),
        MofNCompleteColumn(),
        BarColumn(),
        TextColumn("{task.description}"),
        TimeRemainingColumn(),
    )
    console = Console(stderr=True)
    ending, last = "Finished", None
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal, refresh_per_second=4
    ) as progress:
        task = progress.add_task("", total=recipe.stages)
        try:
            for last in train(problem, recipe):
                book.write(last)
                progress.update(task, completed=last.stage, description=f"error {last.error:.6g}")
                if book.take_stop_file():
                    ending = f"Stopped by the {STOP_FILE} file"
                    break
            else:
                ending = ending if last is None or last.stage == recipe.stages else "No step lowers the error; finished"
        except KeyboardInterrupt:
            ending = "Interrupted"
    return (
        ending if last is None else f"{ending} at stage {last.stage} (epoch {last.epoch:,}) with error {last.error:.6g}"
    )


def run(options: argparse.Namespace) -> int:
    problem = problem_of(options.problem, options.data, options.column, options.lags)
    recipe = Recipe(
        options.algorithm, options.seed, options.epochs or (60_000 if options.algorithm.startswith("bp") else 200),
        options.eta, options.momentum, options.switch_at, options.hidden,
        options.output and options.output == "logistic", options.epochs_per_stage,
    )  # fmt: skip
    hidden = recipe.hidden or problem.hidden
    weights = hidden * (problem.inputs.shape[1] + problem.targets.shape[1] + 1)
    if hidden > MOST_HIDDEN or (not recipe.online and weights > MOST_LM_WEIGHTS):
        raise CommandError(f"the limits are {MOST_HIDDEN:,} hidden units and, for lm, {MOST_LM_WEIGHTS:,} weights")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with _open_log(options, recipe) as book:
            if book.take_stop_file():
                print(f"Removed a {STOP_FILE} file left over from an earlier run.", file=sys.stderr)
            print(plain(f"Logging to {book.path}; watch it with: aitkenwatch {book.path.parent}"), file=sys.stderr)
            warn_if_slow(problem, recipe)
            print(f"{_train(problem, recipe, book)}.")
    except OSError as error:
        raise CommandError(plain(f"cannot write {error.filename or 'the log'}: {error.strerror}")) from None
    return 0

"""What `train` and `reproduce` share: choosing a problem, and warning of a long wait."""

import sys
from pathlib import Path

from aitkenwatch.cli.errors import CommandError
from aitkenwatch.trainer.online import can_compile
from aitkenwatch.trainer.problems import BUILT_IN, Problem
from aitkenwatch.trainer.training import Recipe, expected_seconds
from aitkenwatch.trainer.user_data import DataError, problem_from
from aitkenwatch.views.words import duration, plain

LONG_SECONDS = 10
"""A wait that is worth a warning. Chosen, not derived."""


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
    if not recipe.online or can_compile():
        return
    seconds = expected_seconds(problem, recipe)
    if seconds > LONG_SECONDS:
        advice = 'For many times the speed, run pip install ".[fast]" in your aitkenwatch clone.'
        print(f"This will take about {duration(seconds)} on numpy alone. {advice}", file=sys.stderr)

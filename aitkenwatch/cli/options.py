"""The options that the commands which read logs have in common."""

import argparse
import math
import os
import re
import sys
from collections.abc import Callable
from typing import TypeVar

from aitkenwatch.cli.errors import CommandError
from aitkenwatch.engine import Tolerance
from aitkenwatch.logs import ReadOptions
from aitkenwatch.monitor import Settings, Snapshot
from aitkenwatch.views.words import plain

Value = TypeVar("Value")
MOST_PROBLEMS_SHOWN = 20


def checked(convert: Callable[[str], Value]) -> Callable[[str], Value]:
    """Lets argparse show the converter's own message."""

    def converted(text: str) -> Value:
        try:
            return convert(text)
        except (ValueError, re.error) as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    return converted


@checked
def real(text: str) -> float:
    if not math.isfinite(value := float(text)):
        raise ValueError(f"must be a finite number, not {text!r}")
    return value


@checked
def positive(text: str) -> float:
    if (value := real(text)) <= 0:
        raise ValueError(f"must be above 0, not {text!r}")
    return value


@checked
def _pattern(text: str) -> re.Pattern[str]:
    pattern = re.compile(text)
    if not pattern.groupindex and pattern.groups not in (1, 2):
        raise ValueError(r"needs named groups, as in 'it (?P<step>\d+) L=(?P<loss>\S+)'")
    return pattern


def add_reading_options(parser: argparse.ArgumentParser) -> None:
    reading = parser.add_argument_group("reading")
    reading.add_argument(
        "--metric", metavar="NAME", help="the series to judge (default: validation loss, else training loss)"
    )
    reading.add_argument("--mode", choices=("min", "max"), help="whether it should fall or rise (default: by its name)")
    reading.add_argument("--step", metavar="NAME", help="the column that counts steps")
    reading.add_argument(
        "--pattern", type=_pattern, metavar="REGEX", help="for console logs: named groups step, loss, ..."
    )
    reading.add_argument("--exclude", action="append", default=[], metavar="GLOB", help="files or folders to pass over")
    reading.add_argument(
        "--poll", type=positive, metavar="SECONDS", help="how often to poll (default: 2, longer for many files)"
    )
    judging = parser.add_argument_group("judging")
    tolerance = "the gain not worth waiting for: auto (default), a share such as 1%%, or an amount"
    judging.add_argument(
        "--tolerance", type=checked(Tolerance.parse), default=Tolerance(), metavar="GAIN", help=tolerance
    )
    judging.add_argument("--target", type=real, metavar="VALUE", help="a value that is good enough")
    judging.add_argument("--total-steps", type=positive, metavar="STEP", help="the last step that a run will log")
    judging.add_argument(
        "--stage", type=positive, metavar="STEPS", help="steps in a stage (default: the log's interval)"
    )


def settings_of(options: argparse.Namespace) -> Settings:
    reading = ReadOptions(options.metric, options.step, options.pattern, tuple(options.exclude))
    return Settings(
        reading, options.metric, options.mode, options.tolerance, options.target, options.total_steps, options.stage,
        options.poll,
    )  # fmt: skip


def require_paths(paths: list[str]) -> None:
    """At least one must exist; the others are reported as problems while the rest are read."""
    if not any(map(os.path.exists, paths)):
        raise CommandError(plain(f"{', '.join(paths)}: no such file or folder"))


def print_problems(snapshot: Snapshot) -> None:
    for problem in snapshot.problems[:MOST_PROBLEMS_SHOWN]:
        print(f"aitkenwatch: {plain(str(problem))}", file=sys.stderr)
    if len(snapshot.problems) > MOST_PROBLEMS_SHOWN:
        print(f"aitkenwatch: and {len(snapshot.problems) - MOST_PROBLEMS_SHOWN:,} more such files", file=sys.stderr)


def require_runs(snapshot: Snapshot, paths: list[str]) -> None:
    if not snapshot.runs:
        known = "TensorBoard events, CSV, JSON lines, console logs, trainer_state.json, MLflow or W&B files"
        raise CommandError(plain(f"no training logs found in {', '.join(paths)} (looked for {known})"))
    if not any(status.subject for status in snapshot.runs.values()):
        first = snapshot.by_name()[0]
        raise CommandError(plain(f"{first.run.name}: {first.problems[-1]}"))

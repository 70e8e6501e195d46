"""The options that the commands which read logs have in common."""

import functools
import logging
import re
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Literal

import click

from aitkenwatch.cli.command import option
from aitkenwatch.cli.debug import debug_logging
from aitkenwatch.cli.values import LOG_PATH, count, line_pattern, name_or_path, positive, real
from aitkenwatch.engine import Tolerance, Verdict
from aitkenwatch.logs import ReadOptions
from aitkenwatch.monitor import Settings
from aitkenwatch.monitor.deadline import parse_deadline

logger = logging.getLogger(__name__)
_reading = functools.partial(option, section="reading")
_judging = functools.partial(option, section="judging")
_questions = functools.partial(option, section="questions, which change no verdict")
_sweeps = functools.partial(option, section="sweeps")

paths_argument = click.argument(
    "paths",
    nargs=-1,
    required=True,
    type=LOG_PATH,
    metavar="PATH...",
    callback=lambda context, param, paths: list(paths or ()),
)
run_argument = click.argument("path", type=LOG_PATH, metavar="RUN")
json_option = option("--json", "as_json", is_flag=True, help="print JSON for scripts")
ascii_option = option("--ascii", "ascii_only", is_flag=True, help="draw with ASCII characters only")


def reading_options(command: Callable[..., int]) -> Callable[..., int]:
    """Adds the options below, and hands them to the command as one argument, `settings`."""

    @_reading("--metric", metavar="NAME", help="the series to judge (default: validation loss, else training loss)")
    @_reading("--mode", type=click.Choice(["min", "max"]), help="whether it should fall or rise (default: by its name)")
    @_reading("--step", metavar="NAME", help="the column that counts steps")
    @_reading("--pattern", type=line_pattern, metavar="REGEX", help="for console logs: named groups step, loss, ...")
    @_reading("--exclude", multiple=True, metavar="GLOB", help="files or folders to pass over")
    @_reading("--poll", type=positive, metavar="SECONDS", help="how often to poll (default: 2, longer for many files)")
    @_judging(
        "--tolerance",
        type=Tolerance.parse,
        default="auto",
        metavar="GAIN",
        help="the gain not worth waiting for: auto (default), a share such as 1%, or an amount",
    )
    @_judging("--target", type=real, metavar="VALUE", help="a value that is good enough")
    @_judging("--total-steps", type=positive, metavar="STEP", help="the last step that a run will log")
    @_judging("--stage", type=positive, metavar="STEPS", help="steps in a stage (default: the log's interval)")
    @option("--debug", is_flag=True, help="log details and tracebacks to standard error")
    @functools.wraps(command)
    def with_settings(
        *,
        metric: str | None,
        mode: Literal["min", "max"] | None,
        step: str | None,
        pattern: re.Pattern[str] | None,
        exclude: tuple[str, ...],
        poll: float | None,
        tolerance: Tolerance,
        target: float | None,
        total_steps: float | None,
        stage: float | None,
        debug: bool,
        **others: Any,
    ) -> int:
        settings = Settings(
            reading=ReadOptions(metric=metric, step=step, pattern=pattern, exclude=exclude),
            metric=metric,
            mode=mode,
            tolerance=tolerance,
            target=target,
            total_steps=total_steps,
            stage=stage,
            poll_seconds=poll,
        )
        if debug:
            click.get_current_context().with_resource(debug_logging())
        logger.debug("%s", settings)
        return command(settings=settings, **others)

    return with_settings


def _deadline(text: str) -> float:
    return parse_deadline(text, time.time())


def question_options(command: Callable[..., int]) -> Callable[..., int]:
    """Adds the options below to the `settings`. It goes after `reading_options`."""

    @_questions("--baseline", type=name_or_path, metavar="RUN", help="compare with this run: its name, or any path")
    @_questions("--deadline", type=_deadline, metavar="WHEN", help="when time runs out: 24h, 1-12:00:00, 18:00, ...")
    @functools.wraps(command)
    def with_questions(*, settings: Settings, baseline: str | None, deadline: float | None, **others: Any) -> int:
        return command(settings=replace(settings, baseline=baseline, deadline=deadline), **others)

    return with_questions


def sweep_options(command: Callable[..., int]) -> Callable[..., int]:
    """Adds the options below to the `settings`. It goes after `reading_options`."""

    @_sweeps("--prune", is_flag=True, help="give the stop verdict outclassed to runs that cannot win their sweep")
    @_sweeps("--keep", type=count, default=1, metavar="N", help="never prune the best N settings (default: 1)")
    @_sweeps("--same-task", is_flag=True, help="compare a sweep's runs even where names or configs leave a doubt")
    @functools.wraps(command)
    def with_sweeps(*, settings: Settings, prune: bool, keep: int, same_task: bool, **others: Any) -> int:
        if not prune and others.get("triggers") == {Verdict.OUTCLASSED}:
            click.get_current_context().fail("--on outclassed needs --prune")
        return command(settings=replace(settings, prune=prune, keep=keep, same_task=same_task), **others)

    return with_sweeps

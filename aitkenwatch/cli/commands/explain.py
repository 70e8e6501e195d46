import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from aitkenwatch.cli.command import Command, option
from aitkenwatch.cli.errors import CommandError, ExitCode
from aitkenwatch.cli.options import json_option, question_options, reading_options, run_argument
from aitkenwatch.cli.problems import print_problems, require_paths, require_runs
from aitkenwatch.cli.values import FILE_PATH, real
from aitkenwatch.monitor import RunStatus, Settings, Snapshot
from aitkenwatch.monitor.baseline import on_disk
from aitkenwatch.monitor.tracker import read_once
from aitkenwatch.views.explanation import explanation_json, print_explanation
from aitkenwatch.views.figure import ChartError, check_chart_path, figure_of, save_figure
from aitkenwatch.views.reading import choices_in
from aitkenwatch.views.words import plain

MOST_RUNS_NAMED = 5
"""Enough to show what a run's path looks like."""


def _only_run(snapshot: Snapshot, path: str, source: str) -> RunStatus:
    runs = snapshot.by_name()
    meant = runs if path == source else [it for it in runs if it.run.location == os.path.abspath(path)]
    if len(meant) == 1:
        return meant[0]
    named = [status.run.path for status in runs[:MOST_RUNS_NAMED]]
    if len(runs) > MOST_RUNS_NAMED:
        named.append("...")
    raise CommandError(plain(f"{source} holds {len(runs)} runs; name one of {', '.join(named)}"))


def _as_of(status: RunStatus, step: float | None) -> RunStatus:
    if step is None or status.series is None:
        return status
    first, last = status.series.step[[0, -1]]
    if not first <= step <= last:
        raise CommandError(f"--at {step:g} is outside the log, which runs from {status.unit} {first:g} to {last:g}")
    return status.as_of(step)


@contextmanager
def _chart_errors() -> Iterator[None]:
    try:
        yield
    except ChartError as error:
        raise CommandError(str(error)) from None


@click.command("explain", cls=Command)
@run_argument
@option("--at", type=real, metavar="STEP", help="explain it as it stood at this step")
@option("--diagnostics", is_flag=True, help="show the paper's diagnostics even where the log is too noisy for them")
@json_option
@option("--chart", type=FILE_PATH, metavar="FILE", help="also save its chart, as .svg or .png (needs the plot extra)")
@reading_options
@question_options
def command(
    path: str, at: float | None, diagnostics: bool, as_json: bool, chart: Path | None, settings: Settings
) -> int:
    """One run in depth: its chart, what its forecast rests on, its track record, and how its logs were read.

    RUN is a run's folder or log file, or a run in a database, as in study.db/trial-3.

    examples:
      aitkenwatch explain runs/gpt-small --at 5000
      aitkenwatch explain runs/gpt-small --chart gpt-small.svg
    """
    source = on_disk(path)
    require_paths([source])
    if chart is not None:
        with _chart_errors():
            check_chart_path(chart)
    tracker = read_once([source], settings)
    snapshot = tracker.snapshot
    print_problems(snapshot)
    require_runs(snapshot, [source])
    status = _as_of(_only_run(snapshot, path, source), at)
    choices = choices_in(status, tracker.workspace.sources_of(status.key), settings)
    if chart is not None:
        with _chart_errors():
            save_figure(figure_of(snapshot, status), chart)
    if as_json:
        print(explanation_json(status, choices))
    else:
        print_explanation(status, choices, with_diagnostics=diagnostics)
    return ExitCode.DONE

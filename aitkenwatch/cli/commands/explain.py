import os
from pathlib import Path

import click

from aitkenwatch.cli.command import Command, option
from aitkenwatch.cli.errors import CommandError, ExitCode
from aitkenwatch.cli.options import reading_options, run_argument
from aitkenwatch.cli.problems import print_problems, require_paths, require_runs
from aitkenwatch.cli.values import real
from aitkenwatch.monitor import RunStatus, Settings, Snapshot
from aitkenwatch.monitor.tracker import read_once
from aitkenwatch.views.reading import choices_in
from aitkenwatch.views.report import print_explanation
from aitkenwatch.views.words import plain

MOST_RUNS_NAMED = 5
"""Enough to show what a run's path looks like."""


def _on_disk(path: str) -> str:
    """The file that a run such as `study.db/trial-3` is in, or else the path itself."""
    return next((str(parent) for parent in Path(path).parents if parent.is_file()), path)


def _only_run(snapshot: Snapshot, path: str, source: str) -> RunStatus:
    runs = snapshot.by_name()
    meant = runs if path == source else [it for it in runs if it.run.location == os.path.abspath(path)]
    if len(meant) == 1:
        return meant[0]
    named = [status.run.path for status in runs[:MOST_RUNS_NAMED]]
    if len(runs) > MOST_RUNS_NAMED:
        named.append("...")
    raise CommandError(plain(f"{source} holds {len(runs)} runs; name one of {', '.join(named)}"))


@click.command("explain", cls=Command)
@run_argument
@option("--at", type=real, metavar="STEP", help="explain it as it stood at this step")
@reading_options
def command(path: str, at: float | None, settings: Settings) -> int:
    """One run in depth: its chart, why this verdict, how its logs were read, and the estimators' diagnostics.

    RUN is a run's folder or log file, or a run in a database, as in study.db/trial-3.

    example:
      aitkenwatch explain runs/gpt-small --at 5000
    """
    source = _on_disk(path)
    require_paths([source])
    tracker = read_once([source], settings)
    snapshot = tracker.snapshot
    print_problems(snapshot)
    require_runs(snapshot, [source])
    status = _only_run(snapshot, path, source)
    if at is not None and status.series is not None:
        first, last = status.series.step[[0, -1]]
        if not first <= at <= last:
            raise CommandError(f"--at {at:g} is outside the log, which runs from {status.unit} {first:g} to {last:g}")
        status = status.as_of(at)
    print_explanation(status, choices_in(status, tracker.workspace.sources_of(status.key), settings))
    return ExitCode.DONE

import click

from aitkenwatch.cli.command import Command, option
from aitkenwatch.cli.errors import CommandError, ExitCode
from aitkenwatch.cli.options import reading_options, run_argument
from aitkenwatch.cli.problems import print_problems, require_paths, require_runs
from aitkenwatch.cli.values import real
from aitkenwatch.monitor import RunStatus, Settings, Snapshot, snapshot_of
from aitkenwatch.views.report import print_explanation
from aitkenwatch.views.words import plain

MOST_RUNS_NAMED = 5
"""Enough to show what a run's path looks like."""


def _only_run(snapshot: Snapshot, path: str) -> RunStatus:
    runs = snapshot.by_name()
    if len(runs) == 1:
        return runs[0]
    named = [status.run.path for status in runs[:MOST_RUNS_NAMED]]
    if len(runs) > MOST_RUNS_NAMED:
        named.append("...")
    raise CommandError(plain(f"{path} holds {len(runs)} runs; name one of {', '.join(named)}"))


@click.command("explain", cls=Command)
@run_argument
@option("--at", type=real, metavar="STEP", help="explain it as it stood at this step")
@reading_options
def command(path: str, at: float | None, settings: Settings) -> int:
    """One run in depth: its chart, the three estimators side by side, the diagnostics, and why this verdict.

    RUN is a run's folder or log file.

    example:
      aitkenwatch explain runs/gpt-small --at 5000
    """
    require_paths([path])
    snapshot = snapshot_of([path], settings)
    print_problems(snapshot)
    require_runs(snapshot, [path])
    status = _only_run(snapshot, path)
    if at is not None and status.series is not None:
        first, last = status.series.step[[0, -1]]
        if not first <= at <= last:
            raise CommandError(f"--at {at:g} is outside the log, which runs from {status.unit} {first:g} to {last:g}")
        status = status.as_of(at)
    print_explanation(status)
    return ExitCode.DONE

import os

import click

from aitkenwatch.cli.command import Command, option
from aitkenwatch.cli.errors import ExitCode
from aitkenwatch.cli.options import json_option, paths_argument, question_options, reading_options, sweep_options
from aitkenwatch.cli.problems import print_problems, require_paths, require_runs
from aitkenwatch.monitor import Settings, snapshot_of
from aitkenwatch.views.document import report_json


def report(paths: list[str], settings: Settings, *, as_json: bool = False, check: bool = False) -> int:
    require_paths(paths)
    snapshot = snapshot_of(paths, settings)
    if as_json:
        print(report_json(snapshot))
    elif any(status.curves for status in snapshot.runs.values()):
        # Imported here so that JSON does not wait for rich.
        from aitkenwatch.views.report import print_report

        print_report(snapshot, settings.prune)
    print_problems(snapshot)
    require_runs(snapshot, paths)
    if check and any(status.should_stop for status in snapshot.runs.values()):
        return ExitCode.SHOULD_STOP
    if not all(map(os.path.exists, paths)):
        return ExitCode.PROBLEM
    return ExitCode.DONE


@click.command("report", cls=Command)
@paths_argument
@json_option
@option("--check", is_flag=True, help=f"exit {ExitCode.SHOULD_STOP} if a running run should stop")
@reading_options
@question_options
@sweep_options
def command(paths: list[str], as_json: bool, check: bool, settings: Settings) -> int:
    """Print every run's forecast once.

    Each PATH is a log file, or a folder to search for them.

    examples:
      aitkenwatch report runs/
      aitkenwatch report runs/ --json --check     exits 3 if a running run should stop
    """
    return report(paths, settings, as_json=as_json, check=check)

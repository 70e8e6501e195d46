"""One run in depth: its chart, the three estimators side by side, the diagnostics, and why this verdict.

example:
  aitkenwatch explain runs/gpt-small --at 5000
"""

import argparse

from aitkenwatch.cli.errors import CommandError
from aitkenwatch.cli.options import add_reading_options, print_problems, real, require_paths, require_runs, settings_of
from aitkenwatch.monitor import snapshot_of
from aitkenwatch.views.report import print_explanation
from aitkenwatch.views.words import plain


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", metavar="RUN", help="a run's folder or log file")
    parser.add_argument("--at", type=real, metavar="STEP", help="explain it as it stood at this step")
    add_reading_options(parser)


def run(options: argparse.Namespace) -> int:
    require_paths([options.path])
    snapshot = snapshot_of([options.path], settings_of(options))
    print_problems(snapshot)
    require_runs(snapshot, [options.path])
    status, *others = snapshot.by_name()
    if others:
        paths = ", ".join(it.run.path for it in (status, *others[:4])) + ", ..." * (len(others) > 4)
        raise CommandError(plain(f"{options.path} holds {len(snapshot.runs)} runs; name one of {paths}"))
    if options.at is not None and status.subject is not None:
        first, last = status.subject.series.step[[0, -1]]
        if not first <= options.at <= last:
            raise CommandError(f"--at {options.at:g} is outside the log, which runs from step {first:g} to {last:g}")
        status = status.as_of(options.at)
    print_explanation(status)
    return 0

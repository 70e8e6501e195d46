"""Replay finished runs: how good would forecasts and stops have been on your own logs?

Each run's last step is taken as its plan, and the other finished runs beside it as its history.

example:
  aitkenwatch backtest runs/ --tolerance 1%
"""

import argparse
from dataclasses import replace
from functools import partial

from aitkenwatch.cli.errors import CommandError
from aitkenwatch.cli.options import add_reading_options, print_problems, require_paths, require_runs, settings_of
from aitkenwatch.engine.backtest import backtest
from aitkenwatch.monitor import State
from aitkenwatch.monitor.tracker import read_once
from aitkenwatch.views.backtest import backtest_document, print_backtest
from aitkenwatch.views.document import dumps


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", metavar="PATH", help="log files, or folders to search for them")
    parser.add_argument("--json", action="store_true", help="print JSON for scripts")
    add_reading_options(parser)


def run(options: argparse.Namespace) -> int:
    require_paths(options.paths)
    tracker = read_once(options.paths, settings_of(options))
    print_problems(tracker.snapshot)
    require_runs(tracker.snapshot, options.paths)
    results = {}
    for status in tracker.snapshot.by_name():
        # Only a plan shows that a run is unfinished: a log just copied here looks as fresh as a live one.
        if status.subject is None or (status.state is State.RUNNING and status.total_steps):
            continue
        subject = replace(status.subject, total_steps=status.step)
        if result := backtest(subject.curve, partial(subject.forecast_at, history=tracker.history_for(status))):
            results[status.run.name] = result
    if not results:
        raise CommandError("there is no finished run with at least 10 points to replay")
    if options.json:
        print(dumps(backtest_document(results)))
    else:
        print_backtest(results)
    return 0

"""Print every run's forecast once.

examples:
  aitkenwatch report runs/
  aitkenwatch report runs/ --json --check     exits 3 if a running run should stop
"""

import argparse
import os

from aitkenwatch.cli.options import add_reading_options, print_problems, require_paths, require_runs, settings_of
from aitkenwatch.monitor import snapshot_of
from aitkenwatch.views.document import report_json

SHOULD_STOP = 3


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", metavar="PATH", help="log files, or folders to search for them")
    parser.add_argument("--json", action="store_true", help="print JSON for scripts")
    parser.add_argument("--check", action="store_true", help=f"exit {SHOULD_STOP} if a running run should stop")
    add_reading_options(parser)


def run(options: argparse.Namespace) -> int:
    require_paths(options.paths)
    snapshot = snapshot_of(options.paths, settings_of(options))
    if options.json:
        print(report_json(snapshot))
    elif any(status.subject for status in snapshot.runs.values()):
        from aitkenwatch.views.report import print_report

        print_report(snapshot)
    print_problems(snapshot)
    require_runs(snapshot, options.paths)
    if options.check and any(status.should_stop for status in snapshot.runs.values()):
        return SHOULD_STOP
    return 0 if all(map(os.path.exists, options.paths)) else 1

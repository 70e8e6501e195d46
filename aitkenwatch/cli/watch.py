"""The live terminal UI. When the output is not a terminal, the report is printed instead.

examples:
  aitkenwatch runs/
  aitkenwatch runs/ --target 0.3 --stop-file STOP
"""

import argparse
import os
import signal
import sys
import time

from aitkenwatch.cli import report
from aitkenwatch.cli.action_options import actions_of, add_action_options
from aitkenwatch.cli.errors import CommandError
from aitkenwatch.cli.hangup import on_hangup
from aitkenwatch.cli.options import add_reading_options, require_paths, settings_of
from aitkenwatch.cli.rehearsal import rehearse

LEAVING_SECONDS = 5.0


def add_display_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--ascii", action="store_true", help="draw with ASCII characters only")
    add_reading_options(parser)
    add_action_options(parser)
    parser.set_defaults(json=False, check=False)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", metavar="PATH", help="log files, or folders to search for them")
    add_display_options(parser)


def has_terminal() -> bool:
    return sys.stdout.isatty() and sys.stdin.isatty() and os.environ.get("TERM") != "dumb"


def _leave_dead_terminal() -> None:
    """Textual may fail to shut down once it cannot write, and its input thread then spins on a whole core."""
    with open(os.devnull, "wb") as nowhere:
        for descriptor in (1, 2):
            os.dup2(nowhere.fileno(), descriptor)
    os.kill(os.getpid(), signal.SIGHUP)
    time.sleep(LEAVING_SECONDS)
    os._exit(1)


def run(options: argparse.Namespace) -> int:
    actions = actions_of(options)
    if options.test_alert:
        return rehearse(actions)
    if not has_terminal():
        if actions.channels:
            print("aitkenwatch: no terminal, so no action will fire; use `aitkenwatch daemon`", file=sys.stderr)
        return report.run(options)
    require_paths(options.paths)
    from aitkenwatch.tui.app import WatchApp

    ascii_only = options.ascii or not sys.stdout.encoding.lower().startswith("utf")
    app = WatchApp(options.paths, settings_of(options), actions, ascii_only)
    on_hangup(_leave_dead_terminal)
    app.run()
    if app.feed.failure:
        raise CommandError(f"watching stopped on an internal error:\n{app.feed.failure}")
    return app.return_code or 0

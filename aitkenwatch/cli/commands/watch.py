import os
import signal
import sys
import time

import click

from aitkenwatch.alerts.actions import Actions
from aitkenwatch.cli.action_options import action_options
from aitkenwatch.cli.command import Command
from aitkenwatch.cli.commands.report import report
from aitkenwatch.cli.debug import stderr_lent_to_screen
from aitkenwatch.cli.errors import CommandError, ExitCode
from aitkenwatch.cli.hangup import on_hangup
from aitkenwatch.cli.options import ascii_option, paths_argument, question_options, reading_options, sweep_options
from aitkenwatch.cli.problems import require_paths
from aitkenwatch.monitor import Settings

LEAVING_SECONDS = 5.0
"""How long the UI may take to close by itself: the sum of its waits for the monitor and for actions."""


def has_terminal() -> bool:
    return sys.stdout.isatty() and sys.stdin.isatty() and os.environ.get("TERM") != "dumb"


def _leave_dead_terminal() -> None:
    """Textual may fail to shut down once it cannot write, and its input thread then spins on a whole core."""
    with open(os.devnull, "wb") as nowhere:
        for descriptor in (1, 2):
            os.dup2(nowhere.fileno(), descriptor)
    os.kill(os.getpid(), signal.SIGHUP)
    time.sleep(LEAVING_SECONDS)
    os._exit(ExitCode.PROBLEM)


def watch(paths: list[str], *, settings: Settings, actions: Actions, ascii_only: bool) -> int:
    if not has_terminal():
        if actions:
            print("aitkenwatch: no terminal, so no action will fire; use `aitkenwatch daemon`", file=sys.stderr)
        return report(paths, settings)
    require_paths(paths)
    # Imported here so that a report does not wait for Textual.
    from aitkenwatch.tui.app import WatchApp

    takes_unicode = sys.stdout.encoding.lower().startswith("utf")
    app = WatchApp(paths, settings, actions, ascii_only=ascii_only or not takes_unicode)
    on_hangup(_leave_dead_terminal)
    with stderr_lent_to_screen():
        app.run()
    if app.feed.failure:
        raise CommandError(f"watching stopped on an internal error:\n{app.feed.failure}")
    return app.return_code or ExitCode.DONE


@click.command("watch", cls=Command)
@paths_argument
@ascii_option
@reading_options
@question_options
@sweep_options
@action_options
def command(paths: list[str], ascii_only: bool, settings: Settings, actions: Actions) -> int:
    """The live terminal UI. When the output is not a terminal, the report is printed instead.

    Each PATH is a log file, or a folder to search for them.

    examples:
      aitkenwatch runs/
      aitkenwatch runs/ --target 0.3 --stop-file STOP
    """
    return watch(paths, settings=settings, actions=actions, ascii_only=ascii_only)

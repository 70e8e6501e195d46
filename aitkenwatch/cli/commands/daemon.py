import contextlib

import click

from aitkenwatch.alerts.actions import Actions
from aitkenwatch.alerts.channels import ActionError
from aitkenwatch.alerts.ledger import Alert, Event
from aitkenwatch.alerts.metrics import MetricsServer
from aitkenwatch.cli.action_options import action_options
from aitkenwatch.cli.command import Command, option
from aitkenwatch.cli.errors import CommandError, ExitCode
from aitkenwatch.cli.event_output import EventOutput
from aitkenwatch.cli.headless import follow
from aitkenwatch.cli.options import paths_argument, question_options, reading_options, sweep_options
from aitkenwatch.cli.problems import require_paths
from aitkenwatch.monitor import Settings
from aitkenwatch.monitor.live import Monitor

LOOPBACK = "127.0.0.1"
HIGHEST_PORT = 65535


def _address(text: str) -> tuple[str, int]:
    host, _, port = text.rpartition(":")
    if not port.isdigit() or not 0 < int(port) <= HIGHEST_PORT:
        raise ValueError(f"must be PORT or HOST:PORT, not {text!r}")
    return host.strip("[]") or LOOPBACK, int(port)


@click.command("daemon", cls=Command)
@paths_argument
@option("--prometheus", type=_address, metavar="[HOST:]PORT", help="serve metrics, on loopback by default")
@reading_options
@question_options
@sweep_options
@action_options
def command(paths: list[str], prometheus: tuple[str, int] | None, settings: Settings, actions: Actions) -> int:
    """Watch without a screen: print one JSON line for each event, and fire the actions that you ask for.

    Each PATH is a log file, or a folder to search for them.

    examples:
      aitkenwatch daemon runs/ --stop-file STOP >> aitkenwatch.jsonl
      aitkenwatch daemon grid/ --prune --keep 3 --stop-file STOP
      AITKENWATCH_NOTIFY=ntfy://my-topic aitkenwatch daemon runs/ --test-alert
    """
    require_paths(paths)
    monitor = Monitor(paths, settings)
    output = EventOutput(on_closed_pipe=monitor.stop)

    def handle(events: list[Event], alerts: list[Alert]) -> None:
        for event in events:
            output.say(event)
        actions.act(monitor.tracker.snapshot, alerts)

    actions.report = output.say
    with contextlib.ExitStack() as cleanup:
        cleanup.callback(output.close)
        cleanup.callback(actions.close)
        if prometheus:
            host, port = prometheus
            try:
                cleanup.callback(MetricsServer(host, port, lambda: monitor.tracker.snapshot).close)
            except ActionError as error:
                raise CommandError(error) from None
        follow(monitor, handle)
    return ExitCode.DONE

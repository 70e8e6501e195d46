"""Watch without a screen: print one JSON line for each event, and fire the actions that you ask for.

examples:
  aitkenwatch daemon runs/ --stop-file STOP >> aitkenwatch.jsonl
  AITKENWATCH_NOTIFY=ntfy://my-topic aitkenwatch daemon runs/ --test-alert
"""

import argparse
import contextlib
import sys
import threading

from aitkenwatch.alerts.channels import ActionError
from aitkenwatch.alerts.ledger import Alert, Event
from aitkenwatch.alerts.metrics import MetricsServer
from aitkenwatch.cli.action_options import actions_of, add_action_options
from aitkenwatch.cli.errors import CommandError
from aitkenwatch.cli.headless import follow
from aitkenwatch.cli.options import add_reading_options, checked, require_paths, settings_of
from aitkenwatch.cli.rehearsal import rehearse
from aitkenwatch.monitor.live import Monitor


@checked
def _address(text: str) -> tuple[str, int]:
    host, _, port = text.rpartition(":")
    if not port.isdigit() or not 0 < int(port) < 65536:
        raise ValueError(f"must be PORT or HOST:PORT, not {text!r}")
    return host.strip("[]") or "127.0.0.1", int(port)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", metavar="PATH", help="log files, or folders to search for them")
    parser.add_argument(
        "--prometheus", type=_address, metavar="[HOST:]PORT", help="serve metrics, on loopback by default"
    )
    add_reading_options(parser)
    add_action_options(parser)


def run(options: argparse.Namespace) -> int:
    actions = actions_of(options)
    if options.test_alert:
        return rehearse(actions)
    require_paths(options.paths)
    monitor, printing = Monitor(options.paths, settings_of(options)), threading.Lock()

    def say(event: Event) -> None:
        with printing:
            try:
                print(event.json(), flush=True)
            except BrokenPipeError:
                monitor.stop()
            except OSError as error:
                # A full disk must not end the watch: the actions may still save the night.
                with contextlib.suppress(OSError):
                    print(f"aitkenwatch: cannot write an event: {error.strerror}", file=sys.stderr)

    def handle(events: list[Event], alerts: list[Alert]) -> None:
        for event in events:
            say(event)
        for alert in alerts:
            actions.fire(alert)

    actions.report = say
    with contextlib.ExitStack() as cleanup:
        cleanup.callback(actions.close)
        if options.prometheus:
            host, port = options.prometheus
            try:
                cleanup.callback(MetricsServer(host, port, lambda: monitor.tracker.snapshot).close)
            except ActionError as error:
                raise CommandError(error) from None
        follow(monitor, handle)
    return 0

"""The options that make something happen, shared by the UI and the daemon."""

import argparse
import os

from aitkenwatch.alerts.actions import Actions, ActionSettings
from aitkenwatch.alerts.channels import ActionError
from aitkenwatch.alerts.ledger import STOPS, TRIGGERS
from aitkenwatch.cli.errors import CommandError
from aitkenwatch.cli.options import checked, positive


@checked
def _triggers(text: str) -> frozenset[str]:
    names = {name.strip().lower() for name in text.split(",")}
    if unknown := names - {"stop", *TRIGGERS}:
        raise ValueError(f"{', '.join(map(repr, sorted(unknown)))} is not one of stop, {', '.join(TRIGGERS)}")
    return frozenset(names - {"stop"} | (STOPS if "stop" in names else set()))


@checked
def _file_name(text: str) -> str:
    if text in ("", ".", "..") or os.sep in text:
        raise ValueError(f"must be a plain file name, which is written in the run's folder, not {text!r}")
    return text


def add_trigger_option(group: argparse._ActionsContainer) -> None:
    help_text = f"what to act on: stop (any stop verdict; the default), {', '.join(TRIGGERS)}"
    group.add_argument("--on", type=_triggers, metavar="EVENT,...", help=help_text)


def add_action_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("actions", "They fire only for runs that are seen to grow.")
    group.add_argument(
        "--exec", metavar="COMMAND", help="a shell command; the run is in $AITKENWATCH_RUN_* and on its input"
    )
    group.add_argument(
        "--exec-timeout", type=positive, default=60.0, metavar="SECONDS", help="its time limit (default: 60)"
    )
    group.add_argument("--stop-file", type=_file_name, metavar="NAME", help="write this file into the run's folder")
    notify = "an Apprise URL, also told of silence; set AITKENWATCH_NOTIFY to keep it out of ps"
    group.add_argument("--notify", action="append", default=[], metavar="URL", help=notify)
    add_trigger_option(group)
    group.add_argument("--dry-run", action="store_true", help="say what would fire, and fire nothing")
    group.add_argument("--test-alert", action="store_true", help="fire each action once for a made-up run, and exit")


def actions_of(options: argparse.Namespace) -> Actions:
    urls = tuple(options.notify)
    try:
        return Actions(
            ActionSettings(options.exec, options.exec_timeout, options.stop_file, urls, options.on, options.dry_run)
        )
    except ActionError as error:
        raise CommandError(error) from None

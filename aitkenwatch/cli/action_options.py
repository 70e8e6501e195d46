"""The options that make something happen, shared by the UI and the daemon."""

import functools
import os
import re
from collections.abc import Callable
from typing import Any

import click

from aitkenwatch.alerts.actions import COMMAND_SECONDS, Actions, ActionSettings
from aitkenwatch.alerts.channels import ActionError
from aitkenwatch.alerts.ledger import STOPS, TRIGGERS
from aitkenwatch.cli.command import option
from aitkenwatch.cli.errors import CommandError
from aitkenwatch.cli.rehearsal import rehearse
from aitkenwatch.cli.values import positive
from aitkenwatch.stop_files import RECORD_NAME

_ANY_STOP = "stop"
_HOST = re.compile(r"(?:[^/]*@)?(?:[\w-]+(?:\.[\w-]+)+(?::\d+)?|[\w-]+:\d+)/")
_action = functools.partial(option, section="actions (only for runs that are seen to grow)")


def _triggers(text: str) -> frozenset[str]:
    known = (_ANY_STOP, *TRIGGERS)
    names = {name.strip().lower() for name in text.split(",")}
    if not names.issubset(known):
        # Quoted whole, so that a URL given here by mistake is recognised and hidden.
        raise ValueError(f"an event is not one of {', '.join(known)}: {text!r}")
    if _ANY_STOP in names:
        names.remove(_ANY_STOP)
        names.update(STOPS)
    return frozenset(names)


def _file_name(text: str) -> str:
    if text in ("", ".", "..") or os.sep in text:
        raise ValueError(f"must be a plain file name, which is written in the job's folder, not {text!r}")
    if text == RECORD_NAME:
        raise ValueError("must not be the name of the record that takes its place")
    return text


def _refuse_hosts_as_paths(paths: list[str]) -> None:
    """A second URL that has lost its scheme would be shown as a path that is missing."""
    if any(_HOST.match(path) and not os.path.exists(path.partition("/")[0]) for path in paths):
        click.get_current_context().fail("a path looks like a URL; give each URL a --notify, or begin the path with ./")


trigger_option = _action(
    "--on",
    "triggers",
    type=_triggers,
    metavar="EVENT,...",
    help=f"what to act on: {_ANY_STOP} (any stop verdict; the default), {', '.join(TRIGGERS)}",
)


def action_options(command: Callable[..., int]) -> Callable[..., int]:
    """Adds the options below, and hands them to the command as `actions`. `--test-alert` runs in its place."""

    @_action(
        "--exec",
        "shell_command",
        metavar="COMMAND",
        help="a shell command; the run is in $AITKENWATCH_RUN_* and on its input",
    )
    @_action(
        "--exec-timeout",
        type=positive,
        default=COMMAND_SECONDS,
        metavar="SECONDS",
        help=f"its time limit (default: {COMMAND_SECONDS:g})",
    )
    @_action("--stop-file", type=_file_name, metavar="NAME", help="write this file where the job will look")
    @_action(
        "--notify",
        multiple=True,
        metavar="URL",
        help="an Apprise URL, also told of silence; set AITKENWATCH_NOTIFY to keep it out of ps",
    )
    @trigger_option
    @_action("--dry-run", is_flag=True, help="say what would fire, and fire nothing")
    @_action("--test-alert", is_flag=True, help="fire each action once for a made-up run, and exit")
    @functools.wraps(command)
    def with_actions(
        *,
        shell_command: str | None,
        exec_timeout: float,
        stop_file: str | None,
        notify: tuple[str, ...],
        triggers: frozenset[str] | None,
        dry_run: bool,
        test_alert: bool,
        **others: Any,
    ) -> int:
        if notify:
            _refuse_hosts_as_paths(others.get("paths", []))
        settings = ActionSettings(
            command=shell_command,
            command_seconds=exec_timeout,
            stop_file=stop_file,
            urls=notify,
            triggers=triggers,
            dry_run=dry_run,
        )
        try:
            actions = Actions(settings)
        except ActionError as error:
            raise CommandError(error) from None
        if test_alert:
            return rehearse(actions)
        return command(actions=actions, **others)

    return with_actions

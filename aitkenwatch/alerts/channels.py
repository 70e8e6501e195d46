"""Commands and notifications, by which an alert leaves the process. Each raises ActionError with what went wrong."""

import contextlib
import logging
import os
import signal
import subprocess
import tempfile
import threading
from importlib import import_module
from types import ModuleType
from urllib.parse import urlsplit

from aitkenwatch.alerts.ledger import Alert
from aitkenwatch.monitor import State
from aitkenwatch.views.document import counted, run_document
from aitkenwatch.views.summary import stop_message
from aitkenwatch.views.words import plain

RETRY_SECONDS = (1, 5, 30)
"""The pauses before a notification is tried again. Chosen to outlast a brief outage."""
MOST_VARIABLE_CHARACTERS = 10_000
"""At four bytes each this stays under Linux's 128 KiB for one variable, past which no command would start."""
QUOTED_OUTPUT_BYTES = 2000
"""How much of the end of a failed command's output is quoted: about a screenful."""
WEBHOOK_SECONDS = 10.0
"""Chosen: how long a webhook may take to connect, and to answer."""
_RUN_FIELDS = ("name", "verdict", "reason", "state", "metric", "step", "total_steps", "current")


class ActionError(Exception):
    pass


def import_extra(module: str, extra: str, flag: str) -> ModuleType:
    try:
        return import_module(module)
    except ImportError:
        raise ActionError(
            f'{flag} needs the {extra} extra: in your aitkenwatch clone, run pip install ".[{extra}]"'
        ) from None


def headline(alert: Alert) -> str:
    status = alert.status
    if alert.message:
        return plain(f"{status.run.name} {alert.message}.")
    if alert.trigger == status.state != State.CRASHED:
        stop = f" Its last verdict was a stop: {status.forecast.verdict}." if status.forecast.stop else ""
        return plain(f"{status.run.name} is {status.state} at {status.unit or 'step'} {counted(status.step)}.{stop}")
    return stop_message(status)


class Command:
    """The user's shell command. Text from logs reaches it only in the environment and on standard input."""

    def __init__(self, command: str, timeout_seconds: float) -> None:
        self._command, self._timeout_seconds = command, timeout_seconds
        self._running: set[subprocess.Popen[bytes]] = set()

    def describe(self, done: bool = False) -> str:
        return f"{'ran' if done else 'run'} the --exec command"

    @staticmethod
    def _environment(alert: Alert) -> dict[str, str]:
        run = run_document(alert.status)
        fields = {name: run[name] for name in _RUN_FIELDS}
        fields |= {"path": alert.status.run.location, "folder": alert.status.run.folder, "event": alert.trigger}
        fields["final"] = run["final"]["value"] if run["final"] else None
        variables = {}
        for name, value in fields.items():
            # No variable can hold a NUL.
            text = "" if value is None else str(value).replace("\0", "")
            variables[f"AITKENWATCH_RUN_{name.upper()}"] = text[:MOST_VARIABLE_CHARACTERS]
        return variables

    def fire(self, alert: Alert) -> None:
        # Files in place of pipes: a command that leaves a child behind cannot keep us waiting on them.
        with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as said:
            given.write(alert.event.json().encode() + b"\n")
            given.seek(0)
            process = subprocess.Popen(
                self._command,
                shell=True,
                stdin=given,
                stdout=said,
                stderr=said,
                start_new_session=True,
                env=os.environ | self._environment(alert),
            )
            self._running.add(process)
            try:
                code = process.wait(self._timeout_seconds)
            except subprocess.TimeoutExpired:
                self._kill(process)
                raise ActionError(f"it was killed after {self._timeout_seconds:g} s (see --exec-timeout)") from None
            finally:
                self._running.discard(process)
            if code:
                size = said.seek(0, os.SEEK_END)
                said.seek(max(size - QUOTED_OUTPUT_BYTES, 0))
                output = said.read().decode(errors="replace").strip()
                raise ActionError(f"it exited with {code}: {output}".strip(": "))

    @staticmethod
    def _kill(process: "subprocess.Popen[bytes]") -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()

    def close(self) -> None:
        for process in list(self._running):
            self._kill(process)


def _is_a_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    return parts.scheme in ("http", "https") and bool(parts.hostname)


class Notification:
    """An Apprise URL, or a plain webhook. It holds a secret, so it is known to the user by its number alone."""

    def __init__(self, url: str, number: int) -> None:
        apprise = import_extra("apprise", "notify", "--notify")
        # Apprise's log messages, and those of the HTTP library under it, quote the URL.
        for name in ("apprise", "urllib3"):
            logging.getLogger(name).addHandler(logging.NullHandler())
            logging.getLogger(name).propagate = False
        self._number, self._closed = number, threading.Event()
        self._service, self._plain_text = apprise.Apprise(), apprise.NotifyFormat.TEXT
        self._webhook = None if self._service.add(url) else url
        if self._webhook and not _is_a_web_address(url):
            raise ActionError(f"--notify URL number {number} is not one that Apprise understands")

    def describe(self, done: bool = False) -> str:
        return f"{'notified' if done else 'notify'} URL number {self._number}"

    def fire(self, alert: Alert) -> None:
        # A run named @everyone or <!channel> must not page a whole chat.
        body = headline(alert).replace("@", "@\N{ZERO WIDTH SPACE}").replace("<", "<\N{ZERO WIDTH SPACE}")
        for pause in (0, *RETRY_SECONDS):
            if self._closed.wait(pause):
                break
            if self._send(title=f"aitkenwatch: {alert.trigger}", body=body):
                return
        raise ActionError("it could not be delivered")

    def _send(self, title: str, body: str) -> bool:
        if self._webhook is None:
            return bool(self._service.notify(body, title=title, body_format=self._plain_text))
        # Apprise's json:// sends this very document, but rebuilds the URL, which breaks one that is signed.
        document = {"version": "1.0", "title": title, "message": body, "attachments": [], "type": "info"}
        requests = import_module("requests")
        try:
            return bool(requests.post(self._webhook, json=document, timeout=WEBHOOK_SECONDS).ok)
        except (OSError, ValueError):
            return False

    def close(self) -> None:
        self._closed.set()

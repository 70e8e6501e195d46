"""The three ways in which an alert leaves the process. Each raises ActionError with what went wrong."""

import contextlib
import json
import logging
import os
import signal
import subprocess
import tempfile
import threading
from importlib import import_module
from types import ModuleType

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
STOP_FILE_MODE = 0o644
"""The job may belong to another user, and a temporary file starts out private."""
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
    if alert.trigger == status.state != State.CRASHED:
        stop = f" Its last verdict was a stop: {status.forecast.verdict}." if status.forecast.stop else ""
        return plain(f"{status.run.name} is {status.state} at {status.unit or 'step'} {counted(status.step)}.{stop}")
    return stop_message(status)


class Command:
    """The user's shell command. Text from logs reaches it only in the environment and on standard input."""

    def __init__(self, command: str, timeout_seconds: float) -> None:
        self._command, self._timeout_seconds = command, timeout_seconds
        self._running: set[subprocess.Popen[bytes]] = set()

    def describe(self, alert: Alert, done: bool = False) -> str:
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


class StopFile:
    def __init__(self, name: str) -> None:
        self._name = name

    def describe(self, alert: Alert, done: bool = False) -> str:
        return f"{'wrote' if done else 'write'} {os.path.join(alert.status.run.folder, self._name)}"

    def fire(self, alert: Alert) -> None:
        status = alert.status
        path = os.path.join(status.run.folder, self._name)
        if status.run.shares_folder:
            raise ActionError("several runs share that folder, and the file could stop the wrong one")
        if os.path.lexists(path):
            raise ActionError("it is already there, so the job may not be looking for it")
        content = {"step": counted(status.step), "verdict": alert.trigger, "reason": status.forecast.reason}
        descriptor, draft = tempfile.mkstemp(prefix=".aitkenwatch-", dir=status.run.folder)
        try:
            with open(descriptor, "w", encoding="ascii") as file:
                file.write(json.dumps(content) + "\n")
            os.chmod(draft, STOP_FILE_MODE)
            os.replace(draft, path)
        except OSError:
            os.unlink(draft)
            raise

    def close(self) -> None:
        """Nothing is left open."""


class Notification:
    """One Apprise URL. It holds a secret, so it is known to the user by its number alone."""

    def __init__(self, url: str, number: int) -> None:
        apprise = import_extra("apprise", "notify", "--notify")
        # Apprise's log messages, and those of the HTTP library under it, quote the URL.
        for name in ("apprise", "urllib3"):
            logging.getLogger(name).addHandler(logging.NullHandler())
            logging.getLogger(name).propagate = False
        self._number, self._closed = number, threading.Event()
        self._service, self._plain_text = apprise.Apprise(), apprise.NotifyFormat.TEXT
        # Apprise calls a plain webhook json://.
        webhook = url.replace("http", "json", 1) if url.startswith(("http://", "https://")) else url
        if not (self._service.add(url) or self._service.add(webhook)):
            raise ActionError(f"--notify URL number {number} is not one that Apprise understands")

    def describe(self, alert: Alert, done: bool = False) -> str:
        return f"{'notified' if done else 'notify'} URL number {self._number}"

    def fire(self, alert: Alert) -> None:
        # A run named @everyone or <!channel> must not page a whole chat.
        body = headline(alert).replace("@", "@\N{ZERO WIDTH SPACE}").replace("<", "<\N{ZERO WIDTH SPACE}")
        for pause in (0, *RETRY_SECONDS):
            if self._closed.wait(pause):
                break
            if self._service.notify(body, title=f"aitkenwatch: {alert.trigger}", body_format=self._plain_text):
                return
        raise ActionError("it could not be delivered")

    def close(self) -> None:
        self._closed.set()

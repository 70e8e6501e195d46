"""Fires actions on threads of their own, so that a slow or failing one never holds up watching."""

import contextlib
import logging
import threading
from collections.abc import Callable
from dataclasses import dataclass
from queue import Empty, SimpleQueue

from aitkenwatch.alerts.channels import ActionError, Command, Notification, StopFile
from aitkenwatch.alerts.ledger import STOPS, Alert, Event
from aitkenwatch.monitor import State

logger = logging.getLogger(__name__)

Channel = Command | StopFile | Notification
COMMAND_SECONDS = 60.0
"""The default time limit of the user's command."""
WORKERS_PER_CHANNEL = 4
"""So that one slow command or delivery does not delay the alerts of other runs. Chosen, not derived."""
PARTING_SECONDS = 3.0
"""How long actions that are under way may take to finish when we are told to exit."""


@dataclass(frozen=True)
class ActionSettings:
    command: str | None = None
    command_seconds: float = COMMAND_SECONDS
    stop_file: str | None = None
    urls: tuple[str, ...] = ()
    triggers: frozenset[str] | None = None
    """By default the stop verdicts and, for notifications, silence and a crash too."""
    dry_run: bool = False


class Actions:
    def __init__(self, settings: ActionSettings) -> None:
        """Raises ActionError now, and not at the first alert, if an action cannot work."""
        self._settings = settings
        self.report: Callable[[Event], None] = lambda event: None
        """Told of each outcome, from any thread."""
        self.channels: list[Channel] = []
        if settings.stop_file:
            self.channels.append(StopFile(settings.stop_file))
        if settings.command:
            self.channels.append(Command(settings.command, timeout_seconds=settings.command_seconds))
        for number, url in enumerate(settings.urls, start=1):
            self.channels.append(Notification(url, number))
        self._queues: dict[Channel, SimpleQueue[Alert]] = {}
        self._pending = 0
        self._idle = threading.Condition()

    def _wants(self, channel: Channel, alert: Alert) -> bool:
        if self._settings.triggers is not None:
            return alert.trigger in self._settings.triggers
        if alert.trigger in (State.SILENT, State.CRASHED):
            return isinstance(channel, Notification)
        return alert.trigger in STOPS

    def attempt(self, channel: Channel, alert: Alert) -> Event:
        """Fire one action now, and say how it went."""
        event = self._outcome(channel, alert)
        logger.debug("%s: %s", alert.status.run.name, event.message)
        return event

    def _outcome(self, channel: Channel, alert: Alert) -> Event:
        what = channel.describe(alert)
        if self._settings.dry_run:
            return Event("action", alert.status, f"{alert.trigger}: would {what} (dry run)")
        try:
            channel.fire(alert)
        except (ActionError, OSError, ValueError) as error:
            why = str(error)
            for url in self._settings.urls:
                why = why.replace(url, "<URL>")
            return Event("problem", alert.status, f"{alert.trigger}: failed to {what}: {why}")
        return Event("action", alert.status, f"{alert.trigger}: {channel.describe(alert, done=True)}")

    def _work(self, channel: Channel) -> None:
        while True:
            try:
                self.report(self.attempt(channel, self._queues[channel].get()))
            finally:
                with self._idle:
                    self._pending -= 1
                    self._idle.notify_all()

    def fire(self, alert: Alert) -> None:
        for channel in self.channels:
            if self._wants(channel, alert):
                if channel not in self._queues:
                    self._queues[channel] = SimpleQueue()
                    for _ in range(WORKERS_PER_CHANNEL):
                        threading.Thread(target=self._work, args=(channel,), daemon=True).start()
                with self._idle:
                    self._pending += 1
                self._queues[channel].put(alert)

    def close(self) -> None:
        with self._idle:
            self._idle.wait_for(lambda: not self._pending, PARTING_SECONDS)
        for queue in self._queues.values():
            with contextlib.suppress(Empty):
                while True:
                    queue.get_nowait()
        for channel in self.channels:
            channel.close()

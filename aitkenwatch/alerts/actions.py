"""Turns alerts into actions. Those that may be slow run on threads of their own, and never hold up watching."""

import contextlib
import logging
import os
import threading
from collections.abc import Callable, Container, Iterable
from dataclasses import dataclass
from queue import Empty, SimpleQueue

from aitkenwatch.alerts.channels import ActionError, Command, Notification
from aitkenwatch.alerts.claims import Claims, is_another_log_of
from aitkenwatch.alerts.ledger import STOPS, Alert, Event
from aitkenwatch.alerts.requests import StopFile
from aitkenwatch.alerts.urls import without_pieces
from aitkenwatch.monitor import RunStatus, Snapshot, State

logger = logging.getLogger(__name__)

Channel = Command | Notification
COMMAND_SECONDS = 60.0
"""The default time limit of the user's command."""
COMMAND_RETRY_SECONDS = (1, 5, 30, 300)
"""The pauses before a command that failed is run again. Chosen to outlast a scheduler's restart."""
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


def is_due(status: RunStatus, triggers: Container[str]) -> bool:
    """Whether a run has one of these states or, while it lives, one of these verdicts."""
    return status.state in triggers or (status.forecast.verdict in triggers and not status.state.over)


class Actions:
    def __init__(self, settings: ActionSettings) -> None:
        """Raises ActionError now, and not at the first alert, if an action cannot work."""
        self._settings = settings
        self._triggers = STOPS if settings.triggers is None else settings.triggers
        self.report: Callable[[Event], None] = lambda event: None
        """Told of each outcome, from any thread."""
        self._stop_file: StopFile | None = None
        if settings.stop_file:
            self._stop_file = StopFile(settings.stop_file, dry_run=settings.dry_run, is_due=self._is_due)
        self._channels: list[Channel] = []
        if settings.command:
            self._channels.append(Command(settings.command, timeout_seconds=settings.command_seconds))
        for number, url in enumerate(settings.urls, start=1):
            self._channels.append(Notification(url, number))
        self._snapshot = Snapshot()
        self._muted: Container[str] = ()
        self._claims: Claims | None = None
        self._queues: dict[Channel, SimpleQueue[tuple[Alert, int]]] = {}
        self._pending = 0
        self._idle = threading.Condition()
        self._is_closed = False

    def __bool__(self) -> bool:
        return bool(self._channels or self._stop_file)

    def _is_due(self, status: RunStatus) -> bool:
        return status.key not in self._muted and is_due(status, self._triggers)

    def _may_share(self, other: RunStatus, status: RunStatus) -> bool:
        """Two jobs never share a request, even if both are due: the first to take it would leave none for the other."""
        return self._is_due(other) and is_another_log_of(other, status)

    def _current_claims(self) -> Claims:
        if self._claims is None:
            self._claims = Claims(self._snapshot, may_share=self._may_share)
        return self._claims

    def act(self, snapshot: Snapshot, alerts: Iterable[Alert], muted: Container[str] = ()) -> None:
        """Call it at every turn of the monitor: a job may take its request with no change to its logs."""
        is_new = snapshot is not self._snapshot
        if is_new or muted is not self._muted:
            self._snapshot, self._muted, self._claims = snapshot, muted, None
        for alert in alerts:
            if alert.status.key not in muted:
                self._fire(alert)
        if self._stop_file is None:
            return
        if is_new:
            for event in self._stop_file.forewarn(snapshot, self._current_claims):
                self._tell(event)
        for news in self._stop_file.review(snapshot, self._current_claims):
            if isinstance(news, Event):
                self._tell(news)
            else:
                self._notify(news)

    def rehearse(self, snapshot: Snapshot, alert: Alert) -> list[Event]:
        """Fire each action once, here and now, and say how it went."""
        events = []
        if self._settings.stop_file:
            stop_file = StopFile(self._settings.stop_file, dry_run=self._settings.dry_run, is_due=lambda _: True)
            stop_file.ask(alert)
            news = stop_file.review(snapshot, lambda: Claims(snapshot, may_share=self._may_share))
            events += [event for event in news if isinstance(event, Event)]
        return events + [self._attempt(channel, alert) for channel in self._channels]

    def _tell(self, event: Event) -> None:
        logger.debug("%s: %s", event.status and event.status.run.name, event.message)
        self.report(event)

    def _fire(self, alert: Alert) -> None:
        is_wanted = alert.trigger in self._triggers
        is_trouble = self._settings.triggers is None and alert.trigger in (State.SILENT, State.CRASHED)
        if alert.is_news and (is_wanted or is_trouble):
            self._notify(alert)
        if not (is_wanted and alert.may_reach_the_job):
            return
        if self._stop_file is not None:
            self._stop_file.ask(alert)
        for channel in self._channels:
            if isinstance(channel, Command):
                self._run(channel, alert)

    def _notify(self, alert: Alert) -> None:
        for channel in self._channels:
            if isinstance(channel, Notification):
                self._enqueue(channel, alert)

    def _run(self, command: Command, alert: Alert) -> None:
        if owner := self._current_claims().owner_beside(alert.status):
            why = f"its log lies in the folder of the live job {owner.run.name}, which the command might stop"
            self._tell(Event("problem", alert.status, f"{alert.trigger}: did not run the --exec command: {why}"))
        else:
            self._enqueue(command, alert)

    def _attempt(self, channel: Channel, alert: Alert) -> Event:
        what = channel.describe()
        if self._settings.dry_run:
            return Event("action", alert.status, f"{alert.trigger}: would {what} (dry run)")
        try:
            channel.fire(alert)
        except (ActionError, OSError, ValueError) as error:
            sources = [*self._settings.urls, self._settings.command or "", *os.environ.values()]
            return Event(
                "problem", alert.status, f"{alert.trigger}: failed to {what}: {without_pieces(str(error), sources)}"
            )
        return Event("action", alert.status, f"{alert.trigger}: {channel.describe(done=True)}")

    def _enqueue(self, channel: Channel, alert: Alert, failures: int = 0) -> None:
        with self._idle:
            if self._is_closed:
                return
            self._pending += 1
            if channel not in self._queues:
                self._queues[channel] = SimpleQueue()
                for _ in range(WORKERS_PER_CHANNEL):
                    threading.Thread(target=self._work, args=(channel,), daemon=True).start()
        self._queues[channel].put((alert, failures))

    def _try_again(self, command: Command, alert: Alert, failures: int) -> None:
        """Only for the launch that the alert was about, and only while it holds."""
        status = self._snapshot.runs.get(alert.status.key)
        if status is None or status.key in self._muted or status.run.resumed_at != alert.status.run.resumed_at:
            return
        if is_due(status, (alert.trigger,)):
            self._enqueue(command, Alert(alert.trigger, status), failures)

    def _work(self, channel: Channel) -> None:
        while True:
            alert, failures = self._queues[channel].get()
            try:
                event = self._attempt(channel, alert)
                self._tell(event)
                if isinstance(channel, Command) and event.kind == "problem" and failures < len(COMMAND_RETRY_SECONDS):
                    pause = COMMAND_RETRY_SECONDS[failures]
                    timer = threading.Timer(pause, self._try_again, (channel, alert, failures + 1))
                    timer.daemon = True
                    timer.start()
            finally:
                with self._idle:
                    self._pending -= 1
                    self._idle.notify_all()

    def close(self) -> None:
        """Requests that are out stay, since their jobs may yet take them."""
        with self._idle:
            self._is_closed = True
            self._idle.wait_for(lambda: not self._pending, PARTING_SECONDS)
        for queue in self._queues.values():
            with contextlib.suppress(Empty):
                while True:
                    queue.get_nowait()
        for channel in self._channels:
            channel.close()

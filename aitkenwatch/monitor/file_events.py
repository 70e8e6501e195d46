"""File events, which only make polling prompt: network disks send none, and watches can run out."""

import contextlib
import threading
import time
from collections.abc import Callable

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import BaseObserver, ObservedWatch

STORM_EVENTS_PER_SECOND = 100
"""Past this, handling each event costs more than polling the files that are being written."""
STORM_SECONDS = 120.0
# Merely reading a file raises events too, and listening to those would wake us for ever.
_WRITES: list[type[events.FileSystemEvent]] = [
    events.FileModifiedEvent,
    events.FileCreatedEvent,
    events.FileMovedEvent,
    events.FileDeletedEvent,
    events.DirCreatedEvent,
    events.DirMovedEvent,
    events.DirDeletedEvent,
]


class FileEvents(events.FileSystemEventHandler):
    def __init__(self, wake: Callable[[], None]) -> None:
        self._wake = wake
        self._lock = threading.Lock()
        self._paths: set[str] = set()
        self._observer: BaseObserver | None = None
        self._watches: dict[tuple[str, bool], ObservedWatch | None] = {}
        self._second = self._count = 0
        self._storm_until = 0.0

    @property
    def working(self) -> bool:
        return bool(self._watches) and all(self._watches.values())

    def dispatch(self, event: events.FileSystemEvent) -> None:
        second = int(time.monotonic())
        self._count = self._count + 1 if second == self._second else 1
        self._second = second
        if self._count > STORM_EVENTS_PER_SECOND:
            self._storm_until = second + STORM_SECONDS
        with self._lock:
            self._paths.update(str(path) for path in (event.src_path, event.dest_path) if path)
        self._wake()

    def shelter(self) -> None:
        """Stop listening for a while if events are coming too fast."""
        if self._watches and time.monotonic() < self._storm_until:
            self.close()

    def take(self) -> set[str]:
        """The paths that have had events since last time."""
        self.shelter()
        with self._lock:
            paths, self._paths = self._paths, set()
        return paths

    def watch(self, wanted: set[tuple[str, bool]]) -> None:
        """Watch these folders, each with whether to include what is below it."""
        if time.monotonic() < self._storm_until or wanted == self._watches.keys():
            return
        if self._observer is None:
            self._observer = Observer(timeout=60)
            self._observer.start()
        for key in self._watches.keys() - wanted:
            with contextlib.suppress(KeyError, OSError):
                if watch := self._watches.pop(key):
                    self._observer.unschedule(watch)
        for path, recursive in wanted - self._watches.keys():
            self._watches[path, recursive] = None
            with contextlib.suppress(OSError):
                self._watches[path, recursive] = self._observer.schedule(
                    self, path, recursive=recursive, event_filter=_WRITES
                )

    def close(self) -> None:
        if self._observer is not None:
            self._observer.stop()
            self._observer.join()
        self._observer, self._watches = None, {}

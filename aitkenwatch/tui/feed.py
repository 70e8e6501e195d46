"""Runs the monitor on its own thread, and hands the screen everything that it shows."""

import logging
import threading
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from queue import SimpleQueue
from time import monotonic
from typing import NamedTuple

from aitkenwatch.alerts.actions import Actions
from aitkenwatch.alerts.ledger import Event, Ledger
from aitkenwatch.monitor import RunStatus, Settings, Snapshot
from aitkenwatch.monitor.live import Monitor
from aitkenwatch.monitor.track_record import TrackRecord, track_record_of
from aitkenwatch.tui.what_if import WhatIfs
from aitkenwatch.views.summary import census

logger = logging.getLogger(__name__)

TRACK_RECORD_SECONDS = 5.0
"""A run's track record takes many forecasts, so it is renewed less often than the run."""
REDRAW_SECONDS = 0.01
"""Measured: about what a new picture costs the screen's thread."""
JOIN_SECONDS = 2.0
"""A read from a dead mount can hang, and must not keep the user's terminal for longer than this."""


@dataclass(frozen=True)
class Picture:
    snapshot: Snapshot = field(default_factory=lambda: Snapshot(loading=(0, 0)))
    """What to show, with every what-if applied."""
    track_record: tuple[str, TrackRecord | None] | None = None
    actual: Snapshot = field(default_factory=Snapshot)
    """As the command line has it, and as alerts see it."""
    what_ifs: WhatIfs = field(default_factory=WhatIfs)
    """Those that `snapshot` answers."""

    @cached_property
    def census(self) -> str:
        return census(self.snapshot.runs.values())

    @cached_property
    def has_checkpoints(self) -> bool:
        return any(status.checkpoint for status in self.snapshot.runs.values())

    @cached_property
    def problems(self) -> list[str]:
        own = [f"{it.run.name}: {problem}" for it in self.snapshot.runs.values() for problem in it.notes]
        return [*map(str, self.snapshot.problems), *own]


class _WhatIf(NamedTuple):
    actual: RunStatus
    settings: Settings
    supposed: RunStatus


class Feed:
    """What-ifs change only the picture: alerts and actions keep to the settings on the command line."""

    def __init__(self, paths: list[str], settings: Settings, actions: Actions) -> None:
        self.picture = Picture()
        self.events: SimpleQueue[Event] = SimpleQueue()
        self.muted: frozenset[str] = frozenset()
        self.what_ifs = WhatIfs()
        self.failure: str | None = None
        self._monitor = Monitor(paths, settings, seconds_to_show=REDRAW_SECONDS)
        self._actions = actions
        self._ledger = Ledger(settings.prune)
        self._answers: dict[str, _WhatIf] = {}
        self._studied: tuple[RunStatus, float] | None = None
        self._study = self._asked = False
        self._tell: Callable[[], object] = lambda: None
        self._thread = threading.Thread(target=self._run, name="monitor", daemon=True)
        actions.report = self._report

    def start(self, tell: Callable[[], object]) -> None:
        """`tell` is called from other threads whenever there is a new picture or event."""
        self._tell = tell
        self._thread.start()

    def stop(self) -> None:
        self._monitor.stop()
        if self._thread.is_alive():
            self._thread.join(JOIN_SECONDS)
        self._actions.close()

    def look_at(self, key: str | None, study: bool) -> None:
        if (key, study) != (self._monitor.focus, self._study):
            self._monitor.focus, self._study = key, study
            if study:
                self._ask()

    def suppose(self, what_ifs: WhatIfs) -> None:
        self.what_ifs = what_ifs
        self._ask()

    def _ask(self) -> None:
        self._asked = True
        self._monitor.wake()

    def _report(self, event: Event) -> None:
        self.events.put(event)
        self._tell()

    def _run(self) -> None:
        logger.debug("the screen is up, and watching begins")
        try:
            self._monitor.run(self._turn)
        except Exception:
            # A screen that silently stopped updating would pass for a quiet run.
            self.failure = traceback.format_exc()
            self._tell()

    def _with_what_ifs(self, what_ifs: WhatIfs) -> Snapshot:
        tracker = self._monitor.tracker
        snapshot = tracker.supposing(what_ifs.settings(tracker.settings))
        answers = {}
        for key in what_ifs.by_run:
            if status := snapshot.runs.get(key):
                settings = what_ifs.settings(tracker.settings, key)
                answer = self._answers.get(key)
                if answer is None or answer.actual is not status or answer.settings != settings:
                    answer = _WhatIf(status, settings, supposed=tracker.what_if(key, settings))
                answers[key] = answer
        self._answers = answers
        if not answers:
            return snapshot
        supposed = {key: answer.supposed for key, answer in answers.items()}
        return replace(snapshot, runs={**snapshot.runs, **supposed})

    def _track_record(self, snapshot: Snapshot, asked: bool) -> tuple[str, TrackRecord | None] | None:
        status = snapshot.runs.get(self._monitor.focus or "")
        if status is None or not self._study:
            return None
        before, when = self._studied or (None, 0.0)
        kept = self.picture.track_record
        same_run = kept is not None and kept[0] == status.key
        due = asked or monotonic() - when >= TRACK_RECORD_SECONDS
        if same_run and (before is status or not due):
            return kept
        self._studied = status, monotonic()
        return status.key, track_record_of(status)

    def _turn(self, fresh: bool) -> None:
        asked, self._asked = self._asked, False
        events, alerts = self._ledger.update(self._monitor.tracker.snapshot) if fresh else ([], [])
        self._actions.act(self._monitor.tracker.snapshot, alerts, self.muted)
        if not (fresh or asked):
            return
        for event in events:
            self.events.put(event)
        self._publish(asked)

    def _publish(self, asked: bool) -> None:
        """A snapshot stays the same object while nothing in it changes, so that the table is not made again."""
        before, actual, what_ifs = self.picture, self._monitor.tracker.snapshot, self.what_ifs
        is_unchanged = before.actual is actual and before.what_ifs is what_ifs
        snapshot = before.snapshot if is_unchanged else self._with_what_ifs(what_ifs)
        record = self._track_record(snapshot, asked)
        self.picture = Picture(snapshot, track_record=record, actual=actual, what_ifs=what_ifs)
        self._tell()

"""The loop that keeps a tracker current while costing the machine little."""

import gc
import os
import threading
import time
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from aitkenwatch.monitor.settings import Settings
from aitkenwatch.monitor.status import State
from aitkenwatch.monitor.tracker import Tracker

if TYPE_CHECKING:
    from aitkenwatch.monitor.file_events import FileEvents

POLL_SECONDS = 2.0
LONGEST_POLL_SECONDS = 20.0
QUICK_POLL_SECONDS = 0.1
"""For growing files, when there are no file events to rely on."""
POLLING_SHARE = 0.0006
WORKING_SHARE = 0.025
"""Shares of a core. Past these, polls and updates come less often."""
BURST_SECONDS = 0.1
LONGEST_REST_SECONDS = 5.0
NAP_SECONDS = 0.2
"""A rest is taken in naps this long, so that a question from the screen need not wait for its end."""
FOCUS_SECONDS = 1.0
"""How often the run in focus is read during a rest. Each reading costs a redraw."""
_OBJECTS_BETWEEN_COLLECTIONS = 2000
"""Chosen: a screen makes cycles, which should not wait as long as they do in a command that soon exits."""
SLICE_SECONDS = 0.08
"""How long the first reading works between snapshots."""
FOLLOWING_SLICE_SECONDS = 4 * SLICE_SECONDS
_RUNS_PER_SLICE = 300
"""Each snapshot costs more as runs are added, so slices grow by one for this many."""
_SLICES_UNTIL_A_RUN = 0.25
"""Chosen: while the screen is empty, one run soon is worth more than twenty later."""
_HASTE_WITHOUT_EVENTS = 10
"""With no file events, polls may take this many times their share."""
MOST_WATCHED_FOLDERS = 16


class Monitor:
    """Run `run` on one thread; `wake`, `stop` and `focus` may be used from any other."""

    def __init__(self, paths: Iterable[str], settings: Settings, seconds_to_show: float = 0.0) -> None:
        """`seconds_to_show` is what each new snapshot costs another thread, and counts against the same share."""
        self.tracker = Tracker(paths, settings)
        self._seconds_to_show = seconds_to_show
        self.focus: str | None = None
        """The run that someone is looking at, which is kept current however busy the rest are."""
        self._woken = threading.Event()
        self._stopped = False
        self._events: FileEvents | None = None
        self._next_poll = self._next_look = self._next_focus = 0.0

    def wake(self) -> None:
        self._woken.set()

    def stop(self) -> None:
        self._stopped = True
        self.wake()

    def _growing_files(self) -> set[str]:
        runs, workspace = self.tracker.snapshot.runs, self.tracker.workspace
        growing = [key for key, status in runs.items() if status.grew and status.state is State.RUNNING]
        return {path for key in growing for path in workspace.files_of(key)}

    def _wanted_watches(self) -> set[tuple[str, bool]]:
        """A watch on everything below a folder would also cover any data set or environment that it holds."""
        workspace = self.tracker.workspace
        wanted = {(root, True) for root in workspace.roots if workspace.is_tidy(root)}
        if len(wanted) == len(workspace.roots) <= MOST_WATCHED_FOLDERS:
            return wanted
        live = sorted(key for key, status in self.tracker.snapshot.runs.items() if not status.state.over)
        folders = [os.path.dirname(path) for key in live[-MOST_WATCHED_FOLDERS:] for path in workspace.files_of(key)]
        folders += filter(os.path.isdir, workspace.roots[:MOST_WATCHED_FOLDERS])
        return {(folder, False) for folder in folders}

    def _poll(self) -> None:
        if self._events is None:
            # Imported here so that the first screen does not wait for it.
            from aitkenwatch.monitor.file_events import FileEvents

            self._events = FileEvents(self.wake)
        self._events.watch(self._wanted_watches())
        began = time.thread_time()
        self.tracker.workspace.check()
        stretched = min(max(POLL_SECONDS, (time.thread_time() - began) / POLLING_SHARE), LONGEST_POLL_SECONDS)
        if not self._events.working:
            stretched = max(POLL_SECONDS, stretched / _HASTE_WITHOUT_EVENTS)
        self._next_poll = time.monotonic() + (self.tracker.settings.poll_seconds or stretched)

    def _look(self, resting: bool) -> bool:
        """Look for changes, and say whether everything was polled."""
        workspace = self.tracker.workspace
        if resting and time.monotonic() < self._next_focus:
            return False
        self._next_focus = time.monotonic() + FOCUS_SECONDS
        if resting:
            workspace.check(set(workspace.files_of(self.focus or "")))
            return False
        self._woken.clear()
        hints = self._events.take() if self._events else set()
        growing = self._growing_files()
        polled = time.monotonic() >= self._next_poll
        if polled:
            self._poll()
        else:
            workspace.check(hints | growing)
        quick = POLL_SECONDS if self._events and self._events.working else QUICK_POLL_SECONDS
        self._next_look = min(self._next_poll, time.monotonic() + (quick if growing else LONGEST_POLL_SECONDS))
        return polled

    def run(self, on_turn: Callable[[bool], None]) -> None:
        """Until stopped, call `on_turn` after each piece of work, with whether the snapshot is new."""
        try:
            while not self._stopped and self.tracker.snapshot.loading:
                runs = len(self.tracker.snapshot.runs)
                slices = 1 + runs / _RUNS_PER_SLICE if runs else _SLICES_UNTIL_A_RUN
                on_turn(self.tracker.advance(slices * SLICE_SECONDS))
            # A full collection over thousands of runs would hold up a key. They have no cycles, so
            # they are freed when they are replaced all the same.
            gc.freeze()
            gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
            self._follow(on_turn)
        finally:
            if self._events is not None:
                self._events.close()

    def _follow(self, on_turn: Callable[[bool], None]) -> None:
        rest_until = 0.0
        while not self._stopped:
            began, cpu = time.monotonic(), time.thread_time()
            resting, shown = began < rest_until, self.tracker.snapshot
            polled = self._look(resting)
            on_turn(self.tracker.advance(FOLLOWING_SLICE_SECONDS, polled, rank=not resting))
            while self.tracker.busy and not self._stopped:
                on_turn(self.tracker.advance(FOLLOWING_SLICE_SECONDS, rank=not resting))
            if not resting:
                paid_up_to = max(rest_until, began - BURST_SECONDS / WORKING_SHARE)
                spent = time.thread_time() - cpu + self._seconds_to_show * (self.tracker.snapshot is not shown)
                owed = paid_up_to + spent / WORKING_SHARE
                rest_until = min(owed, time.monotonic() + LONGEST_REST_SECONDS)
            if (rest := rest_until - time.monotonic()) > 0:
                # Events must not cut a rest short, and a storm of them must still be noticed.
                if self._events is not None:
                    self._events.shelter()
                time.sleep(min(rest, NAP_SECONDS))
            # The end of a rest is no reason to look: that look would earn another rest, and so on for ever.
            if time.monotonic() >= rest_until and not self._stopped:
                self._woken.wait(self._next_look - time.monotonic())

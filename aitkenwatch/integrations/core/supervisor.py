"""Decides, for all the ranks of a job at once, whether it stops.

Every rank must call `is_due` at the same places, and `look` whenever that says so. Nothing that can fail on one rank
alone may come between, or the others would wait for it for ever. So each fallible part has a guard of its own.
"""

import os
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from enum import IntEnum
from typing import Any, Literal

from aitkenwatch.engine import Verdict
from aitkenwatch.integrations.core.folders import (
    folder_told_to_mlflow,
    own_among,
    spare_folder,
    wandb_folder,
)
from aitkenwatch.integrations.core.guard import guarded, say
from aitkenwatch.integrations.core.history import History
from aitkenwatch.integrations.core.judge import Judge
from aitkenwatch.integrations.core.mailbox import Mailbox
from aitkenwatch.integrations.core.options import Folder, Options
from aitkenwatch.integrations.core.pace import Countdown, seconds_between_looks
from aitkenwatch.integrations.core.ranks import ALONE, Ranks
from aitkenwatch.logs.model.facts import NO_FACTS, Facts
from aitkenwatch.logs.model.points import Unit
from aitkenwatch.stop_files import Record, Request

RETRY_SECONDS = 60.0
"""Chosen: the wait after a failed save, which may take long and is likely to fail again at once."""
_QUICK_LOOK_SECONDS = 1e-5
"""About what a look costs on a local disk."""

Place = Literal["step", "validation", "epoch"]
"""Each has its own pace, so that a job with quick steps still looks at the end of every slow epoch."""


class Order(IntEnum):
    GO_ON = 0
    SAVE = 1
    """A request has come too early to be honoured. It may be a scheduler's last warning, so nothing must be lost."""
    STOP = 2
    STOP_BROKEN = 3
    """The weights are of no use, and must not displace a good checkpoint."""

    @property
    def stops(self) -> bool:
        return self >= Order.STOP


class Supervisor:
    """No method raises."""

    def __init__(self, options: Options) -> None:
        self.options = options
        self.history = History()
        self._reset(ALONE)

    def _reset(self, ranks: Ranks) -> None:
        self.ranks = ranks
        self.request: Request | None = None
        """Why the job is stopping. Only the first rank knows."""
        self.unit: Unit = "step"
        self.facts = NO_FACTS
        self._judge: Judge | None = None
        self._mailbox: Mailbox | None = None
        self._countdowns: defaultdict[Place, Countdown] = defaultdict(Countdown)
        self._next_look = 0.0
        self._retry_at = 0.0
        self._cost_seconds = 0.0
        self._has_saved_early = False

    def begin(
        self,
        *,
        ranks: Ranks,
        is_resumed: bool,
        unit: Unit,
        facts: Callable[[], Facts],
        folders: Callable[[], Iterable[Folder | None]],
    ) -> None:
        """`facts` and `folders` ask the trainer. They are called on the first rank alone, and may raise."""
        self._reset(ranks)
        if is_resumed:
            self.history.resume()
        else:
            self.history = History()
        if ranks.is_first:
            self._mailbox = self._open_mailbox(folders)
            self.unit, self.facts = unit, guarded(facts)() or NO_FACTS
            self._judge = guarded(Judge)(self.options.settings(), unit, self.facts) if self.options.judge else None
        if self._judge and is_resumed:
            guarded(self._judge.note_resume)(self.history)

    @guarded
    def _open_mailbox(self, trainer_folders: Callable[[], Iterable[Folder | None]]) -> Mailbox:
        named = [] if self.options.folder is None else [os.path.abspath(self.options.folder)]
        folders = named + own_among([*(guarded(trainer_folders)() or ()), wandb_folder()])
        if told := folder_told_to_mlflow(next(iter(folders), None)):
            folders.append(told)
        return Mailbox(folders, self.options.stop_file)

    @property
    def folder(self) -> str | None:
        """The job's foremost folder, if it has one. Only the first rank knows."""
        return next(iter(self._mailbox.folders), None) if self._mailbox else None

    def folder_to_save_in(self) -> str:
        return self.folder or spare_folder()

    @guarded
    def record(self, step: float, values: Mapping[str, Any]) -> None:
        self.history.add(step, values)

    @guarded
    def state(self) -> dict[str, Any]:
        return self.history.state()

    @guarded
    def load_state(self, state: Mapping[str, Any]) -> None:
        self.history = History.of_state(state)
        self.history.resume()
        if self._judge:
            self._judge.note_resume(self.history)

    def is_due(self, place: Place) -> bool:
        if self.ranks.broadcast is not None:
            return self._countdowns[place].tick()
        if place != "step" or time.monotonic() >= self._next_look:
            return True
        return self._judge is not None and self.history.rows > self._judge.overdue_at_row

    def look(self, place: Place, may_stop: bool) -> Order:
        """The same on every rank."""
        order = (self._decide(may_stop) if self.ranks.is_first else None) or Order.GO_ON
        if self.ranks.broadcast is None:
            return order
        countdown = self._countdowns[place]
        calls = countdown.calls_in(seconds_between_looks(together=True, cost_seconds=self._cost_seconds))
        agreed, calls = guarded(self.ranks.broadcast)([int(order), calls]) or (Order.GO_ON, calls)
        countdown.restart(calls)
        if not Order(agreed).stops:
            self.request = None
        return Order(agreed)

    @guarded
    def _decide(self, may_stop: bool) -> Order:
        now = time.monotonic()
        was_kept_waiting = may_stop and self._has_saved_early
        is_time = self.ranks.broadcast is not None or now >= self._next_look
        request = self._outside_request() if is_time or was_kept_waiting else None
        if not may_stop or now < self._retry_at:
            if self._judge:
                self._judge.skip(self.history)
            return self._early_save() if request and not may_stop else Order.GO_ON
        if request is None and self._judge and self._judge.is_due(self.history):
            request = self._judge.request(self.history)
        self.request = request
        if request is None:
            return Order.GO_ON
        say(f"Stopping ({request.verdict}): {request.reason}" if request.verdict else f"Stopping: {request.reason}")
        return Order.STOP_BROKEN if request.verdict == Verdict.DIVERGED else Order.STOP

    @guarded
    def _outside_request(self) -> Request | None:
        began = time.monotonic()
        try:
            return self._mailbox.request() if self._mailbox else None
        finally:
            # One look may be held up by chance, so the cost that is believed at most doubles.
            self._cost_seconds = min(time.monotonic() - began, 2 * self._cost_seconds or _QUICK_LOOK_SECONDS)
            self._next_look = began + seconds_between_looks(together=False, cost_seconds=self._cost_seconds)

    def _early_save(self) -> Order:
        if self._has_saved_early:
            return Order.GO_ON
        self._has_saved_early = True
        say("A stop was asked for. It waits until the job has done its least number of epochs and steps.")
        return Order.SAVE

    def confirm_save(self, has_saved: bool) -> bool:
        """Whether the first rank has saved. If not, stopping would lose the weights, so the stop is put off."""
        if self.ranks.broadcast is not None:
            has_saved = guarded(self.ranks.broadcast)([int(has_saved)]) == [1]
        if not has_saved:
            self.request = None
            self._retry_at = time.monotonic() + RETRY_SECONDS
            if self.ranks.is_first:
                say("The checkpoint could not be saved, so training goes on.")
        return has_saved

    @guarded
    def end(self, *, step: float | None, epoch: float | None, saved: Folder | None) -> None:
        """After the last save. If the job stopped on our order, it leaves the record."""
        request, self.request = self.request, None
        judge, self._judge = self._judge, None
        if request is None:
            if judge:
                judge.close(self.history)
            return
        path = None if saved is None else os.fspath(saved)
        if path is not None:
            path = path if "://" in path else os.path.abspath(path)
            say(f"Saved {path}")
        if self._mailbox:
            self._mailbox.answer(
                Record(
                    time=time.time(),
                    step=step,
                    epoch=epoch,
                    verdict=request.verdict,
                    reason=request.reason,
                    saved=path,
                )
            )

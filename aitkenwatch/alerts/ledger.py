"""Remembers what has been announced, so that an alert fires once and again only after a real recovery."""

import time
from dataclasses import dataclass, field
from typing import Literal

from aitkenwatch.engine import Verdict
from aitkenwatch.engine.stopping.probation import RECOVERY_POINTS, RECOVERY_SHARE, has_too_little_new
from aitkenwatch.logs import Problem
from aitkenwatch.monitor import RunStatus, Snapshot, State
from aitkenwatch.views.document import dumps, run_document
from aitkenwatch.views.sweeps import doubt_sentence

STOPS = frozenset(verdict.value for verdict in Verdict if verdict.stop)
TRIGGERS = (*Verdict, *(state for state in State if state is not State.RUNNING))
CHANGE_POINTS, CHANGE_SHARE = 2, 0.02
"""How long, in points and as a share of the run, a new verdict must hold to be announced, unless it undoes a stop."""
REMEMBERED_SECONDS = 3600.0
"""How long a run that has vanished is remembered, in case its disk comes back."""
UNCONFIRMED = "only a log from outside its folder shows this so far, so the job is left alone until its own logs do"


@dataclass(frozen=True)
class Event:
    kind: Literal["found", "verdict", "state", "problem", "action"]
    status: RunStatus | None = None
    message: str | None = None
    time: float = field(default_factory=time.time)
    is_alarm: bool = False
    """Whether a problem is worth the bell."""

    def json(self) -> str:
        fields = {"time": round(self.time, 3), "event": self.kind, "run": self.status and run_document(self.status)}
        return dumps(fields if self.message is None else fields | {"message": self.message})


@dataclass(frozen=True)
class Alert:
    """Something that actions may fire on: `trigger` is a verdict or a state."""

    trigger: str
    status: RunStatus
    message: str | None = None
    """What to tell people, if not the trigger itself."""
    is_news: bool = True
    may_reach_the_job: bool = True
    """People hear of a stop at once. If only a log from outside the job's folder shows it, the job hears later."""

    @property
    def event(self) -> Event:
        return Event("state" if self.trigger == self.status.state else "verdict", self.status)


@dataclass
class _Memory:
    verdict: Verdict
    state: State
    problems: tuple[Problem, ...] = ()
    differs_since: int | None = None
    """The number of points at which the verdict came to differ from the one announced."""
    announced_stops: set[Verdict] = field(default_factory=set)
    fired: set[Verdict] = field(default_factory=set)
    unconfirmed: dict[Verdict, float] = field(default_factory=dict)
    """The stops that people have been told of, with the step that the run's own logs have yet to reach."""
    resumed_at: float | None = None
    points: int = 0
    metric: str | None = None
    vanished: float | None = None
    doubt_told: bool = False
    was_overruled: bool = False
    """Whether its latest resume followed a stop. A job that is merely requeued is judged as before."""

    def forget_actions(self) -> None:
        self.fired.clear()
        self.unconfirmed.clear()


def _may_fire(status: RunStatus, memory: _Memory) -> bool:
    is_live = status.grew and status.state is State.RUNNING
    if memory.was_overruled and status.curves and has_too_little_new(status.curves, status.forecast.verdict):
        return False
    return is_live and status.forecast.worth_acting_on


def _resumed_at(status: RunStatus) -> float | None:
    return status.curves.resumed_at if status.curves else None


def _step(status: RunStatus) -> float:
    return status.curves.step if status.curves else 0.0


def _points_to_hold(announced: Verdict, points: int) -> float:
    if announced is Verdict.DIVERGED:
        # It does not flicker. If it goes and comes back, the job was restarted and has failed again.
        return CHANGE_POINTS
    if announced.stop:
        return max(RECOVERY_POINTS, RECOVERY_SHARE * points)
    return max(CHANGE_POINTS, CHANGE_SHARE * points)


class Ledger:
    def __init__(self, prune: bool = False) -> None:
        """Someone who asked to `prune` is told when a doubt holds that back."""
        self._prune = prune
        self._memories: dict[str, _Memory] = {}
        self._seen = Snapshot()

    def _verdict_changed(self, memory: _Memory, status: RunStatus) -> bool:
        verdict, points = status.forecast.verdict, status.points
        has_gone_back = points < memory.points and status.metric == memory.metric
        # A run that has logged nothing new is no new launch, whatever has become of its record.
        was_over = memory.state.over and not status.state.over and points != memory.points
        restarted = _resumed_at(status) != memory.resumed_at or has_gone_back or was_over
        memory.resumed_at, memory.points, memory.metric = _resumed_at(status), points, status.metric
        if restarted:
            memory.forget_actions()
            memory.was_overruled = memory.verdict.stop or status.was_overruled
        elif memory.state is State.SILENT and status.state is State.RUNNING:
            memory.fired.discard(Verdict.DIVERGED)
        if verdict is memory.verdict or verdict in memory.announced_stops:
            memory.differs_since = None
            return False
        if not verdict.stop:
            if memory.differs_since is None:
                memory.differs_since = points
            afresh = restarted or Verdict.TOO_EARLY in (verdict, memory.verdict)
            if not afresh and points - memory.differs_since < _points_to_hold(memory.verdict, points):
                return False
            memory.announced_stops.clear()
            memory.forget_actions()
        memory.verdict, memory.differs_since = verdict, None
        return True

    @staticmethod
    def _fire(memory: _Memory, status: RunStatus, events: list[Event], alerts: list[Alert]) -> None:
        verdict = status.forecast.verdict
        is_news = verdict not in memory.unconfirmed
        due_at = memory.unconfirmed.setdefault(verdict, _step(status))
        is_confirmed = not verdict.stop or status.run.origin.backed_share * _step(status) >= due_at
        if is_confirmed:
            memory.fired.add(verdict)
        elif is_news:
            events.append(Event("problem", status, f"{verdict}: {UNCONFIRMED}"))
        if is_news or is_confirmed:
            alerts.append(Alert(verdict, status, is_news=is_news, may_reach_the_job=is_confirmed))

    def _follow(self, status: RunStatus, events: list[Event], alerts: list[Alert]) -> None:
        verdict, memory = status.forecast.verdict, self._memories.get(status.key)
        if memory is None:
            memory = self._memories[status.key] = _Memory(verdict, status.state, resumed_at=_resumed_at(status))
            memory.was_overruled = status.was_overruled
            events.append(Event("found", status))
        elif self._verdict_changed(memory, status):
            events.append(Event("verdict", status))
        if memory.verdict.stop:
            memory.announced_stops.add(memory.verdict)
        announced = verdict is memory.verdict or verdict in memory.announced_stops
        if announced and verdict not in memory.fired and _may_fire(status, memory):
            self._fire(memory, status, events, alerts)
        if status.state is not memory.state:
            events.append(Event("state", status))
            # Falling silent is what a pruned run was asked to do.
            has_obeyed = status.state is State.SILENT and verdict is Verdict.OUTCLASSED
            if status.grew and not has_obeyed:
                alerts.append(Alert(status.state, status))
        events += [Event("problem", status, str(it)) for it in status.problems if it not in memory.problems]
        if self._prune and status.place and status.place.doubt and not memory.doubt_told:
            events.append(Event("problem", status, doubt_sentence(status.place)))
            memory.doubt_told = True
        memory.state, memory.problems, memory.vanished = status.state, status.problems, None

    def update(self, snapshot: Snapshot) -> tuple[list[Event], list[Alert]]:
        """What is new since the last snapshot, and which of it may fire actions."""
        events: list[Event] = []
        alerts: list[Alert] = []
        for key, status in snapshot.runs.items():
            if status is not self._seen.runs.get(key):
                self._follow(status, events, alerts)
        known: set[Problem] = set(self._seen.problems)
        events += [Event("problem", None, str(it)) for it in snapshot.problems if it.is_fault and it not in known]
        if len(self._memories) > len(snapshot.runs):
            now = time.monotonic()
            for key in self._memories.keys() - snapshot.runs.keys():
                memory = self._memories[key]
                memory.vanished = memory.vanished or now
                if now - memory.vanished > REMEMBERED_SECONDS:
                    del self._memories[key]
        self._seen = snapshot
        return events, alerts

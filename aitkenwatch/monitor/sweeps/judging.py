"""Ranks one sweep, and gives each of its runs a place."""

from collections import defaultdict
from collections.abc import Container, Hashable, Sequence
from functools import cached_property

from aitkenwatch.engine import Verdict
from aitkenwatch.monitor.place import Mark, Place, Sweep, favourite_of
from aitkenwatch.monitor.settings import Settings
from aitkenwatch.monitor.status import State
from aitkenwatch.monitor.sweeps.comparability import Heats
from aitkenwatch.monitor.sweeps.entry import Entry, Measure
from aitkenwatch.monitor.sweeps.lineup import Lineup
from aitkenwatch.monitor.watched import COMPLETE
from aitkenwatch.sweep import Outclassed, Progress, Ranking, Setting, rank, reason_for

LIKELY = 0.5
CONTENDING = 0.15
"""Chosen: the chance from which the favourite is the likely winner, and from which any setting contends."""
CHANCE_DIGITS = 4
_FAILURES = (Verdict.DIVERGED, Verdict.STUCK)


def _progress_of(entries: Sequence[Entry], pruned: Container[str]) -> list[Progress]:
    """A silent run may be dead, so it must not pass for the one that is left to carry the sweep."""
    furthest = max(entry.curves.step for entry in entries)
    resting = [entry for entry in entries if entry.status.state not in (State.RUNNING, State.STOPPED)]
    rested_there = sum(entry.curves.step == furthest for entry in resting)

    def progress(entry: Entry) -> Progress:
        status, curves = entry.status, entry.curves
        has_failed = status.forecast.verdict in _FAILURES and not status.state.over
        if has_failed or status.run.facts.cut_short or status.state is State.CRASHED:
            return Progress.CUT_SHORT
        if status.state is State.RUNNING:
            return Progress.LIVE
        if (stopped := status.stopped) and (stopped.verdict == Verdict.OUTCLASSED or curves.share_done is None):
            return Progress.CUT_SHORT
        if curves.share_done is not None:
            is_whole = curves.share_done >= COMPLETE
        else:
            is_meant = status.state is State.FINISHED or rested_there > 1
            is_whole = is_meant and curves.step >= COMPLETE * furthest and status.key not in pruned
        return Progress.FINISHED if is_whole else Progress.CUT_SHORT

    return list(map(progress, entries))


class Judgement:
    """One sweep at one moment. Runs are known by their places in the lineup."""

    def __init__(
        self, *, measure: Measure, entries: Sequence[Entry], lineup: Lineup, settings: Settings, pruned: Container[str]
    ) -> None:
        self.entries = entries
        self._measure = measure
        self._lineup = lineup
        self._settings = settings
        self.trials = [
            entry.trial(measure, params, progress, settings)
            for entry, params, progress in zip(entries, lineup.for_ranking, _progress_of(entries, pruned), strict=True)
        ]
        self.ranking = rank(self.trials, settings.keep)
        self._place_of = {trial.key: place for place, trial in enumerate(self.trials)}
        self._heat_rankings: dict[Hashable, Ranking] = {}
        self._outclassed: dict[int, Outclassed] = {}
        self._doubts: dict[int, str] = {}
        self._beaten: list[Setting] = []
        self._doubted: list[Setting] = []
        for setting in self.ranking.settings:
            self._examine(setting)

    @cached_property
    def heats(self) -> Heats:
        return Heats(self._lineup, self.entries, self.trials, self._settings)

    @cached_property
    def _members(self) -> dict[Hashable, list[int]]:
        members = defaultdict(list)
        for run, heat in enumerate(self.heats.of_run):
            members[heat].append(run)
        return members

    def _in_its_heat(self, run: int) -> Outclassed | None:
        heat = self.heats.of_run[run]
        members = self._members[heat]
        if len(members) < 2:
            return None
        if heat not in self._heat_rankings:
            is_whole = len(members) == len(self.trials)
            trials = [self.trials[member] for member in members]
            self._heat_rankings[heat] = self.ranking if is_whole else rank(trials, self._settings.keep)
        ranking = self._heat_rankings[heat]
        grounds = ranking.standings[self.trials[run].key].grounds
        kept = (self._place_of[it.trials[0].key] for it in ranking.settings[: self._settings.keep])
        if any(self.heats.is_unexplained_twin(run, rival) for rival in kept):
            return None
        return grounds if isinstance(grounds, Outclassed) else None

    def _examine(self, setting: Setting) -> None:
        """A setting is beaten if it is outclassed in the sweep, and each of its live runs is so in its own heat."""
        standings = (self.ranking.standings[trial.key] for trial in setting.trials if trial.live)
        looks_beaten = {self._place_of[it.trial.key]: it.grounds for it in standings if it.outclassed}
        if not looks_beaten:
            return
        proven = {run: grounds for run in looks_beaten if (grounds := self._in_its_heat(run))}
        if len(proven) == len(looks_beaten):
            self._outclassed |= proven
            self._beaten.append(setting)
            return
        leader = self._place_of[self.ranking.leader.trials[0].key]
        folds = {self.heats.of_run[self._place_of[trial.key]] for trial in self.ranking.leader.trials}
        for run in looks_beaten:
            if self.heats.of_run[run] not in folds and (doubt := self.heats.doubt(run, leader)):
                self._doubts[run] = doubt
        if self._doubts.keys() & looks_beaten.keys():
            self._doubted.append(setting)

    def _marks(self) -> dict[int, Mark]:
        """The seeds of a single setting can only be told apart one by one."""
        ranking = self.ranking
        groups = [setting.trials for setting in ranking.settings]
        if len(groups) == 1:
            groups = [(trial,) for trial in groups[0]]
        marks = dict.fromkeys(self._outclassed, Mark.BEATEN)
        favourite = favourite_of(ranking).trials[0]
        for trials in groups:
            chance = sum(ranking.standings[trial.key].chance for trial in trials)
            is_favourite = trials[0] is favourite
            if is_favourite or chance >= CONTENDING:
                mark = Mark.WINNER if is_favourite and chance > LIKELY else Mark.CONTENDER
                marks |= {self._place_of[trial.key]: mark for trial in trials}
        return marks

    def places(self, name: str) -> list[Place]:
        marks = self._marks()
        return [
            Place(
                sweep=name,
                params=self._lineup.shown[run],
                chance=round(self.ranking.standings[trial.key].chance, CHANCE_DIGITS),
                mark=marks.get(run),
                reason=f"{reason_for(self._outclassed[run])}." if run in self._outclassed else None,
                doubt=self._doubts.get(run),
            )
            for run, trial in enumerate(self.trials)
        ]

    def _steps_left(self, run: int) -> float:
        return self.ranking.standings[self.trials[run].key].steps_left or 0.0

    def _seconds_saved(self) -> float | None:
        seconds = 0.0
        for run in self._outclassed:
            entry = self.entries[run]
            if entry.status.seconds_per_step:
                seconds += self._steps_left(run) * entry.scale_of(self._measure.name) * entry.status.seconds_per_step
        return seconds or None

    def sweep(self, name: str) -> Sweep:
        return Sweep(
            name=name,
            metric=self._measure.name,
            unit=self._measure.unit,
            ranking=self.ranking,
            keys={trial.key: entry.identity.key for trial, entry in zip(self.trials, self.entries, strict=True)},
            params=self._lineup.shown_names,
            beaten=len(self._beaten),
            steps_saved=sum(map(self._steps_left, self._outclassed)),
            seconds_saved=self._seconds_saved(),
            doubted=len(self._doubted),
        )

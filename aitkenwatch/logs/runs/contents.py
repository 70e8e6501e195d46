"""What a run's files of one format hold: its series, with the current attempt chosen and restarts applied."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from aitkenwatch.logs import frameworks
from aitkenwatch.logs.formats import TENSORBOARD, Format
from aitkenwatch.logs.model.facts import NO_FACTS, Facts
from aitkenwatch.logs.model.log import Log, SeriesKey
from aitkenwatch.logs.model.names import Kind
from aitkenwatch.logs.model.points import Floats, RawSeries
from aitkenwatch.logs.model.problems import Problem, ProblemKind
from aitkenwatch.logs.model.run import best_of
from aitkenwatch.logs.model.series import Series, scale
from aitkenwatch.logs.runs.attempts import Attempt, current_attempt, main_loss
from aitkenwatch.logs.runs.fits import current_fit, validates_at_each_step
from aitkenwatch.logs.runs.locations import RunLog
from aitkenwatch.logs.runs.restarts import Restart, Stitched, Stitcher, abandoned_at, restarts_each_epoch
from aitkenwatch.logs.runs.roles import name_and_meaning

Stitchers = defaultdict[tuple[Format, str, SeriesKey], Stitcher]
"""By format, stream and series. They are kept from one build of a run to the next."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Contents:
    logs: list[RunLog]
    series: dict[str, Series]
    facts: Facts
    resumed_at: float | None
    earlier_restarts: tuple[float, ...]
    problems: list[Problem]

    @property
    def format(self) -> Format:
        return self.logs[0].file.format

    @property
    def modified(self) -> float:
        return max(run_log.modified for run_log in self.logs)

    @property
    def progress(self) -> int:
        """The points of its longest loss."""
        return max((len(series) for series in self.series.values() if series.kind is Kind.LOSS), default=0)


@dataclass(slots=True)
class _Made:
    """A series and the points that it was made from, which know their rows and their restart."""

    series: Series
    stitched: Stitched

    def renamed(self, name: str) -> "_Made":
        return _Made(replace(self.series, name=name), self.stitched)


def _steps_restart(log: Log) -> bool:
    main = main_loss(log)
    if main is None or log.series[main].rising:
        return False
    return restarts_each_epoch(log.series[main].points()) and not validates_at_each_step(log, main)


def _parts_by_key(run_logs: list[RunLog]) -> dict[SeriesKey, list[RawSeries]]:
    first, *later = run_logs
    parts = {key: [part] for key, part in first.log.series.items()}
    for run_log in later:
        for key, part in run_log.log.series.items():
            parts.setdefault(key, []).append(part)
    return parts


def _stitched_series(run_logs: list[RunLog], stitchers: Stitchers) -> Iterator[tuple[SeriesKey, Stitched]]:
    """Each series of one stream, over all of its files."""
    parts_by_key = _parts_by_key(run_logs)
    last = run_logs[-1]
    steps_restart = None
    for key, parts in parts_by_key.items():
        _, unit = key
        if len(parts) == 1 and parts[0].rising:
            yield key, Stitched(parts[0].points(), unit)
            continue
        if steps_restart is None:
            steps_restart = _steps_restart(last.log)
        yield key, stitchers[last.file.format, last.stream, key].update(parts, unit, steps_restart)


def _if_known(values: Floats | None) -> Floats | None:
    """A column that a file has for other series may be empty for this one."""
    if values is None or (math.isnan(values[0]) and np.isnan(values).all()):
        return None
    return values


def _provisional_count(log: Log, key: SeriesKey) -> int:
    if log.settled_counts is None or key not in log.series:
        return 0
    return log.series[key].count - log.settled_counts.get(key, 0)


def _series(key: SeriesKey, stitched: Stitched, last: RunLog, has_finished: bool) -> Series:
    logged_name, _ = key
    name, meaning = name_and_meaning(logged_name, last, has_finished)
    unit = stitched.unit
    in_event_stream = last.stream and last.file.format is TENSORBOARD
    if in_event_stream and unit == "step" and frameworks.steps_are_epochs(logged_name):
        unit = "epoch"
    points = stitched.points
    return Series(
        name=name,
        role=meaning.role,
        kind=meaning.kind,
        rank=meaning.rank,
        unit=unit,
        step=points.step,
        value=points.value,
        wall=_if_known(points.wall),
        epoch=_if_known(points.epoch),
        provisional=_provisional_count(last.log, key),
        has_foreign_steps=unit == "step" and logged_name in last.log.foreign_steps,
        is_mixed=stitched.is_mixed,
    )


def _told_apart(earlier: _Made, later: _Made, stream: str) -> list[_Made]:
    """Of two series with one name, the longer keeps it."""

    def claim(made: _Made) -> tuple[int, bool, str]:
        return len(made.series), made.series.unit != "row", made.series.unit

    minor = min(earlier, later, key=claim)
    same_unit = earlier.series.unit == later.series.unit
    name = (
        f"{minor.series.name} ({stream})" if same_unit and stream else f"{minor.series.name} (by {minor.series.unit})"
    )
    return [made.renamed(name) if made is minor else made for made in (earlier, later)]


def _all_series(attempts: list[Attempt], stitchers: Stitchers) -> dict[str, _Made]:
    by_name: dict[str, _Made] = {}
    for attempt in attempts:
        last = attempt.logs[-1]
        has_finished = any(frameworks.has_finished(run_log.log) for run_log in attempt.logs)
        for key, stitched in _stitched_series(attempt.logs, stitchers):
            made = _Made(_series(key, stitched, last, has_finished), stitched)
            name = made.series.name
            if name in by_name:
                by_name.update({it.series.name: it for it in _told_apart(by_name.pop(name), made, last.stream)})
            else:
                by_name[name] = made
    return by_name


def _facts(attempts: list[Attempt]) -> Facts:
    """Only a stream's last file can say that the run is over: any before it has been resumed."""
    facts = NO_FACTS
    finished = False
    crash = None
    for attempt in attempts:
        for run_log in attempt.logs:
            facts = facts.overlaid(run_log.log.facts)
        last = attempt.logs[-1].log
        finished = finished or last.facts.finished or frameworks.has_finished(last)
        crash = crash or last.facts.crash
    if (facts.finished, facts.crash) == (finished, crash):
        return facts
    return replace(facts, finished=finished, crash=crash)


def _without_old_validation(by_name: dict[str, _Made], attempts: list[Attempt]) -> dict[str, _Made]:
    """Validation has a file of its own only once it has run, so until then its files are an earlier attempt's."""
    beginnings = [it.began for it in attempts if it.began and it.logs[0].role != "validation"]
    if not beginnings:
        return by_name

    def is_old(series: Series) -> bool:
        return series.role == "validation" and series.wall is not None and series.wall[-1] < min(beginnings)

    return {name: made for name, made in by_name.items() if not is_old(made.series)}


def _latest_restart(by_name: dict[str, _Made]) -> tuple[Series, Restart] | None:
    """The training loss, which speaks for the run, and its restart."""
    if not any(made.stitched.restart for made in by_name.values()):
        return None
    training = best_of((made.series for made in by_name.values()), Kind.LOSS, "train")
    if training is None:
        return None
    restart = by_name[training.name].stitched.restart
    return (training, restart) if restart else None


def _with_abandoned(made: _Made, training: Series, restart: Restart) -> Series:
    """Other series may still hold points from the stretch that the training loss gave up."""
    if made.series is training or scale(made.series, training) != 1:
        return made.series
    return replace(made.series, abandoned=abandoned_at(restart, made.stitched.points))


def _latest_fit(attempt: Attempt) -> Attempt:
    for place, run_log in reversed(list(enumerate(attempt.logs))):
        log = current_fit(run_log.log)
        if log is not run_log.log:
            return attempt._replace(logs=[replace(run_log, log=log), *attempt.logs[place + 1 :]])
    return attempt


def _attempts(run_logs: list[RunLog]) -> list[Attempt]:
    """The current one of each stream."""
    if len(run_logs) == 1:
        return [Attempt(run_logs)]
    streams = defaultdict(list)
    for run_log in run_logs:
        streams[run_log.stream, run_log.part].append(run_log)
    return [current_attempt(stream) for stream in streams.values()]


def contents_of(run_logs: list[RunLog], stitchers: Stitchers) -> Contents:
    attempts = _attempts(run_logs)
    latest_fits = [_latest_fit(attempt) for attempt in attempts]
    by_name = _all_series(latest_fits, stitchers)

    problems = []
    has_several_fits = any(fit is not attempt for fit, attempt in zip(latest_fits, attempts, strict=True))
    if has_several_fits:
        problems.append(Problem(ProblemKind.SEVERAL_FITS))
    started_afresh = any(attempt.began is not None for attempt in attempts)
    if started_afresh:
        problems.append(Problem(ProblemKind.STARTED_AFRESH))
        by_name = _without_old_validation(by_name, attempts)

    series = {name: made.series for name, made in by_name.items()}
    if mixed := next((it for it in series.values() if it.is_mixed and it.kind in (Kind.LOSS, Kind.SCORE)), None):
        problems.append(Problem.of(ProblemKind.MIXED, name=mixed.name))
    resumed_at = None
    if restarted := _latest_restart(by_name):
        training, restart = restarted
        resumed_at = restart.step
        if restart.dropped:
            series = {name: _with_abandoned(made, training, restart) for name, made in by_name.items()}
        if restart.dropped and not started_afresh:
            kind = ProblemKind.WENT_BACK
            problems.append(Problem.of(kind, unit=training.unit, step=restart.step, dropped=restart.dropped))
    elif has_several_fits and (first_loss := best_of(series.values(), Kind.LOSS, "train")):
        resumed_at = float(first_loss.step[0])
    return Contents(
        logs=run_logs,
        series=series,
        facts=_facts(attempts),
        resumed_at=resumed_at,
        earlier_restarts=restarted[1].earlier if restarted else (),
        problems=problems,
    )

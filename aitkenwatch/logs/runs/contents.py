"""What a run's files of one format hold: its series, with the current attempt chosen and restarts applied."""

from collections import defaultdict
from dataclasses import dataclass, replace

from aitkenwatch.logs import frameworks
from aitkenwatch.logs.formats import TENSORBOARD, Format
from aitkenwatch.logs.model.facts import NO_FACTS, Facts
from aitkenwatch.logs.model.names import Kind
from aitkenwatch.logs.model.points import Points
from aitkenwatch.logs.model.problems import Problem, ProblemKind
from aitkenwatch.logs.model.run import best_of
from aitkenwatch.logs.model.series import Series, scale
from aitkenwatch.logs.runs.attempts import Attempt, current_attempt
from aitkenwatch.logs.runs.fits import current_fit
from aitkenwatch.logs.runs.locations import RunLog
from aitkenwatch.logs.runs.restarts import Restart, abandoned_at
from aitkenwatch.logs.runs.run_series import RunSeries, Stitchers


@dataclass(eq=False, slots=True, kw_only=True)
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


def _without_old_validation(by_name: dict[str, Series], attempts: list[Attempt]) -> dict[str, Series]:
    """Validation has a file of its own only once it has run, so until then its files are an earlier attempt's."""
    beginnings = [it.began for it in attempts if it.began and it.logs[0].role != "validation"]
    if not beginnings:
        return by_name

    def is_old(series: Series) -> bool:
        return series.role == "validation" and series.wall is not None and series.wall[-1] < min(beginnings)

    return {name: series for name, series in by_name.items() if not is_old(series)}


def _latest_restart(made: RunSeries) -> tuple[Series, Restart] | None:
    """The training loss, which speaks for the run, and its restart."""
    training = best_of(made.by_name.values(), Kind.LOSS, "train") if made.restarts else None
    if training is None or training not in made.restarts:
        return None
    return training, made.restarts[training]


def _mark_abandoned(made: RunSeries, training: Series, restart: Restart) -> None:
    """Other series may still hold points from the stretch that the training loss gave up."""
    for series in made.by_name.values():
        if series is not training and scale(series, training) == 1:
            points = Points(series.step, series.value, series.wall, row=made.rows.get(series))
            series.abandoned = abandoned_at(restart, points)


def _latest_fit(run_logs: list[RunLog]) -> list[RunLog]:
    """The logs themselves, unless one of them has begun again."""
    if run_logs[0].file.format is TENSORBOARD:
        # Fits are told apart by rows, and an event file has none.
        return run_logs
    place = len(run_logs)
    for run_log in reversed(run_logs):
        log = current_fit(run_log.log)
        if log is not run_log.log:
            return [replace(run_log, log=log), *run_logs[place:]]
        place -= 1
    return run_logs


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
    made = RunSeries()
    has_several_fits = started_afresh = False
    for attempt in attempts:
        latest_fit = _latest_fit(attempt.logs)
        made.add_stream(latest_fit, stitchers)
        has_several_fits |= latest_fit is not attempt.logs
        started_afresh |= attempt.began is not None

    problems = []
    if has_several_fits:
        problems.append(Problem(ProblemKind.SEVERAL_FITS))
    if started_afresh:
        problems.append(Problem(ProblemKind.STARTED_AFRESH))
        made.by_name = _without_old_validation(made.by_name, attempts)

    series = made.by_name
    if mixed := [it for it in series.values() if it.is_mixed and it.kind in (Kind.LOSS, Kind.SCORE)]:
        problems.append(Problem.of(ProblemKind.MIXED, name=mixed[0].name))
    resumed_at = None
    if restarted := _latest_restart(made):
        training, restart = restarted
        resumed_at = restart.step
        if restart.dropped:
            _mark_abandoned(made, training, restart)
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

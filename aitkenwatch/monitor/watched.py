"""What the monitor keeps for one run between snapshots, and the status that it makes of it."""

import logging
import math
from dataclasses import replace

from aitkenwatch.engine import Forecast, Forecaster, Metric, RunCurves, Verdict, forecast_of
from aitkenwatch.engine.figures import comparable_points
from aitkenwatch.engine.stopping.decision import Decision
from aitkenwatch.engine.stopping.failures import missing_since
from aitkenwatch.engine.stopping.rules import Assessment
from aitkenwatch.logs import Problem, ProblemKind, Run, Series
from aitkenwatch.logs.model.checkpoints import Chosen
from aitkenwatch.logs.model.names import Kind
from aitkenwatch.logs.model.problems import short_list
from aitkenwatch.monitor.activity import Activity
from aitkenwatch.monitor.curves import curves_of
from aitkenwatch.monitor.settings import Settings
from aitkenwatch.monitor.status import RunStatus, State
from aitkenwatch.stop_files import Record

logger = logging.getLogger(__name__)

COMPLETE = 0.9
"""A run that got this far into its plan shows how such runs end."""


def _no_metric(run: Run, settings: Settings) -> Problem:
    names = short_list(run.series)
    if settings.metric:
        return Problem.of(ProblemKind.NO_SUCH_METRIC, metric=settings.metric, names=names)
    return Problem.of(ProblemKind.NO_LOSS, names=names)


def _warnings(run: Run) -> list[Problem]:
    gradient, training = run.best(Kind.GRADIENT), run.training_loss
    found = []
    if gradient and len(gradient) > 1 and not any(map(math.isfinite, gradient.value[-2:])):
        found.append(Problem.of(ProblemKind.GRADIENT_NAN, name=gradient.name))
    if training and len(training) > 2 and not training.value[-3:].any():
        found.append(Problem.of(ProblemKind.LOSS_ZERO, name=training.name))
    return found


def _missing_metric(curves: RunCurves, forecast: Forecast) -> list[Problem]:
    if forecast.missing_since is None:
        return []
    name, step = curves.metric.name, forecast.missing_since
    return [Problem.of(ProblemKind.METRIC_MISSING, name=name, unit=curves.unit, step=step)]


def _as_stopped(forecast: Forecast, record: Record) -> Forecast:
    """The verdict that stopped it stands, although the last few points, or other options, might give another."""
    verdict = next((it for it in Verdict if it == record.verdict), forecast.verdict)
    return replace(forecast, verdict=verdict, reason=record.reason, steps_remaining=0.0, stages_remaining=0)


class WatchedRun:
    """One bad run must harm no other, so whatever goes wrong in here becomes this run's problem."""

    def __init__(self, key: str, run: Run, settings: Settings, forecaster: Forecaster) -> None:
        self.key = key
        self.run = run
        self.series: Series | None = None
        self.curves: RunCurves | None = None
        self.state = State.RUNNING
        self._settings = settings
        self._policy = settings.policy(forecaster)
        self._activity = Activity()
        self._finished = False
        self._failure: Exception | None = None

    @property
    def looks_ahead(self) -> bool:
        """Whether there is a future to forecast, which history may help with."""
        if self.curves is None or self._finished:
            return False
        return not self.state.over or self.curves.total_steps is not None

    @property
    def finished_curves(self) -> RunCurves | None:
        """What it has to teach the runs beside it: nothing if it died or was stopped, as far as its own log shows."""
        curves = self.curves
        if curves is None or not self.state.over or self.state is State.STOPPED or not curves.metric.has_enough:
            return None
        if missing_since(curves.metric) is not None or self.run.facts.crash or self.run.facts.cut_short:
            return None
        fell_short = curves.share_done is not None and curves.share_done < COMPLETE
        return None if fell_short else curves

    def update(self, run: Run, now: float) -> None:
        self.run, self._failure = run, None
        try:
            self.series, self.curves = curves_of(run, self._settings) or (None, None)
            self._finished = self.curves.finished if self.curves else run.facts.finished
            self._activity.observe(run, self.series, now)
            self.review_state(now)
            self._note_resume()
        except Exception as error:
            logger.debug("cannot line up the series of %r", self.key, exc_info=True)
            self.series, self.curves, self._failure = None, None, error
            self.review_state(now)

    def _note_resume(self) -> None:
        if self.series is None or self.curves is None:
            return
        step, known = self._activity.resumed_at(self.series), self.curves.resumed_at
        if step is not None and (known is None or step > known):
            self.curves = replace(self.curves, resumed_at=step)

    @property
    def _was_overruled(self) -> bool:
        stop = self._activity.stop
        return stop is not None and not stop.holds and stop.record.verdict is not None

    @property
    def _record(self) -> Record | None:
        stop = self._activity.stop
        return stop.record if stop and self.state is State.STOPPED else None

    def review_state(self, now: float) -> bool:
        """Says whether it changed."""
        before = self.state, self._record
        self.state = self._activity.review(self._finished, now)
        return (self.state, self._record) != before

    def under(self, settings: Settings, now: float) -> "WatchedRun":
        """The same run under other settings, for a what-if. It keeps this one's state and what was seen of its pace."""
        other = WatchedRun(self.key, self.run, settings, self._policy.forecaster)
        other.update(self.run, now)
        other.state, other._finished, other._activity.grew = self.state, self._finished, self._activity.grew
        pace = self._activity.seconds_per_step
        if pace and self.series and other.series:
            other._activity.seconds_per_step = pace / self.run.scale(self.series, other.series)
        return other

    def status(self, curves: RunCurves | None, decision: Decision | None = None) -> RunStatus:
        """`curves` are its own, beside its history. They are decided here, unless they were with other runs'."""
        if self._failure is not None:
            return self._failed(self._failure)
        if curves is None:
            return self._unjudged(_no_metric(self.run, self._settings))
        try:
            decision = decision or self._policy.decide(curves)
            forecast = forecast_of(decision, self._settings.stage)
            metric_checkpoint = self._checkpoint(decision, curves.metric, decision.of_metric)
            score_checkpoint = self._checkpoint(decision, curves.score, decision.of_score)
        except Exception as error:
            logger.debug("cannot forecast %r", self.key, exc_info=True)
            return self._failed(error)
        to_keep = score_checkpoint if forecast.judged_by_score else metric_checkpoint
        return RunStatus(
            key=self.key,
            run=self.run,
            state=self.state,
            forecast=self._with_ending(forecast),
            policy=self._policy,
            series=self.series,
            curves=curves,
            metric_checkpoint=metric_checkpoint.path if metric_checkpoint else None,
            score_checkpoint=score_checkpoint.path if score_checkpoint else None,
            checkpoint_step=to_keep.step if to_keep else None,
            stage=self._settings.stage,
            seconds_per_step=self._activity.seconds_per_step or None,
            grew=self._activity.grew,
            record=self._record,
            was_overruled=self._was_overruled,
            problems=(
                *self.run.problems,
                *_warnings(self.run),
                *_missing_metric(curves, forecast),
                *self._doubts(forecast),
            ),
        )

    def _doubts(self, forecast: Forecast) -> list[Problem]:
        is_held_back = forecast.stop and self.state is State.RUNNING and self._activity.may_be_a_copy
        return [Problem(ProblemKind.MAY_BE_A_COPY)] if is_held_back else []

    def _checkpoint(self, decision: Decision, metric: Metric | None, now: Assessment | None) -> Chosen | None:
        if metric is None or self.series is None or not self.run.checkpoints:
            return None
        series = self.run.series[metric.name]
        points = comparable_points(decision, metric, now)
        scale = self.run.scale(series, self.series)
        own_steps = series.step[(series.step * scale).searchsorted(points.step)]
        chosen = self.run.checkpoint_for(series, own_steps, points.loss) if len(points) else None
        return chosen._replace(step=chosen.step * scale) if chosen and chosen.step else chosen

    def _with_ending(self, forecast: Forecast) -> Forecast:
        if record := self._record:
            return _as_stopped(forecast, record)
        if self.state is not State.CRASHED:
            return forecast
        before = f" Before that: {forecast.reason}" if forecast.stop else ""
        return replace(forecast, reason=f'It ended in "{self.run.facts.crash}".{before}')

    def _failed(self, error: Exception) -> RunStatus:
        return self._unjudged(Problem.of(ProblemKind.FORECAST_FAILED, error=type(error).__name__))

    def _unjudged(self, problem: Problem) -> RunStatus:
        return RunStatus(
            key=self.key,
            run=self.run,
            state=self.state,
            forecast=self._with_ending(Forecast(verdict=Verdict.TOO_EARLY, reason=problem.sentence)),
            policy=self._policy,
            grew=self._activity.grew,
            record=self._record,
            problems=(*self.run.problems, *_warnings(self.run), problem),
        )

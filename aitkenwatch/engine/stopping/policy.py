"""The one stop policy. The UI, the report, the daemon, the backtest and `forecast` all ask it, and so agree."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from aitkenwatch.engine.curves.regimes import in_regime, regime_of
from aitkenwatch.engine.curves.run_curves import Metric, RunCurves
from aitkenwatch.engine.model.estimates import work_out
from aitkenwatch.engine.model.forecaster import Forecaster
from aitkenwatch.engine.model.prediction import Prediction
from aitkenwatch.engine.stopping import vetoes
from aitkenwatch.engine.stopping.decision import Decision
from aitkenwatch.engine.stopping.failures import failed_recovery, hopeless_failure, missing_since
from aitkenwatch.engine.stopping.rules import Assessment
from aitkenwatch.engine.stopping.stuck import has_had_time_to_start, has_never_learned
from aitkenwatch.engine.stopping.tolerance import Tolerance
from aitkenwatch.engine.stopping.verdict import Verdict
from aitkenwatch.engine.stopping.vetoes import Case, Test, first_veto

EARLIER_CUTS = (0.985, 0.97, 0.94, 0.91, 0.87, 0.83)
"""Tuned: the shares of the log at which a stop is looked for, from the latest backwards."""
RUNS_AT_ONCE = 64
"""Chosen: enough runs to share the cost of each numpy call, and few enough to hold little memory."""
_FEWEST_FOR_A_ROUGH_FORECAST = 2


class _StopIfItHasHeld(NamedTuple):
    stop: Decision
    undecided: Decision
    now: Assessment
    deciding: Assessment


def _about_its_score(run: RunCurves) -> RunCurves | None:
    score = run.score
    return None if score is None or score is run.metric or not score.has_enough else run.about(score)


def _earlier(now: Assessment, *, back: int, share: float) -> RunCurves:
    """At this share of its log, and at least this many points back."""
    steps = now.metric.loss.step
    points = min(int(share * len(steps)), len(steps) - back)
    return now.run.until(steps[max(points, 1) - 1])


def _is_stuck(run: RunCurves, now: Assessment) -> bool:
    is_late = has_had_time_to_start(run) and not now.prediction.limit_known
    return is_late and has_never_learned(run) and has_never_learned(now.run)


def _could_stop(opening: Decision) -> bool:
    now = opening.of_metric
    if now is None or opening.verdict is not Verdict.PLATEAU:
        return opening.verdict.stop
    is_due = (opening.deciding or now).stop_due(stopped=True) is not None
    return is_due or failed_recovery(opening.run, opening.regime) is not None or _is_stuck(opening.run, now)


@dataclass(frozen=True)
class StopPolicy:
    """It reads no file and no clock, and a decision depends on the run's curves alone."""

    tolerance: Tolerance = field(default_factory=Tolerance)
    target: float | None = None
    """A value of the metric that is good enough."""
    forecaster: Forecaster = field(default_factory=Forecaster)

    def decide(self, run: RunCurves) -> Decision:
        return self.decide_all([run])[0]

    def decide_all(self, runs: Sequence[RunCurves]) -> list[Decision]:
        """The same as one by one, and about twice as quick."""
        decisions = map(self._on_whole_lines, self._decide_all(runs))
        return [it if self.target is None else replace(it, target=self.target) for it in decisions]

    def could_stop(self, runs: Sequence[RunCurves]) -> list[bool]:
        """False only for a run that `decide` would not stop. It leaves out history, which can only add risk."""
        if self.target is not None:
            return [True] * len(runs)
        openings = self._open_all([replace(run, history=(), score_history=()) for run in runs])
        return [_could_stop(opening) for opening in openings]

    def _on_whole_lines(self, decision: Decision) -> Decision:
        """A number that is only half written must not be what stops a job."""
        run = decision.run
        if not (decision.verdict.stop and any(metric.unfinished_points for metric in run.every_metric)):
            return decision
        [settled] = self._decide_all([run.with_each_metric(Metric.without_unfinished_points)])
        return decision if settled.verdict is decision.verdict else settled

    def _decide_all(self, runs: Sequence[RunCurves]) -> list[Decision]:
        """Each step is taken for all the runs, so that the forecasts which it needs are made together."""
        openings = self._open_all(runs)
        assessments = [now for opening in openings for now in (opening.of_metric, opening.of_score) if now]
        work_out([now.prediction.estimates for now in assessments])
        outcomes = [self._at_this_cut(opening) for opening in openings]
        held = iter(self._have_held([it.deciding for it in outcomes if isinstance(it, _StopIfItHasHeld)]))
        decisions = []
        for outcome in outcomes:
            if isinstance(outcome, Decision):
                decisions.append(outcome)
            else:
                decisions.append(outcome.stop if next(held) else self._going_on(outcome.undecided, outcome.now))
        return decisions

    def _open_all(self, runs: Sequence[RunCurves]) -> list[Decision]:
        """The plainest evidence comes first. A run with none gets its forecasts, and a plateau for the time being."""
        plain = [self._without_a_forecast(run) for run in runs]
        unclear = [run for run, decision in zip(runs, plain, strict=True) if decision is None]
        regimes = [regime_of(run) for run in unclear]
        withins = list(map(in_regime, unclear, regimes))
        scores = [_about_its_score(within) for within in withins]
        predictions = self.forecaster.predict_all([*withins, *filter(None, scores)])
        of_scores = iter(predictions[len(withins) :])
        undecided = (
            Decision(
                run,
                Verdict.PLATEAU,
                of_metric=self._assessment(within, prediction),
                of_score=None if score is None else self._assessment_of_another(score, next(of_scores)),
                regime=regime,
                by_score=self._is_judged_by_score(within),
            )
            for run, regime, within, score, prediction in zip(
                unclear, regimes, withins, scores, predictions, strict=False
            )
        )
        return [decision or next(undecided) for decision in plain]

    def _without_a_forecast(self, run: RunCurves) -> Decision | None:
        if failure := hopeless_failure(run):
            return Decision(run, Verdict.DIVERGED, failure=failure)
        if (since := missing_since(run.metric)) is not None:
            return Decision(run, Verdict.PLATEAU, missing_since=since)
        if not run.metric.has_enough:
            return Decision(run, Verdict.TOO_EARLY, of_metric=self._rough_assessment(run))
        return None

    def _at_this_cut(self, undecided: Decision) -> "Decision | _StopIfItHasHeld":
        run, regime, now = undecided.run, undecided.regime, undecided.of_metric
        if now is None or undecided.verdict is not Verdict.PLATEAU:
            return undecided
        if failure := failed_recovery(run, regime):
            return self._unless_vetoed(replace(undecided, failure=failure), Verdict.DIVERGED, vetoes.AGAINST_FAILURE)
        if now.target_reached:
            return self._unless_vetoed(undecided, Verdict.TARGET_REACHED, vetoes.AGAINST_TARGET)
        if now.warming_up and not regime.changes:
            return replace(undecided, verdict=Verdict.TOO_EARLY)
        if _is_stuck(run, now):
            return self._unless_vetoed(undecided, Verdict.STUCK, vetoes.AGAINST_STUCK)
        return self._by_the_forecast(undecided, now)

    def _is_judged_by_score(self, run: RunCurves) -> bool:
        """A target, or a tolerance in the metric's own unit, shows that it is the metric that matters."""
        return run.deciding_metric is not run.metric and self.target is None and self.tolerance.amount is None

    def _assessment(self, run: RunCurves, prediction: Prediction) -> Assessment:
        target = None if self.target is None else run.metric.direction.turn(self.target)
        return Assessment(run, prediction, given_tolerance=self.tolerance, target=target)

    def _assessment_of_another(self, about: RunCurves, prediction: Prediction) -> Assessment:
        """The target and an amount of tolerance are in the metric's unit, and mean nothing for another series."""
        tolerance = self.tolerance if self.tolerance.amount is None else Tolerance()
        return Assessment(about, prediction, given_tolerance=tolerance, target=None)

    def _rough_assessment(self, run: RunCurves) -> Assessment | None:
        """A few real values that are carried over many rows still give a forecast, though never a stop."""
        as_logged = replace(run.metric, as_logged=True)
        if len(run.metric.measured) < _FEWEST_FOR_A_ROUGH_FORECAST or not as_logged.has_enough:
            return None
        rough = replace(run, metric=as_logged)
        return self._assessment(rough, self.forecaster.predict(rough))

    def _case(self, decision: Decision, now: Assessment, verdict: Verdict) -> Case:
        def assess(measure: Metric) -> Assessment:
            for known in (now, decision.of_score):
                if known is not None and known.metric is measure:
                    return known
            about = now.run.about(measure)
            return self._assessment_of_another(about, self.forecaster.predict(about))

        deciding = decision.deciding or now
        return Case(verdict, decision.run, decision.regime, deciding=deciding, of_metric=now, assess=assess)

    def _unless_vetoed(self, undecided: Decision, stop: Verdict, tests: tuple[Test, ...]) -> Decision:
        now = undecided.of_metric
        veto = None if now is None else first_veto(self._case(undecided, now, stop), tests)
        if veto is None:
            return replace(undecided, verdict=stop)
        return replace(undecided, veto=veto, vetoed=stop)

    def _by_the_forecast(self, undecided: Decision, now: Assessment) -> "Decision | _StopIfItHasHeld":
        deciding = undecided.deciding or now
        if stop := deciding.stop_due(stopped=True):
            if deciding is not now and (stop is Verdict.CONVERGED or now.metric.role == "validation"):
                # The loss tells why a score has stopped improving.
                stop = now.why_nothing_to_gain
            decision = self._unless_vetoed(undecided, stop, vetoes.AGAINST_FORECAST)
            if decision.veto is None:
                return _StopIfItHasHeld(decision, undecided=undecided, now=now, deciding=deciding)
            if deciding.stop_due() and not now.improving:
                return decision
        return self._going_on(undecided, now)

    def _going_on(self, undecided: Decision, now: Assessment) -> Decision:
        deciding = undecided.deciding or now
        verdict = Verdict.IMPROVING if now.improving or deciding.improving else Verdict.PLATEAU
        veto = first_veto(self._case(undecided, now, verdict), vetoes.STANDING)
        return replace(undecided, verdict=verdict, veto=veto)

    def _have_held(self, assessments: Sequence[Assessment]) -> list[bool]:
        """Whether a stop was due at a cut, was all but due at the one before, and has not been withdrawn since.

        Recomputing earlier cuts, where a monitor might remember them, makes the verdict depend on the log alone.
        """
        held = [False] * len(assessments)
        was_due = {place: now.stop_due() is not None for place, now in enumerate(assessments)}
        for back, share in enumerate(EARLIER_CUTS, start=1):
            cuts = {place: _earlier(assessments[place], back=back, share=share) for place in was_due}
            cuts = {place: cut for place, cut in cuts.items() if cut.metric.has_enough}
            due_later, was_due = was_due, {}
            for (place, cut), prediction in zip(
                cuts.items(), self.forecaster.predict_all([*cuts.values()]), strict=True
            ):
                then = assessments[place].of(cut, prediction)
                if not then.stop_due(stopped=True):
                    continue
                if due_later[place]:
                    held[place] = True
                else:
                    was_due[place] = then.stop_due() is not None
            if not was_due:
                break
        return held

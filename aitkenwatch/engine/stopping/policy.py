"""The one stop policy. The UI, the report, the daemon, the backtest and `forecast` all ask it, and so agree."""

from dataclasses import dataclass, field, replace

from aitkenwatch.engine.curves.regimes import in_regime, regime_of
from aitkenwatch.engine.curves.run_curves import Metric, RunCurves
from aitkenwatch.engine.model.forecaster import Forecaster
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
_FEWEST_FOR_A_ROUGH_FORECAST = 2


@dataclass(frozen=True)
class StopPolicy:
    """It reads no file and no clock, and a decision depends on the run's curves alone."""

    tolerance: Tolerance = field(default_factory=Tolerance)
    target: float | None = None
    """A value of the metric that is good enough."""
    forecaster: Forecaster = field(default_factory=Forecaster)

    def decide(self, run: RunCurves) -> Decision:
        decision = self._decide(run)
        if decision.verdict.stop and any(metric.unfinished_points for metric in run.every_metric):
            # A number that is only half written must not be what stops a job.
            settled = self._decide(run.with_each_metric(Metric.without_unfinished_points))
            if settled.verdict is not decision.verdict:
                decision = settled
        return decision if self.target is None else replace(decision, target=self.target)

    def _decide(self, run: RunCurves) -> Decision:
        """The plainest evidence comes first."""
        if failure := hopeless_failure(run):
            return Decision(run, Verdict.DIVERGED, failure=failure)
        if (since := missing_since(run.metric)) is not None:
            return Decision(run, Verdict.PLATEAU, missing_since=since)
        if not run.metric.has_enough:
            return Decision(run, Verdict.TOO_EARLY, of_metric=self._rough_assessment(run))

        regime = regime_of(run)
        within = in_regime(run, regime)
        now = self._assess(within)
        undecided = Decision(
            run,
            Verdict.PLATEAU,
            of_metric=now,
            of_score=self._assess_score(within),
            regime=regime,
            by_score=self._is_judged_by_score(within),
        )
        if failure := failed_recovery(run, regime):
            return self._unless_vetoed(replace(undecided, failure=failure), Verdict.DIVERGED, vetoes.AGAINST_FAILURE)
        if now.target_reached:
            return self._unless_vetoed(undecided, Verdict.TARGET_REACHED, vetoes.AGAINST_TARGET)
        if now.warming_up and not regime.changes:
            return replace(undecided, verdict=Verdict.TOO_EARLY)
        is_late = has_had_time_to_start(run) and not now.prediction.limit_known
        if is_late and has_never_learned(run) and has_never_learned(within):
            return self._unless_vetoed(undecided, Verdict.STUCK, vetoes.AGAINST_STUCK)
        return self._by_the_forecast(undecided, now)

    def _is_judged_by_score(self, run: RunCurves) -> bool:
        """A target, or a tolerance in the metric's own unit, shows that it is the metric that matters."""
        return run.deciding_metric is not run.metric and self.target is None and self.tolerance.amount is None

    def _assess(self, run: RunCurves) -> Assessment:
        return Assessment(
            run=run,
            prediction=self.forecaster.predict(run),
            given_tolerance=self.tolerance,
            target=None if self.target is None else run.metric.direction.turn(self.target),
        )

    def _assess_other(self, run: RunCurves, other: Metric) -> Assessment:
        """The target and an amount of tolerance are in the metric's unit, and mean nothing for another series."""
        about = run.about(other)
        tolerance = self.tolerance if self.tolerance.amount is None else Tolerance()
        return Assessment(about, self.forecaster.predict(about), given_tolerance=tolerance, target=None)

    def _assess_score(self, run: RunCurves) -> Assessment | None:
        score = run.score
        if score is None or score is run.metric or not score.has_enough:
            return None
        return self._assess_other(run, score)

    def _rough_assessment(self, run: RunCurves) -> Assessment | None:
        """A few real values that are carried over many rows still give a forecast, though never a stop."""
        as_logged = replace(run.metric, as_logged=True)
        if len(run.metric.measured) < _FEWEST_FOR_A_ROUGH_FORECAST or not as_logged.has_enough:
            return None
        return self._assess(replace(run, metric=as_logged))

    def _case(self, decision: Decision, now: Assessment, verdict: Verdict) -> Case:
        def assess(measure: Metric) -> Assessment:
            for known in (now, decision.of_score):
                if known is not None and known.metric is measure:
                    return known
            return self._assess_other(now.run, measure)

        deciding = decision.deciding or now
        return Case(verdict, decision.run, decision.regime, deciding=deciding, of_metric=now, assess=assess)

    def _unless_vetoed(self, undecided: Decision, stop: Verdict, tests: tuple[Test, ...]) -> Decision:
        now = undecided.of_metric
        veto = None if now is None else first_veto(self._case(undecided, now, stop), tests)
        if veto is None:
            return replace(undecided, verdict=stop)
        return replace(undecided, veto=veto, vetoed=stop)

    def _by_the_forecast(self, undecided: Decision, now: Assessment) -> Decision:
        deciding = undecided.deciding or now
        if stop := deciding.stop_due(stopped=True):
            if deciding is not now and (stop is Verdict.CONVERGED or now.metric.role == "validation"):
                # The loss tells why a score has stopped improving.
                stop = now.why_nothing_to_gain
            decision = self._unless_vetoed(undecided, stop, vetoes.AGAINST_FORECAST)
            if decision.veto is None and self._has_held(deciding):
                return decision
            if decision.veto is not None and deciding.stop_due() and not now.improving:
                return decision
        verdict = Verdict.IMPROVING if now.improving or deciding.improving else Verdict.PLATEAU
        return replace(
            undecided, verdict=verdict, veto=first_veto(self._case(undecided, now, verdict), vetoes.STANDING)
        )

    def _has_held(self, now: Assessment) -> bool:
        """Whether a stop was due at a cut, was all but due at the one before, and has not been withdrawn since.

        Recomputing earlier cuts, where a monitor might remember them, makes the verdict depend on the log alone.
        """
        steps = now.metric.loss.step
        was_due = now.stop_due() is not None
        for back, share in enumerate(EARLIER_CUTS, start=1):
            points = min(int(share * len(steps)), len(steps) - back)
            earlier = now.run.until(steps[max(points, 1) - 1])
            if not earlier.metric.has_enough:
                return False
            then = now.of(earlier, self.forecaster.predict(earlier))
            if not then.stop_due(stopped=True):
                return False
            if was_due:
                return True
            was_due = then.stop_due() is not None
        return False

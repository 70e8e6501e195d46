"""The one stop policy. The UI, the report, the daemon, the backtest and `forecast` all ask it, and so agree."""

from dataclasses import dataclass, field, replace

from aitkenwatch.engine.curves.curve import MIN_POINTS
from aitkenwatch.engine.curves.regimes import Regime, in_regime, regime_of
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

CUTS = (1.0, 0.985, 0.97, 0.94, 0.91, 0.87, 0.83)
"""Tuned: the shares of the log at which a stop is looked for, from now backwards."""
AGREEING_CUTS = 3
"""Tuned: a stop must have been due at this many cuts in a row."""


def _unless_vetoed(decision: Decision, now: Assessment, tests: tuple[Test, ...]) -> Decision:
    veto = first_veto(Case(decision.verdict, decision.run, decision.regime, now), tests)
    if veto is None:
        return decision
    return replace(decision, verdict=Verdict.PLATEAU, veto=veto, vetoed=decision.verdict)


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
                return settled
        return decision

    def _decide(self, run: RunCurves) -> Decision:
        """The plainest evidence comes first."""
        if failure := hopeless_failure(run):
            return Decision(run, Verdict.DIVERGED, failure=failure)
        if (since := missing_since(run.metric)) is not None:
            return Decision(run, Verdict.PLATEAU, missing_since=since)
        if not run.metric.has_enough:
            return Decision(run, Verdict.TOO_EARLY)

        regime = regime_of(run)
        now = self._assess(in_regime(run, regime))
        if failure := failed_recovery(run, regime):
            return _unless_vetoed(Decision(run, Verdict.DIVERGED, now, regime, failure), now, vetoes.AGAINST_FAILURE)
        if now.target_reached:
            return _unless_vetoed(Decision(run, Verdict.TARGET_REACHED, now, regime), now, vetoes.AGAINST_TARGET)
        if now.warming_up and not regime.changes:
            return Decision(run, Verdict.TOO_EARLY, now, regime)
        is_late = has_had_time_to_start(run) and not now.prediction.limit_known
        if is_late and has_never_learned(run) and has_never_learned(now.run):
            return _unless_vetoed(Decision(run, Verdict.STUCK, now, regime), now, vetoes.AGAINST_STUCK)
        return self._by_the_forecast(run, regime, now)

    def _assess(self, run: RunCurves) -> Assessment:
        return Assessment(
            run=run,
            prediction=self.forecaster.predict(run),
            given_tolerance=self.tolerance,
            target=None if self.target is None else run.metric.direction.turn(self.target),
        )

    def _by_the_forecast(self, run: RunCurves, regime: Regime, now: Assessment) -> Decision:
        if stop := now.stop_due(stopped=True):
            decision = _unless_vetoed(Decision(run, stop, now, regime), now, vetoes.AGAINST_FORECAST)
            if now.stop_due() if decision.veto else self._has_held(now):
                return decision
        verdict = Verdict.IMPROVING if now.improving else Verdict.PLATEAU
        return Decision(run, verdict, now, regime, veto=first_veto(Case(verdict, run, regime, now), vetoes.STANDING))

    def _has_held(self, now: Assessment) -> bool:
        """Whether a stop was due at several cuts in a row, and has not been clearly withdrawn since.

        Recomputing earlier cuts, where a monitor might remember them, makes the verdict depend on the log alone.
        """
        steps = now.metric.loss.step
        agreeing = 0
        for back, share in enumerate(CUTS):
            points = min(int(share * len(steps)), len(steps) - back)
            cuts_left = len(CUTS) - back
            if points < MIN_POINTS or agreeing + cuts_left < AGREEING_CUTS:
                return False
            earlier = now.run.until(steps[points - 1]) if back else now.run
            if not earlier.metric.has_enough:
                return False
            then = self._assess(earlier) if back else now
            if then.stop_due():
                agreeing += 1
            elif then.stop_due(stopped=True):
                agreeing = 0
            else:
                return False
            if agreeing == AGREEING_CUTS:
                return True
        return False

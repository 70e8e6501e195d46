"""The one stop policy. The UI, the report, the daemon, the backtest and `forecast` all ask it, and so agree."""

import math
from dataclasses import dataclass, field, replace

from aitkenwatch.engine.curves.curve import MIN_POINTS
from aitkenwatch.engine.curves.run_curves import Metric, RunCurves
from aitkenwatch.engine.curves.smoothing import smooth
from aitkenwatch.engine.model.forecaster import Forecaster
from aitkenwatch.engine.stopping.decision import Decision, Ground
from aitkenwatch.engine.stopping.failures import nan_since
from aitkenwatch.engine.stopping.rules import FAR_ABOVE, Assessment
from aitkenwatch.engine.stopping.tolerance import Tolerance
from aitkenwatch.engine.stopping.verdict import Trend, Verdict
from aitkenwatch.engine.stopping.vetoes import veto_of

CUTS = (1.0, 0.985, 0.97, 0.94, 0.91, 0.87, 0.83)
"""Tuned: the shares of the log at which a stop is looked for, from now backwards."""
AGREEING_CUTS = 3
"""Tuned: a stop must have been due at this many cuts in a row."""


@dataclass(frozen=True)
class StopPolicy:
    """It reads no file and no clock, and a decision depends on the run's curves alone."""

    tolerance: Tolerance = field(default_factory=Tolerance)
    target: float | None = None
    """A value of the metric that is good enough."""
    forecaster: Forecaster = field(default_factory=Forecaster)

    def decide(self, run: RunCurves) -> Decision:
        decision = self._decide(run)
        if decision.verdict.stop and (run.unfinished_metric_points or run.unfinished_train_points):
            # A number that is only half written must not be what stops a job.
            settled = self._decide(run.without_unfinished_line())
            if settled.verdict is not decision.verdict:
                return settled
        return decision

    def _decide(self, run: RunCurves) -> Decision:
        since = None if run.training_loss is None else nan_since(run.training_loss)
        if since is not None:
            return Decision(run, Verdict.DIVERGED, Ground.LASTING_NAN, nan_since=since)
        if len(run.metric.loss) < MIN_POINTS:
            return Decision(run, Verdict.TOO_EARLY, Ground.FEW_POINTS)

        now = self._assess(run)
        verdict, ground = self._verdict_of_curve(now), Ground.FORECAST
        validation_worsens = run.metric.role == "validation" and now.trend is Trend.WORSENING
        if validation_worsens and verdict is not Verdict.TOO_EARLY and self._training_diverged(run):
            verdict, ground = Verdict.DIVERGED, Ground.TRAINING_DIVERGED
        if verdict.stop and (veto := veto_of(run)):
            return Decision(run, Verdict.PLATEAU, ground, now, veto=veto, vetoed=verdict)
        return Decision(run, verdict, ground, now, veto=veto_of(run, standing_only=True))

    def _assess(self, run: RunCurves, points: int | None = None) -> Assessment:
        return Assessment(
            run=run,
            prediction=self.forecaster.predict(run, points),
            given_tolerance=self.tolerance,
            target=None if self.target is None else run.metric.direction.turn(self.target),
        )

    def _verdict_of_curve(self, now: Assessment) -> Verdict:
        if now.target_reached:
            return Verdict.TARGET_REACHED
        if now.warming_up:
            return Verdict.TOO_EARLY
        if stop := self._held_stop(now):
            return stop
        return Verdict.IMPROVING if now.improving else Verdict.PLATEAU

    def _held_stop(self, now: Assessment) -> Verdict | None:
        """A stop that was due at several cuts in a row, and has not been clearly withdrawn since.

        Recomputing earlier cuts, where a monitor might remember them, makes the verdict depend on the log alone.
        """
        verdict = now.stop_due(stopped=True)
        if verdict is None:
            return None
        points = len(now.run.metric.loss)
        agreeing = 0
        for back, share in enumerate(CUTS):
            earlier = min(int(share * points), points - back)
            cuts_left = len(CUTS) - back
            if earlier < MIN_POINTS or agreeing + cuts_left < AGREEING_CUTS:
                return None
            then = self._assess(now.run, earlier) if back else now
            if then.stop_due():
                agreeing += 1
            elif then.stop_due(stopped=True):
                agreeing = 0
            else:
                return None
            if agreeing == AGREEING_CUTS:
                return verdict
        return None

    def _training_diverged(self, run: RunCurves) -> bool:
        """Whether the training curve beside a validation curve has blown up for good."""
        if run.train is None:
            return False
        train = Metric(run.train)
        if len(train.loss) < MIN_POINTS:
            return False
        smoothed = smooth(train.loss)
        if smoothed.level - smoothed.grid.min() < math.log1p(FAR_ABOVE):
            return False
        alone = RunCurves(train, total_steps=run.total_steps, schedule=run.schedule)
        without_target = replace(self, target=None)
        return without_target._held_stop(without_target._assess(alone)) is Verdict.DIVERGED

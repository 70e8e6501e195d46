"""What a forecast says at one cut. A wrong stop costs far more than a late one, so doubt counts against it."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from aitkenwatch.aitken.stopping import MIN_WINDOW_STAGE, is_settled
from aitkenwatch.engine.curves.curve import MIN_POINTS
from aitkenwatch.engine.curves.run_curves import Metric, RunCurves
from aitkenwatch.engine.curves.smoothing import POSITIONS, median
from aitkenwatch.engine.curves.trend import fall_of, last_share
from aitkenwatch.engine.model.network import LOW
from aitkenwatch.engine.model.prediction import Prediction
from aitkenwatch.engine.stopping import limits
from aitkenwatch.engine.stopping.failures import FAR_ABOVE
from aitkenwatch.engine.stopping.progress import has_learned
from aitkenwatch.engine.stopping.tolerance import Tolerance
from aitkenwatch.engine.stopping.verdict import Trend, Verdict

_LEAST_GAIN_OF_A_SCORE = 0.02
"""Tuned: a score gains before it is first measured, so it counts as having gained at least this share."""
_WORSE_SHARE = 0.03
"""Tuned: a level this share over the best is worth pointing out."""
_SIGMAS = 3
_BLOCKS_IN_A_LEVEL = 20
"""Tuned: a level is clear of another by three deviations, which shrink once a curve has more blocks than this."""
_FEWEST_POINTS_TO_BE_STUCK = 20
_AT_REST = 0.1
"""Tuned: a smooth log whose later half has gained under this share of the tolerance has all but stopped moving."""
_MOST_DISTINCT_VALUES = 1000
_DECAY_BEGUN, _DECAY_MOSTLY_DONE = 0.85, 0.35
"""Tuned: shares of the peak rate. A loss that did not answer the fall between them will not answer the rest."""


@dataclass(frozen=True)
class Assessment:
    """A prediction held against the tolerance and the target. Values are losses: lower is better."""

    run: RunCurves
    """As it was forecast, which may be only its latest regime."""
    prediction: Prediction
    given_tolerance: Tolerance
    target: float | None

    def of(self, run: RunCurves, prediction: Prediction) -> "Assessment":
        """The same question at another cut."""
        target = self.target
        if target is not None:
            target = run.metric.direction.turn(self.metric.direction.turn(target))
        return Assessment(run, prediction, given_tolerance=self.given_tolerance, target=target)

    @property
    def metric(self) -> Metric:
        return self.run.metric

    @cached_property
    def tolerance(self) -> float:
        """As an amount. During a spike, a share of the current value could exceed all there is to gain."""
        prediction, turn = self.prediction, self.metric.direction.turn
        size = min(abs(turn(prediction.current)), abs(turn(self.best_so_far)))
        is_bounded = self.metric.direction.ceiling > 0
        gained = prediction.start - self.best_so_far
        if self.metric.role == "score":
            gained = max(gained, _LEAST_GAIN_OF_A_SCORE * size)
        return self.given_tolerance.absolute(size, gained=gained, room=self.best_so_far if is_bounded else math.inf)

    @property
    def best_so_far(self) -> float:
        return min(self.prediction.best, self.prediction.current)

    def chance_of_gaining(self, tolerances: float) -> float:
        prediction = self.prediction
        # A smooth log is at its best now, and not at the mean of its last part.
        head_start = 0.0 if prediction.clean is None else prediction.best - self.best_so_far
        return prediction.risk(tolerances * self.tolerance + head_start)

    @cached_property
    def risk(self) -> float:
        """The chance that stopping now gives up more than the tolerance."""
        return self.chance_of_gaining(1)

    @cached_property
    def _risk_of_twice(self) -> float:
        return self.chance_of_gaining(2)

    @property
    def warming_up(self) -> bool:
        schedule = self.prediction.features.schedule
        return schedule is not None and schedule.shape == "warm-up"

    @cached_property
    def above_best(self) -> bool:
        """Whether the level stands clearly over the best, and not by noise or one spike."""
        smoothed, best = self.prediction.smoothed, self.prediction.best
        blocks = len(smoothed.calm)
        lately = min(smoothed.level, median(smoothed.calm[-max(3, blocks // 10) :]))
        noise = smoothed.noise * math.sqrt(min(1.0, _BLOCKS_IN_A_LEVEL / blocks))
        beyond_noise = lately - float(smoothed.height(best)) > _SIGMAS * noise
        return beyond_noise and float(smoothed.loss(lately)) - best > max(self.tolerance, 1e-300)

    def _is_worse_by(self, share: float) -> bool:
        best = self.prediction.best
        return self.above_best and self.prediction.current - best > share * abs(self.metric.direction.turn(best))

    @cached_property
    def trend(self) -> Trend:
        if self._is_worse_by(_WORSE_SHARE):
            return Trend.WORSENING
        too_soon_to_tell = len(self.metric.loss) < _FEWEST_POINTS_TO_BE_STUCK
        if too_soon_to_tell or self.prediction.limit_known or has_learned(self.metric):
            return Trend.ORDINARY
        seems_to_gain = fall_of(self.metric.loss).amount > _WORSE_SHARE * abs(self.metric.measured.loss[-1])
        return Trend.ORDINARY if seems_to_gain else Trend.STUCK

    @property
    def improving(self) -> bool:
        gain = self.best_so_far - self.prediction.likely_best
        return gain > self.tolerance and self.trend is Trend.ORDINARY

    @cached_property
    def flat_through_decay(self) -> bool:
        features, smoothed = self.prediction.features, self.prediction.smoothed
        if features.rate is None or features.schedule is None or not features.schedule.decaying:
            return False
        if features.schedule.rate > _DECAY_MOSTLY_DONE:
            return False
        begun = POSITIONS[np.flatnonzero(features.rate >= _DECAY_BEGUN * features.rate.max())[-1]]
        during = self.metric.loss.since(smoothed.origin + begun * smoothed.span)
        return len(during) >= MIN_POINTS and fall_of(during).at_most < self.tolerance

    @property
    def _rounded_flat(self) -> bool:
        """Whether a loss repeats itself only because it has too few digits to show a gain of the tolerance."""
        loss = self.prediction.smoothed.curve.loss
        if self.metric.role == "score" or loss[-1] != loss[-2] or not loss[-1]:
            return False
        gaps = np.diff(np.unique(loss[len(loss) // 2 :][-_MOST_DISTINCT_VALUES:]))
        return bool(len(gaps) and gaps.min() > 2 * self.tolerance)

    @cached_property
    def _is_long_past_its_peak(self) -> bool:
        loss = self.metric.loss
        later_half = last_share(loss, 1 / 2, fewest=MIN_POINTS)
        if self.metric.role == "train" or self.prediction.features.best_step > loss.step_at(2 / 3):
            return False
        fall = fall_of(later_half)
        return fall.amount < 0 and fall.at_most < self.tolerance

    def _is_risk_small(self, stopped: bool) -> bool:
        plan = self.prediction.plan
        most = limits.limits_for(
            is_a_score=self.metric.role == "score",
            share_done=None if plan is None else self.prediction.smoothed.now / plan,
            auto=self.given_tolerance.auto,
        )
        if self._is_long_past_its_peak:
            most = most.times(limits.LONG_PAST_ITS_PEAK)
        slack = limits.ONCE_STOPPED if stopped else 1.0
        return self.risk < slack * most.once and self._risk_of_twice < slack * most.twice

    def _nothing_to_gain(self, stopped: bool) -> bool:
        prediction, clean = self.prediction, self.prediction.clean
        planned = prediction.features.planned
        if clean is not None:
            if prediction.limit_known and len(prediction.smoothed.curve) > MIN_WINDOW_STAGE:
                # Where there is a plan, the gain until then takes the place of the gain until the limit.
                gain = float(clean.errors[-1] - prediction.ending[LOW]) if planned else clean.remaining
                return is_settled(gain, limit_range=clean.diagnosis.limit_drift * gain, tolerance=self.tolerance)
            # A smooth log that the diagnostics reject is in a transient, unless it has all but stopped moving.
            late_gain = clean.errors[len(clean.errors) // 2] - clean.errors[-1]
            if not planned and late_gain > _AT_REST * self.tolerance:
                return False
            if prediction.trust == 1:
                return bool(self.best_so_far - prediction.ending[LOW] < self.tolerance)
        if self._rounded_flat:
            return False
        return self._is_risk_small(stopped) or self.flat_through_decay

    @property
    def target_reached(self) -> bool:
        """One lucky batch is not enough."""
        prediction = self.prediction
        if self.target is None or prediction.current > self.target:
            return False
        return prediction.clean is not None or median(prediction.smoothed.curve.loss[-3:]) <= self.target

    @property
    def _target_unreachable(self) -> bool:
        prediction = self.prediction
        # With no plan the horizon is only a convention, so a run that is still gaining may yet get there.
        if self.target is None or not (prediction.features.planned or prediction.limit_known):
            return False
        if min(prediction.ending[LOW], prediction.best) <= self.target:
            return False
        if prediction.trust == 1:
            return True
        return (
            not self._is_on_pace_for(self.target)
            and prediction.risk(prediction.best - self.target) < limits.OF_MEETING_THE_TARGET
        )

    def _is_on_pace_for(self, level: float) -> bool:
        """Whether it would get there if it did not slow down. Most curves do, but a reward need not."""
        recent = last_share(self.metric.loss, 1 / 2)
        pace = fall_of(recent).amount / (recent.step[-1] - recent.step[0])
        return bool(self.prediction.current - pace * (self.prediction.horizon - recent.step[-1]) <= level)

    @cached_property
    def _overfitting(self) -> bool:
        train = self.run.training_loss
        if self.metric.role == "train" or train is None or not train.has_enough or not self.above_best:
            return False
        return fall_of(last_share(train.loss, 1 / 2)).amount > 0

    @property
    def why_nothing_to_gain(self) -> Verdict:
        if self._overfitting:
            return Verdict.OVERFITTING
        blown_up = self.metric.role == "validation" and self._is_worse_by(FAR_ABOVE)
        return Verdict.DIVERGED if blown_up else Verdict.CONVERGED

    def stop_due(self, stopped: bool = False) -> Verdict | None:
        """The stop that this cut alone calls for. `stopped` asks whether one that was already due still stands."""
        if self.warming_up:
            return None
        if self._nothing_to_gain(stopped):
            return self.why_nothing_to_gain
        return Verdict.TARGET_UNREACHABLE if self._target_unreachable else None

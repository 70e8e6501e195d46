"""What the metric's curve says at one cut. A wrong stop costs far more than a late one, so doubt counts against it."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from aitkenwatch.aitken.stopping import MIN_WINDOW_STAGE, is_settled
from aitkenwatch.engine.curves.run_curves import RunCurves
from aitkenwatch.engine.curves.smoothing import GRID, median
from aitkenwatch.engine.model.network import BEST_QUANTILES, LOW
from aitkenwatch.engine.model.prediction import Prediction
from aitkenwatch.engine.stopping.tolerance import Tolerance
from aitkenwatch.engine.stopping.verdict import Trend, Verdict

HOPEFUL_WITH_PLAN = 0.14
HOPEFUL_WITHOUT_PLAN = 0.11
HOPEFUL_BY_DEFAULT = 0.055
"""Tuned: the quantile of the best level to come that counts as the hopeful end. `auto` is the strictest."""
HOPEFUL_ONCE_STOPPED = 0.22
"""Tuned: a stop that was due stands until even this quantile regains the tolerance, so that it does not flicker."""
FAR_ABOVE = 0.25
"""Tuned: a training loss this share above its best, with no recovery forecast, has diverged."""

_FAR_SHARE_OF_GAIN = 0.1
"""Tuned: a loss near zero must also have given back this share of all that it gained."""
_HOPELESS_SHARE = 0.2
"""Tuned: no recovery is forecast if the most hopeful quantile keeps this share of a far excess."""
_WORSE_SHARE = 0.03
"""Tuned: a level this share over the best is worth pointing out."""
_SIGMAS = 3
_BLOCKS_IN_A_LEVEL = 20
"""Tuned: a level is clear of another by three deviations, which shrink once a curve has more blocks than this."""
_LEAST_LEARNING = 0.01
_PLAIN_LEARNING = 0.2
"""Tuned: a run has learned if it has fallen by the first share beyond its noise, or by the second whatever that is."""
_FROZEN = 0.001
"""Tuned: a smooth log that has gained less than this share is not learning, however steadily it creeps."""
_FEWEST_BLOCKS_TO_BE_STUCK = 20
_HIGH_RATE = 0.5
"""Tuned: a named decay has its effect still ahead while the rate is over this share of its peak."""
_AT_REST = 0.1
"""Tuned: a smooth log whose later half has gained under this share of the tolerance has all but stopped moving."""
_MOST_DISTINCT_VALUES = 1000


@dataclass(frozen=True)
class Assessment:
    """A prediction held against the tolerance and the target. Values are losses: lower is better."""

    run: RunCurves
    prediction: Prediction
    given_tolerance: Tolerance
    target: float | None

    @cached_property
    def tolerance(self) -> float:
        """As an amount. During a spike, a share of the current value could exceed all there is to gain."""
        prediction, turn = self.prediction, self.run.metric.direction.turn
        size = min(abs(turn(prediction.current)), abs(turn(self.best_so_far)))
        return self.given_tolerance.absolute(size, gained=prediction.start - self.best_so_far)

    @property
    def best_so_far(self) -> float:
        return min(self.prediction.best, self.prediction.current)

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

    @property
    def _has_learned(self) -> bool:
        prediction, smoothed = self.prediction, self.prediction.smoothed
        fall = smoothed.grid[: GRID // 8].mean() - smoothed.grid[-GRID // 4 :].mean()
        wobble = _SIGMAS * smoothed.noise / math.sqrt(max(len(smoothed.calm) / 8, 1))
        if fall > max(_LEAST_LEARNING, wobble):
            return True
        if prediction.start - prediction.current > _PLAIN_LEARNING * abs(prediction.start):
            return True
        return prediction.clean is not None and bool(prediction.limit_known or fall > _FROZEN)

    @cached_property
    def trend(self) -> Trend:
        prediction = self.prediction
        if self.above_best and prediction.current - prediction.best > _WORSE_SHARE * abs(prediction.best):
            return Trend.WORSENING
        if self._has_learned or len(prediction.smoothed.calm) < _FEWEST_BLOCKS_TO_BE_STUCK:
            return Trend.ORDINARY
        return Trend.STUCK

    @property
    def decay_pending(self) -> bool:
        features, named = self.prediction.features, self.run.schedule
        schedule = features.schedule
        if schedule is not None and schedule.decaying:
            return True
        if named == "constant":
            return False
        if features.decay_likely:
            return True
        return named is not None and (schedule is None or schedule.rate > _HIGH_RATE)

    @property
    def _decay_unseen(self) -> bool:
        """The network sees a smooth decay coming, but not one that has yet to begin."""
        sudden = self.run.schedule in ("wsd", "step") or self.prediction.features.decay_likely
        return sudden and self.decay_pending

    def hopeful_best(self, stopped: bool = False) -> float:
        """The best level that the run can be hoped to reach by the horizon."""
        prediction = self.prediction
        if prediction.trust == 1:
            return float(prediction.ending[LOW])
        if stopped:
            quantile = HOPEFUL_ONCE_STOPPED
        elif self.given_tolerance.auto:
            quantile = HOPEFUL_BY_DEFAULT
        else:
            quantile = HOPEFUL_WITH_PLAN if prediction.features.planned else HOPEFUL_WITHOUT_PLAN
        return min(float(np.interp(quantile, BEST_QUANTILES, prediction.best_ahead)), prediction.likely_best)

    @property
    def _rounded_flat(self) -> bool:
        """Whether the log repeats itself only because it has too few digits to show a gain of the tolerance."""
        loss = self.prediction.smoothed.curve.loss
        if loss[-1] != loss[-2] or not loss[-1]:
            return False
        gaps = np.diff(np.unique(loss[len(loss) // 2 :][-_MOST_DISTINCT_VALUES:]))
        return bool(len(gaps) and gaps.min() > 2 * self.tolerance)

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
        if self._rounded_flat or (self.given_tolerance.auto and self.trend is Trend.STUCK):
            return False
        best = prediction.best if clean is None else self.best_so_far
        return best - self.hopeful_best(stopped) < self.tolerance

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
        hoped = prediction.ending[LOW]
        if prediction.trust < 1:
            hoped = min(hoped, prediction.best_ahead[0])
        return bool(min(hoped, prediction.best) > self.target)

    @property
    def _far(self) -> float:
        best = self.prediction.best
        return max(FAR_ABOVE * abs(best), _FAR_SHARE_OF_GAIN * (self.prediction.start - best))

    @property
    def _far_above_best(self) -> bool:
        excess = self.prediction.current - self.prediction.best
        return self.run.metric.mode == "min" and excess > self._far and self.above_best

    @property
    def _diverged(self) -> bool:
        hopeless = self.prediction.best_ahead[0] - self.prediction.best > _HOPELESS_SHARE * self._far
        return hopeless and self.run.metric.role == "train" and self._far_above_best

    @property
    def _overfitting(self) -> bool:
        train = self.prediction.features.train
        if self.run.metric.role != "validation" or train is None or not self.above_best:
            return False
        last_fifth, third_quarter = train.grid[-3 * GRID // 16 :], train.grid[-GRID // 2 : -GRID // 4]
        return bool(last_fifth.mean() < third_quarter.mean())

    def stop_due(self, stopped: bool = False) -> Verdict | None:
        """The stop that this cut alone calls for. `stopped` asks whether one that was already due still stands."""
        if self.warming_up:
            return None
        if self._diverged:
            return Verdict.DIVERGED
        if self._nothing_to_gain(stopped):
            if self._overfitting:
                return Verdict.OVERFITTING
            waits_for_decay = self.decay_pending if self.given_tolerance.auto else self._decay_unseen
            if not waits_for_decay:
                return Verdict.DIVERGED if self._far_above_best else Verdict.CONVERGED
        if self._target_unreachable and not self._decay_unseen:
            return Verdict.TARGET_UNREACHABLE
        return None

    @property
    def improving(self) -> bool:
        gain = self.best_so_far - self.prediction.likely_best
        return gain > self.tolerance and self.trend is Trend.ORDINARY

"""Other runs that might have been, made from real ones. Every range and chance here is tuned by eye."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator
from scipy.special import expit, logit

from aitkenwatch.aitken.family import Floats
from aitkenwatch.engine.curves.curve import Curve
from aitkenwatch.engine.curves.run_curves import Metric, RunCurves
from calibration.draws import happens, log_uniform

_FEWEST_POINTS = 16
"""No curve is cut shorter than this."""
_FEWEST_TO_THIN = 40


@dataclass(frozen=True)
class Variation:
    """Applied to each run of a family, it leaves them a family."""

    power: float
    offset: float
    noise: float
    """Added noise, as a share of the later half's own variation."""
    below_zero: float
    """How many medians are taken off a loss."""
    thinning: float
    """From 0, for every point, to 1, for about twenty."""
    kept_share: float
    hides_rate: bool

    @staticmethod
    def drawn(rng: Generator, like: RunCurves) -> "Variation":
        rate = like.metric.curve.lr
        # Few people stop a run half way through its decay.
        is_annealed = rate is not None and rate[-1] < 0.5 * rate.max()
        return Variation(
            power=log_uniform(rng, 0.55, 1.8) if happens(rng, 0.7) else 1.0,
            offset=rng.uniform(-0.6, 1.5) if happens(rng, 0.4) else 0.0,
            noise=log_uniform(rng, 0.05, 1) if happens(rng, 0.3) else 0.0,
            below_zero=log_uniform(rng, 1, 10) if happens(rng, 0.03) else 0.0,
            thinning=rng.random() if happens(rng, 0.35) else 0.0,
            kept_share=rng.uniform(0.35, 1) if happens(rng, 0.1 if is_annealed else 0.35) else 1.0,
            hides_rate=happens(rng, 0.3),
        )

    def _shaken(self, luck: Generator, values: Floats, most: float) -> Floats:
        if not self.noise:
            return values
        size = self.noise * min(float(np.std(values[len(values) // 2 :])), most)
        return values + size * luck.standard_normal(len(values))

    def _bent_share(self, luck: Generator, shares: Floats) -> Floats:
        inside = (shares > 0) & (shares < 1)
        if not inside.any():
            return shares
        odds = logit(shares[inside])
        odds = odds[-1] + (odds - odds[-1]) * self.power**0.7 - (self.offset and self.offset - 0.3)
        bent = shares.copy()
        bent[inside] = expit(self._shaken(luck, odds, most=0.3))
        return bent

    def _bent(self, luck: Generator, metric: Metric, values: Floats) -> Floats:
        if metric.ceiling is not None:
            return metric.ceiling * self._bent_share(luck, values / metric.ceiling)
        if metric.mode == "max" or values.min() <= 0:
            return values
        heights = self.power * np.log(values / values.min() + self.offset)
        values = np.exp(np.minimum(self._shaken(luck, heights, most=0.5), 200))
        return values if metric.role == "score" else values - self.below_zero * np.median(values)

    def of(self, luck: Generator, run: RunCurves) -> RunCurves:
        end = run.metric.curve.step_at(self.kept_share)
        if self.kept_share == 1 or any(len(it.curve.until(end)) < _FEWEST_POINTS for it in run.every_metric):
            end = math.inf

        def varied(metric: Metric) -> Metric:
            curve = metric.curve.until(end)
            if self.thinning and len(curve) >= _FEWEST_TO_THIN:
                every = int(2 * (len(curve) / _FEWEST_TO_THIN) ** self.thinning)
                curve = curve[(len(curve) - 1) % every :: every]
            rate = None if self.hides_rate else curve.lr
            return replace(metric, curve=Curve(self._bent(luck, metric, curve.loss), curve.step, rate))

        return run.with_each_metric(varied)


def _heights(metric: Metric) -> Floats | None:
    """The logarithm of the loss, or of the share of its ceiling that a score lacks, where there is one."""
    loss = metric.direction.as_loss(metric.curve).loss / (metric.ceiling or 1)
    return np.log(loss) if loss.min() > 0 else None


def _shares(curve: Curve) -> Floats:
    return np.asarray((curve.step - curve.step[0]) / (curve.step[-1] - curve.step[0]))


def _late_variation(heights: Floats) -> float:
    return float(np.std(heights[len(heights) // 5 :])) + 1e-4


def blend(rng: Generator, run: RunCurves, other: RunCurves) -> RunCurves:
    """The run, with some of another's shape. There are few real runs, and far more pairs of them."""
    weight = rng.uniform(0.15, 0.5)
    partners = {(metric.role, metric.mode): metric for metric in other.every_metric}

    def blended(metric: Metric) -> Metric:
        partner = partners.get((metric.role, metric.mode))
        if partner is None or (ours := _heights(metric)) is None or (theirs := _heights(partner)) is None:
            return metric
        theirs = np.interp(_shares(metric.curve), _shares(partner.curve), theirs)
        if metric.mode == "min":
            theirs *= np.clip(_late_variation(ours) / _late_variation(theirs), 0.1, 10) ** 0.7
        loss = np.exp((1 - weight) * ours + weight * theirs) * (metric.ceiling or 1)
        return replace(metric, curve=metric.curve.with_values(metric.direction.turn(loss)))

    return run.with_each_metric(blended)

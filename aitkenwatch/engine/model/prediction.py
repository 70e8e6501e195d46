"""What the model expects of one curve: the one forecast curve, with its band, from which every figure is read."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from aitkenwatch.aitken.family import Floats
from aitkenwatch.engine.curves.smoothing import Smoothed
from aitkenwatch.engine.model.clean import InvariantEstimate
from aitkenwatch.engine.model.estimates import Estimates
from aitkenwatch.engine.model.features import KNOTS, Features
from aitkenwatch.engine.model.network import BAND_QUANTILES, MIDDLE

FAR_INDEX = 0.7
"""Tuned: past the last knot the curve goes on as a power law with this index."""
FURTHEST = 1e6
"""A level that takes more than this many lengths of the run counts as out of reach."""
CLEAN_DOUBT = 6.0
"""Tuned: forward errors on smooth logs, over backward errors, for each unit of log distance."""
_DOUBT_STOPS_GROWING = 20.0
"""Tuned: by this many lengths of the run a clean curve is all but at its limit."""
_FAR_SLOPE_DOUBT = 0.7
"""Tuned: past the last knot, this share of the band's growth comes from the slope and the rest from the scale."""
_RECENT_PAST = -6
_RECENT_PAST_DISTANCE = 0.22
"""Derived: a stretch of the outline that lies at four fifths of the run so far, and its log distance from now."""
_LIMIT_BELOW_ZERO = 0.1
"""Tuned: a limit may miss zero by this share of the loss remaining, and still be believed."""
_START_PART = 20
"""The level at which a run began is the mean of its first twentieth."""
_SEARCH = np.linspace(0, 1, 200) ** 2
"""Shares of a stretch at which a level is looked for, densest near its start."""
_SIDES = np.array([[-1.0], [0.0], [1.0]])


@dataclass(frozen=True)
class Prediction:
    """All values are losses: lower is better."""

    features: Features
    estimates: Estimates
    """The learned model's."""
    plan: float | None
    """The last step, if it lies ahead."""
    clean: InvariantEstimate | None
    """The paper's estimate, if the log is smooth enough to try it on."""
    trust: float
    """The weight of the paper's estimator against the network: 1 on a clean sequence."""
    exact: bool
    """Whether the log has no noise."""
    history_used: int

    @property
    def smoothed(self) -> Smoothed:
        return self.features.smoothed

    @property
    def limit_known(self) -> bool:
        if self.clean is None or self.trust < 1:
            return False
        # A limit well below zero, for a loss that cannot go there, only says that the present regime will end.
        return self.smoothed.signed or self.clean.limit > -_LIMIT_BELOW_ZERO * self.clean.remaining

    @cached_property
    def horizon(self) -> float:
        if self.plan is not None:
            return self.plan
        return math.inf if self.limit_known else self.features.horizon

    @cached_property
    def _until_horizon(self) -> Floats:
        if not self.trust:
            return self.estimates.outlook.losses
        return self.band(np.append(self.features.knot_steps[:-1], self.horizon))

    @cached_property
    def current(self) -> float:
        """The smoothed level now. Smoothing would only make an exact log lag."""
        if self.exact:
            return float(self.smoothed.curve.loss[-1])
        return float(self.smoothed.loss(self.smoothed.level))

    @cached_property
    def start(self) -> float:
        """The level at which the run began."""
        calm = self.smoothed.calm
        return float(self.smoothed.loss(calm[: max(1, len(calm) // _START_PART)].mean()))

    @cached_property
    def best(self) -> float:
        """The best level so far."""
        return self.features.best

    @property
    def ending(self) -> Floats:
        """Low, middle and high at the horizon."""
        return self._until_horizon[:, -1]

    @property
    def likely_best(self) -> float:
        """The lowest point that the middle curve has still to reach."""
        return float(self._until_horizon[MIDDLE, 1:].min())

    @cached_property
    def final_best(self) -> Floats:
        """Low, middle and high for the lowest loss that will have been logged by the horizon."""
        # The last value is one of those logged, so the best can be no worse than it.
        bounds = np.minimum(self.ending, self.features.best_logged)
        if self.trust == 1:
            return bounds
        return self.trust * bounds + (1 - self.trust) * np.minimum(self.estimates.outlook.final_best, bounds)

    def risk(self, gain: float) -> float:
        """The chance that the best level still to come beats the best so far by more than `gain`.

        A negative gain asks for the chance of coming back to within that much of the best. With no plan, the run may
        go on for any time.
        """
        learned = self.estimates.risk(gain)
        if not self.trust:
            return learned
        # The paper's estimate has a band and no distribution, so the chance runs evenly across that band.
        exact = float(np.interp(self.best - gain, self.ending, BAND_QUANTILES, left=0.0, right=1.0))
        return self.trust * exact + (1 - self.trust) * learned

    def _far_slope(self, length: float) -> float:
        """Near the plan the knots are too close together to give a slope, so the recent past lends one."""
        middle = self.estimates.outlook.changes[MIDDLE]
        recent_past = self.features.outline[_RECENT_PAST]
        since_recent_past = (middle[-1] - recent_past) / (length + _RECENT_PAST_DISTANCE)
        over_last_knots = (middle[-1] - middle[-3]) / ((KNOTS[-1] - KNOTS[-3]) * length)
        return float(min(since_recent_past, over_last_knots, key=abs))

    def _calibrated(self, steps: Floats) -> Floats:
        smoothed = self.smoothed
        length = math.log(self.features.reach)
        distance = np.log(np.maximum((steps - smoothed.origin) / smoothed.span, 1.0))
        changes = np.array([np.interp(distance, length * KNOTS, row) for row in self.estimates.outlook.changes])
        if distance.max(initial=0.0) > length:
            beyond = -np.expm1(-FAR_INDEX * np.maximum(distance - length, 0.0)) / FAR_INDEX
            slope = self._far_slope(length)
            doubt = _FAR_SLOPE_DOUBT * abs(slope) + (1 - _FAR_SLOPE_DOUBT) * self.features.scale
            changes += (slope + doubt * _SIDES) * beyond
        return self.features.loss_after(changes)

    def _invariant(self, clean: InvariantEstimate, steps: Floats) -> Floats:
        smoothed, diagnosis = self.smoothed, clean.diagnosis
        middle = clean.at(np.maximum(steps, smoothed.now))
        distance = np.log(np.clip((steps - smoothed.origin) / smoothed.span, 1.0, _DOUBT_STOPS_GROWING))
        doubt = diagnosis.standard_error * (1 + CLEAN_DOUBT * distance) + diagnosis.limit_drift * distance
        band = middle + (clean.errors[-1] - middle) * doubt * _SIDES
        return np.asarray(band if smoothed.signed else np.maximum(band, 0.0))

    def band(self, steps: Floats) -> Floats:
        """Rows of low, middle and high losses at steps from now on."""
        if self.clean is None or not self.trust:
            return self._calibrated(steps)
        if self.trust == 1:
            return self._invariant(self.clean, steps)
        return self.trust * self._invariant(self.clean, steps) + (1 - self.trust) * self._calibrated(steps)

    def step_reaching(self, loss: float, last_step: float = math.inf) -> float | None:
        """The first step at which the middle curve is at or under `loss`."""
        smoothed = self.smoothed
        near = 0.0
        far = math.log(min((last_step - smoothed.origin) / smoothed.span, FURTHEST))
        # Only the paper's estimator is exact enough to deserve a second, finer search.
        for _ in range(2 if self.trust else 1):
            distance = near + (far - near) * _SEARCH
            steps = smoothed.origin + smoothed.span * np.exp(distance)
            middle = self.band(steps)[MIDDLE]
            first = int((middle <= loss).argmax())
            if middle[first] > loss:
                return None
            if first == 0:
                return float(steps[0])
            near, far = distance[first - 1], distance[first]
        around = [first, first - 1]
        return float(np.interp(loss, middle[around], steps[around]))

"""The one forecast curve, with its band, from which every figure is read."""

import math
from dataclasses import dataclass

import numpy as np

from aitkenwatch.aitken.family import Floats
from aitkenwatch.engine.model.clean import Strided
from aitkenwatch.engine.model.features import KNOTS, Situation

FAR_INDEX = 0.7
"""Tuned: past the last knot the curve goes on as a power law with this index."""
FURTHEST = 1e6
"""A level that takes more than this many lengths of the run counts as out of reach."""
CLEAN_DOUBT = 6.0
"""Tuned: forward errors on smooth logs, over backward errors, for each unit of log distance."""


@dataclass(frozen=True)
class Projection:
    """Low, middle and high losses from now on."""

    situation: Situation
    heights: Floats
    """Three rows, at the knots."""
    clean: Strided | None = None
    trust: float = 0.0
    """The weight of the paper's estimator against the network: 1 on a clean sequence."""

    def _calibrated(self, steps: Floats) -> Floats:
        stages, length = self.situation.stages, math.log(self.situation.reach)
        distance = np.log(np.maximum((steps - stages.origin) / stages.span, 1.0))
        heights = np.array([np.interp(distance, length * KNOTS, row) for row in self.heights])
        if distance.max(initial=0.0) > length:
            beyond = -np.expm1(-FAR_INDEX * np.maximum(distance - length, 0.0)) / FAR_INDEX
            # Near the plan the knots are too close together to give a slope, so the recent past lends one.
            slope = (self.heights[1, -1] - self.situation.outline[-6]) / (length + 0.22)
            slope = min(slope, (self.heights[1, -1] - self.heights[1, -3]) / (0.3 * length), key=abs)
            doubt = 0.7 * abs(slope) + 0.3 * self.situation.scale
            heights += (slope + doubt * np.array([[-1.0], [0.0], [1.0]])) * beyond
        return stages.loss(heights)

    def _invariant(self, clean: Strided, steps: Floats) -> Floats:
        stages = self.situation.stages
        middle = clean.at(np.maximum(steps, stages.now))
        distance = np.log(np.clip((steps - stages.origin) / stages.span, 1.0, 20.0))
        doubt = clean.diagnosis.standard_error * (1 + CLEAN_DOUBT * distance) + clean.diagnosis.limit_drift * distance
        margin = (clean.diagnosis.estimates.error[-1] - middle) * doubt
        band = np.array([middle - margin, middle, middle + margin])
        return band if stages.signed else np.maximum(band, 0.0)

    def band(self, steps: Floats) -> Floats:
        if self.clean is None or not self.trust:
            return self._calibrated(steps)
        if self.trust == 1:
            return self._invariant(self.clean, steps)
        return self.trust * self._invariant(self.clean, steps) + (1 - self.trust) * self._calibrated(steps)

    def step_reaching(self, loss: float, last_step: float = math.inf) -> float | None:
        """The first step at which the middle curve is at or under `loss`."""
        stages = self.situation.stages
        near, far = 0.0, math.log(min((last_step - stages.origin) / stages.span, FURTHEST))
        for _ in range(2):
            distance = near + (far - near) * _SEARCH
            steps = stages.origin + stages.span * np.exp(distance)
            middle = self.band(steps)[1]
            first = int((middle <= loss).argmax())
            if middle[first] > loss:
                return None
            if first == 0:
                return float(steps[0])
            near, far = distance[first - 1], distance[first]
            if not self.trust:
                break
        return float(np.interp(loss, middle[[first, first - 1]], steps[[first, first - 1]]))


_SEARCH = np.linspace(0, 1, 200) ** 2

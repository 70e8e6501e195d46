"""The model as one object: it owns the fitted parameters, and remembers its replays of finished runs."""

import threading
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from aitkenwatch.engine.curves.curve import MIN_POINTS, Curve
from aitkenwatch.engine.curves.direction import Direction
from aitkenwatch.engine.curves.run_curves import Metric, Role, RunCurves
from aitkenwatch.engine.model.clean import InvariantEstimate, invariant_estimate, is_clean
from aitkenwatch.engine.model.features import Features, features_of
from aitkenwatch.engine.model.history import Kernel, Replay, replay_of, sharpened
from aitkenwatch.engine.model.network import Parameters, quantiles_of, shipped
from aitkenwatch.engine.model.prediction import Prediction

FULL_TRUST, NO_TRUST = 0.01, 0.03
"""Tuned: backward errors, as shares of the drop, between which the paper's estimator gives way to the network."""
_REMEMBERED_CUTS = 4
"""For each finished run. A stop is checked at a few cuts, and all of them move on together."""
_DISTINCT_CUTS = 200
"""On long logs the cut moves in strides of this part of its length, so that a live run finds its replays again."""


class _Cut(NamedTuple):
    """All that a replay depends on, but for the finished run itself."""

    points: int
    planned: bool
    role: Role
    direction: Direction


def _trust(clean: InvariantEstimate | None, features: Features) -> float:
    if clean is None or not clean.diagnosis.accepted:
        return 0.0
    rate_changes = features.schedule is not None and features.schedule.shape != "constant"
    if rate_changes or features.decay_likely:
        return 0.0
    return float(np.interp(clean.diagnosis.standard_error, (FULL_TRUST, NO_TRUST), (1.0, 0.0)))


def _points_at_our_cut(finished: Curve, ours: Features) -> int:
    """At the same share of its length or, with no plan, after as many steps."""
    our_steps = ours.smoothed.curve.step
    length = ours.knot_steps[-1] - our_steps[0] if ours.planned else finished.step[-1] - finished.step[0]
    share = (our_steps[-1] - our_steps[0]) / length
    points = len(finished.until(finished.step_at(share + 1e-9)))
    return points - points % max(1, points // _DISTINCT_CUTS)


class Forecaster:
    """What it remembers saves time and changes no result. It may be shared between threads."""

    def __init__(self, parameters: Parameters | None = None) -> None:
        self._given = parameters
        self._replays: WeakKeyDictionary[Curve, dict[_Cut, Replay | None]] = WeakKeyDictionary()
        self._lock = threading.Lock()

    @property
    def parameters(self) -> Parameters:
        return self._given or shipped()

    def predict(self, run: RunCurves) -> Prediction:
        """The metric must have enough points."""
        features = features_of(run)
        heights, best_ahead = quantiles_of(self.parameters.network, features)
        clean = invariant_estimate(features.smoothed.curve) if is_clean(features.smoothed) else None
        trust = _trust(clean, features)
        history_used = 0
        if run.history and trust < 1:
            kernel = Kernel(*self.parameters.kernel)
            heights, history_used = sharpened(features, heights, self.replays(run, features), kernel)
        return Prediction(
            features=features,
            heights=heights,
            best_ahead=features.smoothed.loss(best_ahead),
            plan=run.total_steps if features.planned else None,
            clean=clean,
            trust=trust,
            history_used=history_used,
        )

    def replays(self, run: RunCurves, features: Features) -> list[Replay]:
        """The run's history, each forecast from the cut at which the run now stands."""
        replays = []
        for finished in run.history:
            if len(finished) <= MIN_POINTS:
                continue
            cut = _Cut(
                points=_points_at_our_cut(finished, features),
                planned=features.planned,
                role=run.metric.role,
                direction=run.metric.direction,
            )
            if replay := self._remembered_replay(finished, cut):
                replays.append(replay)
        return replays

    def _remembered_replay(self, finished: Curve, cut: _Cut) -> Replay | None:
        with self._lock:
            known = self._replays.setdefault(finished, {})
            if cut not in known:
                known[cut] = self._replay(finished, cut)
            if len(known) > _REMEMBERED_CUTS:
                del known[next(iter(known))]
            return known[cut]

    def _replay(self, finished: Curve, cut: _Cut) -> Replay | None:
        whole = cut.direction.as_loss(finished.finite())
        seen = whole.until(finished.step[cut.points - 1])
        if not MIN_POINTS <= len(seen) < len(whole):
            return None
        plan = float(whole.step[-1]) if cut.planned else None
        metric = Metric(seen, role=cut.role)
        if not metric.has_enough:
            return None
        features = features_of(RunCurves(metric, total_steps=plan))
        return replay_of(features, quantiles_of(self.parameters.network, features).band, whole)

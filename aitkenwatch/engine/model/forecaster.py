"""The model as one object: it owns the fitted parameters, and remembers its replays of finished runs."""

import threading
from collections.abc import Mapping
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from aitkenwatch.engine.curves.curve import MIN_POINTS, Curve
from aitkenwatch.engine.curves.direction import Mode
from aitkenwatch.engine.curves.run_curves import Metric, Role, RunCurves
from aitkenwatch.engine.model.clean import InvariantEstimate, invariant_estimate, is_clean
from aitkenwatch.engine.model.estimates import Estimates
from aitkenwatch.engine.model.features import Features, evidence_of, features_of
from aitkenwatch.engine.model.history import compared, sharpened
from aitkenwatch.engine.model.inputs import Described, inputs_of
from aitkenwatch.engine.model.network import Belief, beliefs_from
from aitkenwatch.engine.model.outcome import outcome_of
from aitkenwatch.engine.model.parameters import Parameters, shipped
from aitkenwatch.engine.model.prediction import Prediction
from aitkenwatch.engine.model.replay import Replay, replay_of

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
    mode: Mode
    ceiling: float | None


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
        belief = alone = self.belief(features, evidence_of(run))
        clean = invariant_estimate(features.smoothed.curve) if is_clean(features.smoothed) else None
        trust = _trust(clean, features)
        history_used = 0
        if trust < 1 and (replays := self.replays(run, features)):
            belief, history_used = sharpened(self.parameters.history, alone, compared(features, alone, replays))
        return Prediction(
            features=features,
            estimates=Estimates(features, alone=alone, belief=belief, caution=self.parameters.caution),
            plan=run.total_steps if features.planned else None,
            clean=clean,
            trust=trust,
            exact=run.metric.is_exact,
            history_used=history_used,
        )

    def belief(self, features: Features, evidence: Mapping[Role, Features]) -> Belief:
        """What the network makes of a series and the run's other series."""
        inputs = inputs_of(Described(features), {role: Described(other) for role, other in evidence.items()})
        outputs = self.parameters.network.outputs(inputs[None])
        return beliefs_from(outputs.astype(np.float64)).row(0)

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
                mode=run.metric.mode,
                ceiling=run.metric.ceiling,
            )
            replay = self._remembered_replay(finished, cut)
            if replay is not None and not replay.blew_up:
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
        whole = Metric(finished, role=cut.role, mode=cut.mode, ceiling=cut.ceiling)
        seen = whole.until(finished.step[cut.points - 1])
        if not seen.has_enough or not whole.has_enough:
            return None
        plan = float(whole.measured.step[-1]) if cut.planned else None
        features = features_of(RunCurves(seen, total_steps=plan))
        losses = features.direction.as_loss(whole.measured)
        outcome = outcome_of(features, losses)
        return None if outcome is None else replay_of(features, self.belief(features, {}), outcome, losses)

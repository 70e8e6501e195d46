"""The model as one object: it owns the fitted parameters, and remembers its replays of finished runs."""

import threading
from collections.abc import Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from aitkenwatch.engine.curves.curve import MIN_POINTS, Curve
from aitkenwatch.engine.curves.direction import Mode
from aitkenwatch.engine.curves.run_curves import Metric, Role, RunCurves
from aitkenwatch.engine.model.clean import InvariantEstimate, invariant_estimate, is_clean
from aitkenwatch.engine.model.estimates import Estimates
from aitkenwatch.engine.model.features import Features, evidence_in, features_of
from aitkenwatch.engine.model.history import compared, sharpened
from aitkenwatch.engine.model.inputs import Question, inputs_of
from aitkenwatch.engine.model.network import Belief, beliefs_from
from aitkenwatch.engine.model.outcome import Outcome, outcome_of
from aitkenwatch.engine.model.parameters import Parameters, shipped
from aitkenwatch.engine.model.prediction import Prediction
from aitkenwatch.engine.model.replay import Replay, replay_of

FULL_TRUST, NO_TRUST = 0.01, 0.03
"""Tuned: backward errors, as shares of the drop, between which the paper's estimator gives way to the network."""
_REMEMBERED_CUTS = 64
"""Chosen: for each finished run, at 3 kB each. The live runs beside it all stand at cuts of their own."""
_MOST_ROWS = 64
"""Chosen: the arrays for many more series than this would not stay in the processor's cache."""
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
    length = ours.horizon - our_steps[0] if ours.planned else finished.step[-1] - finished.step[0]
    share = (our_steps[-1] - our_steps[0]) / length
    points = len(finished.until(finished.step_at(share + 1e-9)))
    return points - points % max(1, points // _DISTINCT_CUTS)


def _cuts(run: RunCurves, ours: Features) -> list[tuple[Curve, _Cut]]:
    """Each finished run, with the cut at which this one stands."""
    metric = run.metric
    return [
        (finished, _Cut(_points_at_our_cut(finished, ours), ours.planned, metric.role, metric.mode, metric.ceiling))
        for finished in run.history
        if len(finished) > MIN_POINTS
    ]


class _Past(NamedTuple):
    """A finished run as it looked at a cut, what it went on to do, and all its losses."""

    features: Features
    outcome: Outcome
    losses: Curve


def _past_of(finished: Curve, cut: _Cut) -> _Past | None:
    whole = Metric(finished, role=cut.role, mode=cut.mode, ceiling=cut.ceiling)
    seen = whole.until(finished.step[cut.points - 1])
    if not seen.has_enough or not whole.has_enough:
        return None
    plan = float(whole.measured.step[-1]) if cut.planned else None
    features = features_of(RunCurves(seen, total_steps=plan))
    losses = features.direction.as_loss(whole.measured)
    outcome = outcome_of(features, losses)
    return None if outcome is None else _Past(features, outcome, losses)


def questions_about(runs: Sequence[RunCurves]) -> list[Question]:
    """A series that is the metric of one and evidence in another is measured once."""
    known: dict[object, Features] = {}

    def measured(run: RunCurves, metric: Metric) -> Features:
        key = metric, run.training_loss, run.total_steps, run.schedule
        if key not in known:
            known[key] = features_of(run, metric)
        return known[key]

    return [
        Question(measured(run, run.metric), {other.role: measured(run, other) for other in evidence_in(run)})
        for run in runs
    ]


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
        return self.predict_all([run])[0]

    def predict_all(self, runs: Sequence[RunCurves]) -> list[Prediction]:
        """The same as one by one, and several times as quick."""
        questions = questions_about(runs)
        series = [question.series for question in questions]
        cleans = [invariant_estimate(it.smoothed.curve) if is_clean(it.smoothed) else None for it in series]
        trusts = list(map(_trust, cleans, series))
        cuts = [_cuts(run, it) if trust < 1 else [] for run, it, trust in zip(runs, series, trusts, strict=True)]
        every = zip(runs, series, self.beliefs(questions), cleans, trusts, self._replays_at(cuts), strict=True)
        predictions = []
        for run, features, alone, clean, trust, replays in every:
            belief, history_used = alone, 0
            if replays:
                belief, history_used = sharpened(self.parameters.history, alone, compared(features, alone, replays))
            prediction = Prediction(
                features=features,
                estimates=Estimates(features, alone=alone, belief=belief, caution=self.parameters.caution),
                plan=run.total_steps if features.planned else None,
                clean=clean,
                trust=trust,
                exact=run.metric.is_exact,
                history_used=history_used,
            )
            predictions.append(prediction)
        return predictions

    def beliefs(self, questions: Sequence[Question]) -> list[Belief]:
        """What the network makes of each series, beside its run's other series."""
        found = []
        for start in range(0, len(questions), _MOST_ROWS):
            inputs = inputs_of(questions[start : start + _MOST_ROWS])
            beliefs = beliefs_from(self.parameters.network.outputs_by_row(inputs).astype(np.float64))
            found += [beliefs.row(row) for row in range(len(inputs))]
        return found

    def replays(self, run: RunCurves, features: Features) -> list[Replay]:
        """The run's history, each forecast from the cut at which the run now stands."""
        return self._replays_at([_cuts(run, features)])[0]

    def _replays_at(self, cuts: Sequence[Sequence[tuple[Curve, _Cut]]]) -> list[list[Replay]]:
        wanted = dict.fromkeys(pair for of_one_run in cuts for pair in of_one_run)
        with self._lock:
            missing = [(finished, cut) for finished, cut in wanted if cut not in self._replays.setdefault(finished, {})]
            for (finished, cut), replay in zip(missing, self._replayed(missing), strict=True):
                self._replays[finished][cut] = None if replay is None or replay.blew_up else replay
            found = [[self._replays[finished][cut] for finished, cut in of_one_run] for of_one_run in cuts]
            for finished, _ in missing:
                known = self._replays[finished]
                if len(known) > _REMEMBERED_CUTS:
                    del known[next(iter(known))]
        return [[replay for replay in replays if replay is not None] for replays in found]

    def _replayed(self, cuts: Sequence[tuple[Curve, _Cut]]) -> list[Replay | None]:
        pasts = [_past_of(finished, cut) for finished, cut in cuts]
        beliefs = iter(self.beliefs([Question(past.features, {}) for past in pasts if past]))
        return [past and replay_of(past.features, next(beliefs), past.outcome, past.losses) for past in pasts]

"""Vetoes from what the learning rate has yet to do."""

import math

import numpy as np

from aitkenwatch.engine.curves.controls import logged_rate
from aitkenwatch.engine.curves.regimes import Phase
from aitkenwatch.engine.curves.rises import last_sudden_drop
from aitkenwatch.engine.curves.run_curves import Metric, RunCurves
from aitkenwatch.engine.curves.schedule import SPENT
from aitkenwatch.engine.curves.trend import fall_of, last_share
from aitkenwatch.engine.stopping.progress import noise_of
from aitkenwatch.engine.stopping.rules import Assessment
from aitkenwatch.engine.stopping.verdict import Verdict
from aitkenwatch.engine.stopping.vetoes.case import Case, Hold, Veto, veto_if

LAST_RATE_CUT = 0.8
"""Stepped schedules make their last large cut by this share of the plan, most often at three quarters."""
_UNPLANNED_WAIT = 3.0
"""Tuned: with no plan, a cut of the rate is awaited until the run is this many times as old as its plateau's start."""
_STILL_FITTING = 0.25
"""Tuned: a training loss that has lately fallen by this share is not being held up by its learning rate."""
_HOT_NOISE = 0.03
"""Tuned: a validation loss that scatters by this share comes from weights that a high rate keeps moving."""
_HIGH_RATE = 0.5
"""Tuned: a named decay has its effect still ahead while the rate is over this share of its peak."""
_CYCLE_END = 0.15
_RESTING_SHARE = 0.1
"""Tuned: a rate that has just annealed under the first share of its peak may restart, until it has rested there."""


def restart_likely(case: Case) -> Veto | None:
    """Nobody anneals a rate to nothing in order to go on training at it."""
    run, rate = case.run, logged_rate(case.run)
    if run.schedule == "restarts" and case.regime.phase is not Phase.CYCLES:
        return Veto(Hold.RESTART_LIKELY)
    ends_with_the_plan = (run.share_done or 0.0) > LAST_RATE_CUT
    if rate is None or len(rate) < 3 or ends_with_the_plan or case.regime.phase is Phase.CYCLES:
        return None
    lately = last_share(rate, _RESTING_SHARE).loss
    anneals = np.count_nonzero(lately[1:] < lately[:-1]) > 1 and lately[0] > 2 * lately[-1]
    return veto_if(bool(anneals and lately[-1] < _CYCLE_END * rate.loss.max()), Hold.RESTART_LIKELY)


def rate_still_high(case: Case) -> Veto | None:
    """Validation gets worse while a one-cycle rate climbs, and has its next chance once the rate is as low again."""
    rate = logged_rate(case.run)
    if rate is None or not len(rate):
        return veto_if(case.run.schedule == "one-cycle", Hold.RATE_STILL_HIGH)
    at_best = np.interp(case.deciding.prediction.features.best_step, rate.step, rate.loss)
    has_peaked_since = rate.loss.max() > rate.loss[-1] > at_best
    return veto_if(bool(has_peaked_since) and case.regime.phase is not Phase.CYCLES, Hold.RATE_STILL_HIGH)


def decay_has_yet_to_begin(run: RunCurves, now: Assessment) -> bool:
    features = now.prediction.features
    rate_is_high = features.schedule is None or features.schedule.rate > _HIGH_RATE
    if run.schedule in ("wsd", "step", "plateau"):
        return rate_is_high and (run.schedule == "wsd" or (run.share_done or 0.0) < LAST_RATE_CUT)
    return features.decay_likely and run.schedule != "constant"


def decay_is_mostly_ahead(run: RunCurves, now: Assessment) -> bool:
    schedule = now.prediction.features.schedule
    if schedule is None:
        return run.schedule in ("linear", "cosine")
    return schedule.decaying and schedule.rate > _HIGH_RATE


def decay_ahead(case: Case) -> Veto | None:
    """The model sees a smooth decay coming, but not one that has yet to begin. The default waits out half."""
    if case.verdict in (Verdict.OVERFITTING, Verdict.DIVERGED):
        return None
    waits_it_out = case.deciding.given_tolerance.auto and case.verdict is Verdict.CONVERGED
    is_early = waits_it_out and decay_is_mostly_ahead(case.run, case.deciding)
    return veto_if(is_early or decay_has_yet_to_begin(case.run, case.deciding), Hold.DECAY_AHEAD)


def _is_held_up_by_its_rate(train: Metric | None, since: float) -> bool:
    if train is None or not train.has_enough:
        return True
    plateau = last_share(train.loss.since(since), 1 / 2)
    return len(plateau) > 0 and fall_of(plateau).amount < _STILL_FITTING * abs(float(plateau.loss[0]))


def rate_cut_possible(case: Case) -> Veto | None:
    """Under a stepped schedule each plateau ends in a drop that nothing announces."""
    run, metric, schedule = case.run, case.deciding.metric, case.deciding.prediction.features.schedule
    may_step = schedule is None or (schedule.shape in ("constant", "step") and schedule.rate > SPENT)
    if run.schedule == "constant" or not may_step:
        return None
    drop = last_sudden_drop(metric.smoothed)
    validation = run.validation_loss
    has_stepped = drop is not None or (schedule is not None and schedule.shape == "step")
    runs_hot = validation is not None and validation.has_enough and validation.smoothed.noise > _HOT_NOISE
    if not (has_stepped or runs_hot) or not _is_held_up_by_its_rate(run.training_loss, since=drop or -math.inf):
        return None
    if run.share_done is not None:
        return veto_if(run.share_done < LAST_RATE_CUT, Hold.RATE_CUT_POSSIBLE)
    origin = metric.smoothed.origin
    near_its_best = metric.loss.loss <= case.deciding.prediction.current + noise_of(metric.loss)
    plateau_start = drop or float(metric.loss.step[near_its_best.argmax()])
    return veto_if(run.step - origin < _UNPLANNED_WAIT * (plateau_start - origin), Hold.RATE_CUT_POSSIBLE)

"""Reasons not to stop that a forecast cannot weigh.

To add one: a `Hold`, a function that finds it, its place in a list at the bottom, and its words in `reasons`.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from itertools import pairwise

import numpy as np

from aitkenwatch.engine.curves.controls import RATE, is_ramping, logged_rate, settings_of
from aitkenwatch.engine.curves.regimes import Phase, Regime
from aitkenwatch.engine.curves.rises import last_sudden_drop
from aitkenwatch.engine.curves.run_curves import Metric, RunCurves
from aitkenwatch.engine.curves.schedule import SPENT
from aitkenwatch.engine.curves.trend import fall_of, last_share
from aitkenwatch.engine.stopping import limits
from aitkenwatch.engine.stopping.progress import has_broken_new_ground, has_learned, is_gaining, noise_of
from aitkenwatch.engine.stopping.rules import Assessment
from aitkenwatch.engine.stopping.stuck import has_had_time_to_start, is_flat_since_its_opening
from aitkenwatch.engine.stopping.verdict import Verdict

FRESH_POINTS = 5
FRESH_SHARE = 0.02
"""Tuned: after a resume, a stop waits for this many points of the metric and this share of the run."""
NEXT_CHANGE = 1.1
NEXT_RESTART = 2.1
"""Derived: the next change is expected within this many times the longest wait so far. Restarts often double it."""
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
_SKILL = 0.6
"""Tuned: a bounded score over this share of its ceiling is above chance, even if it has never moved."""


class Hold(Enum):
    CALLER = auto()
    GUESSED_METRIC = auto()
    GAME_LOSS = auto()
    JUST_RESUMED = auto()
    LATEST_IS_NAN = auto()
    SPARSE_VALIDATION = auto()
    MEASURE_IMPROVING = auto()
    GUESS_MOVING = auto()
    RAMP = auto()
    SPIKE = auto()
    CLIMB = auto()
    YOUNG_REGIME = auto()
    CYCLES = auto()
    RESTART_LIKELY = auto()
    RECOVERING = auto()
    LATE_START = auto()
    VALIDATION_LAGS = auto()
    RATE_STILL_HIGH = auto()
    DECAY_AHEAD = auto()
    RATE_CUT_POSSIBLE = auto()


@dataclass(frozen=True)
class Veto:
    hold: Hold
    series: str = ""
    """The name of the series that gives rise to it."""


@dataclass(frozen=True)
class Case:
    """A stop that is due, and all that may be said against it."""

    verdict: Verdict
    run: RunCurves
    """The whole of it."""
    regime: Regime
    deciding: Assessment
    of_metric: Assessment
    assess: Callable[[Metric], Assessment]
    """Forecasts any other series of `of_metric.run`."""


def _if(applies: bool, hold: Hold, series: str = "") -> Veto | None:
    return Veto(hold, series) if applies else None


def _caller(case: Case) -> Veto | None:
    return _if(bool(case.run.reason_to_go_on), Hold.CALLER)


def _guessed_metric(case: Case) -> Veto | None:
    metric = case.deciding.metric
    return _if(not metric.known, Hold.GUESSED_METRIC, metric.name)


def _game_loss(case: Case) -> Veto | None:
    run = case.run
    return _if(run.game is not None and run.metric.role != "score" and not run.metric_was_chosen, Hold.GAME_LOSS)


def _just_resumed(case: Case) -> Veto | None:
    if case.run.resumed_at is None:
        return None
    curve = case.run.metric.loss
    return _if(len(curve.since(case.run.resumed_at)) < max(FRESH_POINTS, FRESH_SHARE * len(curve)), Hold.JUST_RESUMED)


def _latest_is_nan(case: Case) -> Veto | None:
    """NaN on the rows of other series is no news: only a longer gap than any before counts."""
    values = case.run.metric.curve.loss
    if math.isfinite(values[-1]):
        return None
    gaps = np.diff(np.flatnonzero(np.isfinite(values)), append=len(values))
    return _if(gaps[-1] > gaps[:-1].max(), Hold.LATEST_IS_NAN)


def _sparse_validation(case: Case) -> Veto | None:
    run, validation = case.run, case.run.validation_loss
    if validation is None or run.metric_was_chosen:
        return None
    return _if(
        case.deciding.metric.role == "train" and not validation.has_enough, Hold.SPARSE_VALIDATION, validation.name
    )


def _is_improving(measure: Metric, case: Case) -> bool:
    """One that peaked long ago is not. One whose direction is a guess is, if it breaks new ground either way."""
    if not measure.known and has_broken_new_ground(measure.loss.with_values(-measure.loss.loss)):
        return True
    if not measure.has_enough:
        return has_broken_new_ground(measure.loss)
    now = case.assess(measure)
    if measure.role == "validation" and case.deciding.metric.role == "score":
        return now.chance_of_gaining(limits.LOSS_TOLERANCES) > limits.LOSS_STILL_IMPROVING
    return now.risk > limits.STILL_IMPROVING or (now.above_best and is_gaining(measure))


def _measure_improving(case: Case) -> Veto | None:
    if case.run.metric_was_chosen:
        return None
    for measure in case.of_metric.run.measures:
        if measure is not case.deciding.metric and _is_improving(measure, case):
            return Veto(Hold.MEASURE_IMPROVING if measure.known else Hold.GUESS_MOVING, measure.name)
    return None


def _measure_learning(case: Case) -> Veto | None:
    """A forecast allows for a late start, so a run that is stuck is held only by what a measure has really done."""
    if case.run.metric_was_chosen:
        return None
    learning = [measure.name for measure in case.run.measures if has_learned(measure)]
    return Veto(Hold.MEASURE_IMPROVING, learning[0]) if learning else None


def _ramp(case: Case) -> Veto | None:
    ramps = [setting.name for setting in settings_of(case.run) if setting.known and is_ramping(setting)]
    return Veto(Hold.RAMP, ramps[0]) if ramps else None


def _spike(case: Case) -> Veto | None:
    return _if(case.regime.phase is Phase.SPIKE, Hold.SPIKE)


def _climb(case: Case) -> Veto | None:
    return _if(case.regime.phase is Phase.CLIMBING, Hold.CLIMB)


def _young_regime(case: Case) -> Veto | None:
    """What has changed once may change again, and the lull before that looks like the end."""
    regime = case.regime
    if not regime.changes or regime.phase is Phase.CYCLES:
        return None
    beginnings = [case.run.metric.smoothed.origin, *regime.changes]
    longest = max(later - earlier for earlier, later in pairwise(beginnings))
    may_be_restarts = regime.cause == RATE or regime.phase is Phase.STEADY
    wait = (NEXT_RESTART if may_be_restarts else NEXT_CHANGE) * longest
    return _if(case.run.step - regime.changes[-1] < wait, Hold.YOUNG_REGIME)


def _cycles(case: Case) -> Veto | None:
    """Each cycle is judged by its best, and it takes two whole ones that set no record to show that none will."""
    if case.regime.phase is not Phase.CYCLES:
        return None
    return _if(case.deciding.prediction.features.best_step > case.regime.changes[-3], Hold.CYCLES)


def _restart_likely(case: Case) -> Veto | None:
    """Nobody anneals a rate to nothing in order to go on training at it."""
    run, rate = case.run, logged_rate(case.run)
    if run.schedule == "restarts" and case.regime.phase is not Phase.CYCLES:
        return Veto(Hold.RESTART_LIKELY)
    ends_with_the_plan = (run.share_done or 0.0) > LAST_RATE_CUT
    if rate is None or len(rate) < 3 or ends_with_the_plan or case.regime.phase is Phase.CYCLES:
        return None
    lately = last_share(rate, _RESTING_SHARE).loss
    anneals = np.count_nonzero(lately[1:] < lately[:-1]) > 1 and lately[0] > 2 * lately[-1]
    return _if(bool(anneals and lately[-1] < _CYCLE_END * rate.loss.max()), Hold.RESTART_LIKELY)


def _recovering(case: Case) -> Veto | None:
    """An early value is no best for a series that has turned and is on its way down again."""
    for now in (case.deciding, case.of_metric):
        if now.above_best and is_gaining(now.metric):
            return Veto(Hold.RECOVERING, now.metric.name)
    return None


def _late_start(case: Case) -> Veto | None:
    waits = case.deciding.given_tolerance.auto and not has_had_time_to_start(case.run)
    return _if(
        waits and not case.deciding.prediction.limit_known and is_flat_since_its_opening(case.run), Hold.LATE_START
    )


def _shows_skill(score: Metric) -> bool:
    return score.direction.ceiling > 0 and bool(score.measured.loss.max() > _SKILL * score.direction.ceiling)


def _validation_lags(case: Case) -> Veto | None:
    """Batch norm, averaged weights and grokking all keep validation from learning until well after training has."""
    run = case.run
    measures = [measure for measure in run.measures if measure.known and len(measure.loss)]
    if run.metric.role == "train" or any(map(has_learned, measures)) or any(map(_shows_skill, measures)):
        return None
    is_at_chance = any(measure.direction.ceiling > 0 for measure in measures)
    return _if(is_at_chance or not has_had_time_to_start(run), Hold.VALIDATION_LAGS)


def _rate_still_high(case: Case) -> Veto | None:
    """Validation gets worse while a one-cycle rate climbs, and has its next chance once the rate is as low again."""
    rate = logged_rate(case.run)
    if rate is None or not len(rate):
        return _if(case.run.schedule == "one-cycle", Hold.RATE_STILL_HIGH)
    at_best = np.interp(case.deciding.prediction.features.best_step, rate.step, rate.loss)
    has_peaked_since = rate.loss.max() > rate.loss[-1] > at_best
    return _if(bool(has_peaked_since) and case.regime.phase is not Phase.CYCLES, Hold.RATE_STILL_HIGH)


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


def _decay_ahead(case: Case) -> Veto | None:
    """The model sees a smooth decay coming, but not one that has yet to begin. The default waits out half."""
    if case.verdict in (Verdict.OVERFITTING, Verdict.DIVERGED):
        return None
    waits_it_out = case.deciding.given_tolerance.auto and case.verdict is Verdict.CONVERGED
    is_early = waits_it_out and decay_is_mostly_ahead(case.run, case.deciding)
    return _if(is_early or decay_has_yet_to_begin(case.run, case.deciding), Hold.DECAY_AHEAD)


def _is_held_up_by_its_rate(train: Metric | None, since: float) -> bool:
    if train is None or not train.has_enough:
        return True
    plateau = last_share(train.loss.since(since), 1 / 2)
    return len(plateau) > 0 and fall_of(plateau).amount < _STILL_FITTING * abs(float(plateau.loss[0]))


def _rate_cut_possible(case: Case) -> Veto | None:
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
        return _if(run.share_done < LAST_RATE_CUT, Hold.RATE_CUT_POSSIBLE)
    origin = metric.smoothed.origin
    near_its_best = metric.loss.loss <= case.deciding.prediction.current + noise_of(metric.loss)
    plateau_start = drop or float(metric.loss.step[near_its_best.argmax()])
    return _if(run.step - origin < _UNPLANNED_WAIT * (plateau_start - origin), Hold.RATE_CUT_POSSIBLE)


Test = Callable[[Case], Veto | None]

STANDING: tuple[Test, ...] = (_guessed_metric, _game_loss, _sparse_validation)
"""These come from what the run logs, and are worth a mention even when no stop is due."""
AGAINST_FAILURE: tuple[Test, ...] = (_caller, _just_resumed)
_AGAINST_THE_REST: tuple[Test, ...] = (*AGAINST_FAILURE, _guessed_metric, _game_loss, _ramp)
AGAINST_STUCK: tuple[Test, ...] = (*_AGAINST_THE_REST, _measure_learning)
AGAINST_TARGET: tuple[Test, ...] = (*_AGAINST_THE_REST, _sparse_validation, _latest_is_nan, _spike, _measure_improving)
AGAINST_FORECAST: tuple[Test, ...] = (
    *AGAINST_TARGET,
    _climb,
    _young_regime,
    _cycles,
    _recovering,
    _restart_likely,
    _late_start,
    _validation_lags,
    _rate_still_high,
    _decay_ahead,
    _rate_cut_possible,
)


def first_veto(case: Case, tests: tuple[Test, ...]) -> Veto | None:
    return next(filter(None, (test(case) for test in tests)), None)

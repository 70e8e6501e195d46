"""Vetoes from what the run logs: its guesses, its gaps and its other measures."""

import math

import numpy as np

from aitkenwatch.engine.curves.run_curves import Metric
from aitkenwatch.engine.stopping import limits
from aitkenwatch.engine.stopping.progress import has_broken_new_ground, has_learned, is_gaining
from aitkenwatch.engine.stopping.stuck import has_had_time_to_start, is_flat_since_its_opening
from aitkenwatch.engine.stopping.vetoes.case import Case, Hold, Veto, veto_if

FRESH_POINTS = 5
FRESH_SHARE = 0.02
"""Tuned: after a resume, a stop waits for this many points of the metric and this share of the run."""
_SKILL = 0.6
"""Tuned: a bounded score over this share of its ceiling is above chance, even if it has never moved."""


def caller(case: Case) -> Veto | None:
    return veto_if(bool(case.run.reason_to_go_on), Hold.CALLER)


def guessed_metric(case: Case) -> Veto | None:
    metric = case.deciding.metric
    return veto_if(not metric.known, Hold.MIXED_METRIC if metric.is_mixed else Hold.GUESSED_METRIC, metric.name)


def game_loss(case: Case) -> Veto | None:
    run = case.run
    return veto_if(run.game is not None and run.metric.role != "score" and not run.metric_was_chosen, Hold.GAME_LOSS)


def just_resumed(case: Case) -> Veto | None:
    if case.run.resumed_at is None:
        return None
    curve = case.run.metric.loss
    return veto_if(
        len(curve.since(case.run.resumed_at)) < max(FRESH_POINTS, FRESH_SHARE * len(curve)), Hold.JUST_RESUMED
    )


def latest_is_nan(case: Case) -> Veto | None:
    """NaN on the rows of other series is no news: only a longer gap than any before counts."""
    values = case.run.metric.curve.loss
    if math.isfinite(values[-1]):
        return None
    gaps = np.diff(np.flatnonzero(np.isfinite(values)), append=len(values))
    return veto_if(gaps[-1] > gaps[:-1].max(), Hold.LATEST_IS_NAN)


def sparse_validation(case: Case) -> Veto | None:
    run, validation = case.run, case.run.validation_loss
    if validation is None or run.metric_was_chosen:
        return None
    return veto_if(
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


def measure_improving(case: Case) -> Veto | None:
    if case.run.metric_was_chosen:
        return None
    for measure in case.of_metric.run.measures:
        if measure is not case.deciding.metric and _is_improving(measure, case):
            return Veto(Hold.MEASURE_IMPROVING if measure.known else Hold.GUESS_MOVING, measure.name)
    return None


def measure_learning(case: Case) -> Veto | None:
    """A forecast allows for a late start, so a run that is stuck is held only by what a measure has really done."""
    if case.run.metric_was_chosen:
        return None
    learning = [measure.name for measure in case.run.measures if has_learned(measure)]
    return Veto(Hold.MEASURE_IMPROVING, learning[0]) if learning else None


def recovering(case: Case) -> Veto | None:
    """An early value is no best for a series that has turned and is on its way down again."""
    for now in (case.deciding, case.of_metric):
        if now.above_best and is_gaining(now.metric):
            return Veto(Hold.RECOVERING, now.metric.name)
    return None


def late_start(case: Case) -> Veto | None:
    waits = case.deciding.given_tolerance.auto and not has_had_time_to_start(case.run)
    return veto_if(
        waits and not case.deciding.prediction.limit_known and is_flat_since_its_opening(case.run), Hold.LATE_START
    )


def _shows_skill(score: Metric) -> bool:
    return score.direction.ceiling > 0 and bool(score.measured.loss.max() > _SKILL * score.direction.ceiling)


def validation_lags(case: Case) -> Veto | None:
    """Batch norm, averaged weights and grokking all keep validation from learning until well after training has."""
    run = case.run
    measures = [measure for measure in run.measures if measure.known and len(measure.loss)]
    if run.metric.role == "train" or any(map(has_learned, measures)) or any(map(_shows_skill, measures)):
        return None
    is_at_chance = any(measure.direction.ceiling > 0 for measure in measures)
    return veto_if(is_at_chance or not has_had_time_to_start(run), Hold.VALIDATION_LAGS)

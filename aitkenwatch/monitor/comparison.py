"""One run against the baseline: how far ahead it is at the same step, and how likely to end better."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from aitkenwatch.aitken.family import Floats
from aitkenwatch.engine import Curve, Metric, SeriesForecast
from aitkenwatch.engine.model.chances import log_odds_under, outcomes_at, tempered
from aitkenwatch.engine.model.mixture import Array, sigmoid
from aitkenwatch.engine.model.network import HIGH, LOW

_SAME_LENGTH = 0.1
"""Chosen: runs whose ends lie within this share of each other are at the same stage when they are at the same step."""
_RECENT_SHARE, _FEWEST_POINTS = 0.1, 3
"""Chosen: the difference is a median over this share of the steps, and over enough points to outvote a lucky one."""
_LEAST_CHANCE = 1e-6


class Weights(NamedTuple):
    """Similar runs surprise their forecasts in the same way, as when both gain from a cut in the rate.

    So between runs of one length the present lead counts beside the forecasts. Otherwise, being the longer does.
    """

    forecast_beside_lead: float
    forecast_beside_length: float
    forecast_tail: float
    lead: float
    lead_tail: float
    length: float


WEIGHTS = Weights(
    forecast_beside_lead=0.58, forecast_beside_length=1.03, forecast_tail=3.06, lead=3.96, lead_tail=0.115, length=0.6
)
"""Tuned, by `benchmarks.chances --fit`."""


@dataclass(frozen=True, kw_only=True)
class Comparison:
    name: str
    """The baseline's."""
    step: float | None = None
    """The last step that both have reached."""
    difference: float | None = None
    """Ours less theirs there, smoothed."""
    lead: float | None = None
    """The same, turned so that above zero is ahead."""
    chance: float | None = None
    """Of ending better."""
    assumed_end: float | None = None
    """The step that stands for the end of a run with no plan."""
    problem: str | None = None
    """Why there is no difference or no chance, as a clause."""
    curve: Curve | None = field(default=None, repr=False, compare=False)
    """The baseline's points in the series that is compared."""
    score: "Comparison | None" = None
    """The same for the score, where both runs have it beside their metric."""


class Side(NamedTuple):
    """One of the two runs. The forecast is of the series that is compared."""

    metric: Metric
    forecast: SeriesForecast
    is_over: bool
    has_failed: bool = False

    @property
    def last_step(self) -> float:
        return float(self.metric.measured.step[-1])

    @property
    def known_end(self) -> float | None:
        if self.is_over:
            return self.last_step
        return self.forecast.prediction.plan if self.forecast.prediction else None


class Evidence(NamedTuple):
    """That our run will end better. Zero is even. Fitting gives each field as an array."""

    forecast: Array
    """Log odds, if the two forecasts erred independently."""
    lead: Array
    """As a share of how far the endings are in doubt."""
    length: Array
    """1 if our run is the longer, -1 if theirs is, and 0 if they are about the same."""
    trust: Array
    """The weight of the paper's estimator in the forecasts."""

    def chance(self, weights: Weights = WEIGHTS) -> Array:
        forecast = tempered(self.forecast, weights.forecast_tail)
        with_lead = weights.forecast_beside_lead * forecast + weights.lead * tempered(self.lead, weights.lead_tail)
        with_length = weights.forecast_beside_length * forecast + weights.length * self.length
        learned = np.where(self.length == 0, with_lead, with_length)
        # A clean log's forecast needs no correction, and may well foresee that a lead will be lost.
        return sigmoid(np.asarray(self.trust * self.forecast + (1 - self.trust) * learned))


def _difference_at(step: float, first_shared: float, ours: Metric, theirs: Metric) -> float:
    """The difference is smoothed, and not each curve: the trend that they share cancels, so a median hardly lags."""
    curves = ours.measured, theirs.measured
    start = step
    seen = [metric.until(step) for metric in (ours, theirs)]
    if all(metric.has_enough for metric in seen) and not all(metric.is_exact for metric in seen):
        fewest_points_back = min(metric.measured.step[-_FEWEST_POINTS] for metric in seen)
        start = max(min(step - _RECENT_SHARE * (step - first_shared), fewest_points_back), first_shared)
    steps = np.union1d(*(curve.since(start).until(step).step for curve in curves))
    our_values, their_values = (np.interp(steps, curve.step, curve.loss) for curve in curves)
    return float(np.median(our_values - their_values))


def _end_of(side: Side, other: Side) -> float:
    """A run with no plan is taken to go on as long as the other, if it has not passed that."""
    if side.known_end is not None:
        return side.known_end
    if other.known_end is not None and other.known_end > side.last_step:
        return other.known_end
    unplanned = [it.forecast.prediction for it in (side, other) if it.known_end is None]
    return max(prediction.horizon for prediction in unplanned if prediction)


def _endings(side: Side, step: float) -> Floats:
    """Equally likely values."""
    if side.is_over or side.forecast.prediction is None:
        return np.array([side.metric.final])
    return side.forecast.direction.turn(outcomes_at(side.forecast.prediction, step))


def _doubt(side: Side, step: float) -> float:
    band = None if side.is_over else side.forecast.band([step])
    return 0.0 if band is None else float(band[HIGH, 0] - band[LOW, 0])


def _log_odds_of_beating(side: Side, step: float, endings: Floats) -> float:
    assert side.forecast.prediction is not None
    log_odds = log_odds_under(side.forecast.prediction, side.forecast.direction.turn(endings), np.array([step]))
    chance = float(np.clip(sigmoid(log_odds).mean(), _LEAST_CHANCE, 1 - _LEAST_CHANCE))
    return math.log(chance / (1 - chance))


def evidence_for(ours: Side, theirs: Side, lead: float | None) -> Evidence:
    """At least one of them is going on, and each that is has a prediction."""
    our_end, their_end = _end_of(ours, theirs), _end_of(theirs, ours)
    our_doubt, their_doubt = _doubt(ours, our_end), _doubt(theirs, their_end)
    # The narrower distribution is the one to sample, which also makes the answer the same from either side.
    if theirs.is_over or (not ours.is_over and our_doubt >= their_doubt):
        log_odds = _log_odds_of_beating(ours, our_end, _endings(theirs, their_end))
    else:
        log_odds = -_log_odds_of_beating(theirs, their_end, _endings(ours, our_end))
    doubt = max(our_doubt, their_doubt)
    trust = min(it.forecast.prediction.trust for it in (ours, theirs) if it.forecast.prediction and not it.is_over)
    is_same_length = math.isclose(our_end, their_end, rel_tol=_SAME_LENGTH)
    return Evidence(
        forecast=log_odds,
        lead=lead / doubt if lead and doubt else 0.0,
        length=0.0 if is_same_length else math.copysign(1.0, our_end - their_end),
        trust=trust,
    )


def _chance(ours: Side, theirs: Side, lead: float | None) -> float:
    if ours.is_over and theirs.is_over:
        better = np.sign(ours.metric.final - theirs.metric.final) * (1 if ours.metric.mode == "max" else -1)
        return float(better + 1) / 2
    return float(evidence_for(ours, theirs, lead).chance())


def _chance_or_why_not(ours: Side, theirs: Side, lead: float | None) -> tuple[float | None, str | None]:
    if ours.has_failed and theirs.has_failed:
        return None, "both have diverged"
    if ours.has_failed or theirs.has_failed:
        return float(theirs.has_failed), None
    for side, subject in ((ours, "this run"), (theirs, "the baseline")):
        if not side.is_over and side.forecast.prediction is None:
            return None, f"{subject} has no forecast yet"
    return _chance(ours, theirs, lead), None


def compare(name: str, ours: Side, theirs: Side) -> Comparison:
    """Both are about the same series, with the same direction and the same kind of axis."""
    for side, subject in ((ours, "this run"), (theirs, "the baseline")):
        if not len(side.metric.measured):
            return Comparison(name=name, problem=f"{subject} has no value of {ours.metric.name}")
    step = difference = lead = None
    last_shared = min(ours.last_step, theirs.last_step)
    first_shared = float(max(ours.metric.measured.step[0], theirs.metric.measured.step[0]))
    if last_shared >= first_shared:
        step = last_shared
        difference = _difference_at(step, first_shared, ours.metric, theirs.metric)
        lead = difference if ours.metric.mode == "max" else -difference
    chance, problem = _chance_or_why_not(ours, theirs, lead)
    rests_on_a_horizon = chance is not None and ours.known_end is None and not (ours.has_failed or theirs.has_failed)
    return Comparison(
        name=name,
        step=step,
        difference=difference,
        lead=lead,
        chance=chance,
        assumed_end=_end_of(ours, theirs) if rests_on_a_horizon else None,
        problem=problem or ("their logs have no step in common" if step is None else None),
        curve=theirs.metric.measured,
    )

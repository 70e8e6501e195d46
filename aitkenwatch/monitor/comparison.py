"""One run against the baseline: how far ahead it is at the same step, and how likely to end better."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from aitkenwatch.aitken.family import Floats
from aitkenwatch.engine import Curve, Forecast, Metric, Verdict
from aitkenwatch.engine.model.chances import chance_from, log_odds_under, outcomes_at, tempered
from aitkenwatch.engine.model.mixture import sigmoid
from aitkenwatch.engine.model.network import HIGH, LOW

_SAME_LENGTH = 0.1
"""Chosen: runs whose ends lie within this share of each other are at the same stage when they are at the same step."""
_LEAST_CHANCE = 1e-6
TAIL = 2.0
LEAD_TAIL = 0.3
FORECAST_WEIGHT, LEAD_WEIGHT = 1.0, 1.0
FORECAST_WEIGHT_ALONE = 1.0
"""Tuned, by `benchmarks.chances --fit`. Similar runs surprise their forecasts in the same way, as when both gain from
a cut in the rate, so the present lead says more than the two forecasts do. It is no guide between runs of different
lengths, where the forecasts stand alone."""


@dataclass(frozen=True, kw_only=True)
class Comparison:
    name: str
    """The baseline's."""
    step: float | None = None
    """The last step that both have reached."""
    difference: float | None = None
    """Our smoothed level there, less theirs."""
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


class Side(NamedTuple):
    """One of the two runs. The forecast is of the metric."""

    metric: Metric
    forecast: Forecast
    is_over: bool

    @property
    def last_step(self) -> float:
        return float(self.metric.measured.step[-1])

    @property
    def has_failed(self) -> bool:
        return self.forecast.verdict is Verdict.DIVERGED and self.forecast.final is None

    @property
    def known_end(self) -> float | None:
        if self.is_over:
            return self.last_step
        return self.forecast.prediction.plan if self.forecast.prediction else None


class Evidence(NamedTuple):
    """That our run will end better. Zero is even."""

    forecast: float
    """Log odds, if the two forecasts erred independently."""
    lead: float | None
    """The lead, as a share of how far the endings are in doubt. None between runs of different lengths."""


def _level(metric: Metric) -> float:
    if not metric.has_enough or metric.is_exact:
        return float(metric.measured.loss[-1])
    return metric.direction.turn(float(metric.smoothed.loss(metric.smoothed.level)))


def level_at(metric: Metric, step: float) -> float:
    """The smoothed level as it stood at a step inside the log, so that neither run is smoothed with hindsight."""
    steps = metric.measured.step
    around = np.unique(steps[[steps.searchsorted(step, side="right") - 1, steps.searchsorted(step)]])
    levels = [_level(metric if at == steps[-1] else metric.until(at)) for at in around]
    return float(np.interp(step, around, levels))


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
    if lead is None or not doubt or not math.isclose(our_end, their_end, rel_tol=_SAME_LENGTH):
        return Evidence(log_odds, lead=None)
    return Evidence(log_odds, lead=lead / doubt)


def _chance(ours: Side, theirs: Side, lead: float | None) -> float:
    if ours.is_over and theirs.is_over:
        better = np.sign(ours.metric.final - theirs.metric.final) * (1 if ours.metric.mode == "max" else -1)
        return float(better + 1) / 2
    evidence = evidence_for(ours, theirs, lead)
    by_forecasts = tempered(evidence.forecast, TAIL)
    if evidence.lead is None:
        learned = FORECAST_WEIGHT_ALONE * by_forecasts
    else:
        learned = FORECAST_WEIGHT * by_forecasts + LEAD_WEIGHT * math.asinh(evidence.lead / LEAD_TAIL)
    # A clean log's forecast needs no correction, and may well foresee that a lead will be lost.
    trust = min(it.forecast.prediction.trust for it in (ours, theirs) if it.forecast.prediction and not it.is_over)
    return chance_from(trust * evidence.forecast + (1 - trust) * learned)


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
    if last_shared >= max(ours.metric.measured.step[0], theirs.metric.measured.step[0]):
        step = last_shared
        difference = level_at(ours.metric, step) - level_at(theirs.metric, step)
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

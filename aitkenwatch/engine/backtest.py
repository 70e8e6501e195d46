"""Replays a finished run: how good would forecasts and stops have been?"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from aitkenwatch import aitken
from aitkenwatch.engine.curves.curve import MIN_POINTS, Curve
from aitkenwatch.engine.curves.run_curves import Metric, RunCurves
from aitkenwatch.engine.curves.smoothing import PARTS, part_means
from aitkenwatch.engine.figures import forecast_of
from aitkenwatch.engine.result import Estimate
from aitkenwatch.engine.stopping.failures import missing_since
from aitkenwatch.engine.stopping.policy import RUNS_AT_ONCE, StopPolicy
from aitkenwatch.engine.stopping.verdict import Verdict

CUTS = (0.2, 0.4, 0.6, 0.8)
FEWEST_POINTS = MIN_POINTS + 2
"""Derived: enough that the last cut has a forecast."""
_LAST_VALUE_PART = 20
"""What a person reads off a smoothed chart is about the mean of its last twentieth."""
_AITKEN_STAGES = 6


@dataclass(frozen=True)
class CutForecast:
    """The final value as it was forecast at one cut, beside two simple baselines."""

    cut: float
    final: Estimate
    last_value: float
    plain_aitken: float


@dataclass(frozen=True)
class Stop:
    step: float
    verdict: Verdict
    saved: float
    """The share of the steps not run."""
    cost: float
    """How much better than its best until then the score, or else the metric, later became, as a share of that best."""


@dataclass(frozen=True)
class Backtest:
    final: float
    forecasts: list[CutForecast]
    stop: Stop | None


def relative_error(predicted: float, true: float) -> float:
    """The miss over the mean size of the two, so at most 2."""
    return 2 * abs(predicted - true) / (abs(predicted) + abs(true) or 1.0)


def _last_value(seen: Curve) -> float:
    return float(seen.loss[-max(1, len(seen) // _LAST_VALUE_PART) :].mean())


def _plain_aitken(seen: Curve, end: float) -> float:
    """The textbook estimator on a few block means; the last value where it fails."""
    stages = part_means(seen, (seen.step[-1] - seen.step[0]) / _AITKEN_STAGES)
    if len(stages) < 3:
        return _last_value(seen)
    stages_ahead = (end - stages.step[-1]) / (stages.step[-1] - stages.step[-2])
    final = aitken.estimate(stages.loss[-3:], "aitken").error_at(2 + stages_ahead)[-1]
    if not np.isfinite(final):
        return _last_value(seen)
    return max(float(final), min(0.0, stages.loss.min()))


def _cost_of_stopping(metric: Metric, step: float) -> float:
    loss = metric.loss
    seen = len(loss.until(step))
    if not 0 < seen < len(loss):
        return 0.0
    width = (loss.step[-1] - loss.step[0]) / PARTS
    before = float(part_means(loss[:seen], width).loss.min())
    after = float(part_means(loss[seen:], width).loss.min())
    return max(before - after, 0.0) / (abs(metric.direction.turn(before)) or 1.0)


def _first_stops(runs: Sequence[RunCurves], policy: StopPolicy) -> dict[RunCurves, Stop]:
    stops: dict[RunCurves, Stop] = {}
    for part in range(1, PARTS):
        steps = {run: run.metric.curve.step_at(part / PARTS) for run in runs if run not in stops}
        seen = {run: run.until(step) for run, step in steps.items()}
        candidates = list(compress(seen, policy.could_stop(list(seen.values()))))
        for run, decision in zip(candidates, policy.decide_all([seen[run] for run in candidates]), strict=True):
            if decision.verdict.stop:
                stops[run] = Stop(
                    step=float(seen[run].metric.curve.step[-1]),
                    verdict=decision.verdict,
                    saved=1 - part / PARTS,
                    cost=_cost_of_stopping(run.deciding_metric, steps[run]),
                )
    return stops


def _forecasts(runs: Sequence[RunCurves], policy: StopPolicy) -> dict[RunCurves, list[CutForecast]]:
    forecasts: dict[RunCurves, list[CutForecast]] = {run: [] for run in runs}
    for cut in CUTS:
        steps = [run.metric.measured.step_at(cut) for run in runs]
        decisions = policy.decide_all(list(map(RunCurves.until, runs, steps)))
        for run, step, decision in zip(runs, steps, decisions, strict=True):
            curve = run.metric.measured
            seen, end = curve.until(step), float(curve.step[-1])
            if final := forecast_of(decision).at(end):
                forecasts[run].append(
                    CutForecast(cut, final=final, last_value=_last_value(seen), plain_aitken=_plain_aitken(seen, end))
                )
    return forecasts


def _backtest_together(runs: Sequence[RunCurves], policy: StopPolicy) -> dict[RunCurves, Backtest]:
    """Cut by cut and not run by run, so that the runs share their forecasts' arrays and their history's replays."""
    planned = {run: replace(run, total_steps=float(run.metric.curve.step[-1])) for run in runs}
    stops = _first_stops(list(planned.values()), policy)
    forecasts = _forecasts([run for run in planned.values() if missing_since(run.metric) is None], policy)
    return {
        given: Backtest(
            final=run.metric.final if run in forecasts else math.nan,
            forecasts=forecasts.get(run, []),
            stop=stops.get(run),
        )
        for given, run in planned.items()
    }


def backtest(runs: Sequence[RunCurves], policy: StopPolicy) -> list[Backtest | None]:
    """Replay each run with its last step as its plan. None for one that is too short."""
    long_enough = [run for run in runs if len(run.metric.measured) >= FEWEST_POINTS]
    results: dict[RunCurves, Backtest] = {}
    for start in range(0, len(long_enough), RUNS_AT_ONCE):
        results |= _backtest_together(long_enough[start : start + RUNS_AT_ONCE], policy)
    return [results.get(run) for run in runs]

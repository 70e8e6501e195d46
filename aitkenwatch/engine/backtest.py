"""Replays a finished run: how good would forecasts and stops have been?"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from aitkenwatch import aitken
from aitkenwatch.engine.curves.curve import Curve
from aitkenwatch.engine.curves.stages import MIN_POINTS, PARTS, part_means
from aitkenwatch.engine.result import Estimate, Forecast, Verdict

CUTS = (0.2, 0.4, 0.6, 0.8)


@dataclass(frozen=True)
class Trial:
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
    """How much better than its best until then the run later became, as a share of that best."""


@dataclass(frozen=True)
class Backtest:
    final: float
    trials: list[Trial]
    stop: Stop | None


def relative_error(predicted: float, true: float) -> float:
    """The miss over the mean size of the two, so at most 2."""
    return 2 * abs(predicted - true) / (abs(predicted) + abs(true) or 1.0)


def _baselines(seen: Curve, end: float) -> tuple[float, float]:
    last = float(seen.loss[-max(1, len(seen) // 20) :].mean())
    step, means = part_means(seen, (seen.step[-1] - seen.step[0]) / 6)
    if len(means) < 3:
        return last, last
    ahead = aitken.estimate(means[-3:], "aitken").error_at(2 + (end - step[-1]) / (step[-1] - step[-2]))[-1]
    return last, max(float(ahead), min(0.0, means.min())) if np.isfinite(ahead) else last


def _first_stop(curve: Curve, forecast_at: Callable[[float], Forecast]) -> Stop | None:
    width = (curve.step[-1] - curve.step[0]) / PARTS
    for part in range(1, PARTS):
        step = curve.step_at(part / PARTS)
        if (result := forecast_at(step)).stop:
            seen = curve.until(step)
            sign = -1.0 if result.orientation.rises else 1.0
            before, after = ((sign * part_means(side, width)[1]).min() for side in (seen, curve[len(seen) :]))
            cost = max(float(before - after), 0.0) / (abs(float(before)) or 1.0)
            return Stop(float(seen.step[-1]), result.verdict, 1 - part / PARTS, cost)
    return None


def backtest(curve: Curve, forecast_at: Callable[[float], Forecast]) -> Backtest | None:
    """`forecast_at` gives the forecast from the points up to a step. None when the run is too short to replay."""
    curve = curve.finite()
    if len(curve) < MIN_POINTS + 2:
        return None
    end, trials = float(curve.step[-1]), []
    for cut in CUTS:
        step = curve.step_at(cut)
        if final := forecast_at(step).at(end):
            trials.append(Trial(cut, final, *_baselines(curve.until(step), end)))
    return Backtest(curve.final(), trials, _first_stop(curve, forecast_at))

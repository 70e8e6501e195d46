"""Forecasts and verdicts for real curves. Nothing here reads a log or a clock."""

from aitkenwatch.engine.curves.curve import MIN_POINTS, Curve
from aitkenwatch.engine.curves.run_curves import Metric, RunCurves
from aitkenwatch.engine.curves.schedule import SCHEDULES
from aitkenwatch.engine.figures import forecast_of
from aitkenwatch.engine.forecasting import forecast
from aitkenwatch.engine.model.forecaster import Forecaster
from aitkenwatch.engine.result import Estimate, Forecast, SeriesForecast
from aitkenwatch.engine.stopping.policy import StopPolicy
from aitkenwatch.engine.stopping.tolerance import Tolerance
from aitkenwatch.engine.stopping.verdict import Trend, Verdict

__all__ = [
    "MIN_POINTS",
    "SCHEDULES",
    "Curve",
    "Estimate",
    "Forecast",
    "Forecaster",
    "Metric",
    "RunCurves",
    "SeriesForecast",
    "StopPolicy",
    "Tolerance",
    "Trend",
    "Verdict",
    "forecast",
    "forecast_of",
]

"""Forecasts and verdicts for real curves. Nothing here reads a log or a clock."""

from aitkenwatch.engine.curves.curve import Curve
from aitkenwatch.engine.curves.schedule import SCHEDULES
from aitkenwatch.engine.curves.stages import MIN_POINTS
from aitkenwatch.engine.forecasting import forecast
from aitkenwatch.engine.result import Estimate, Forecast, Trend, Verdict
from aitkenwatch.engine.stopping.tolerance import Tolerance

__all__ = ["MIN_POINTS", "SCHEDULES", "Curve", "Estimate", "Forecast", "Tolerance", "Trend", "Verdict", "forecast"]

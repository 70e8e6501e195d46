"""Forecasts and verdicts for real curves. Nothing here reads a log or a clock."""

from aitkenwatch.engine.curve import Curve
from aitkenwatch.engine.forecasting import forecast
from aitkenwatch.engine.result import Estimate, Forecast, Trend, Verdict
from aitkenwatch.engine.schedule import SCHEDULES
from aitkenwatch.engine.stages import MIN_POINTS
from aitkenwatch.engine.tolerance import Tolerance

__all__ = ["MIN_POINTS", "SCHEDULES", "Curve", "Estimate", "Forecast", "Tolerance", "Trend", "Verdict", "forecast"]

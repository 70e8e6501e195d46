"""Forecast where a training run's loss will end, how long that will take, and whether to stop."""

import logging
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from aitkenwatch.engine import Curve, Estimate, Forecast, Forecaster, Metric, Verdict, forecast
    from aitkenwatch.logs import LogError, Run, Series, load
    from aitkenwatch.reporting import Report, RunReport, report

__all__ = [
    "Curve",
    "Estimate",
    "Forecast",
    "Forecaster",
    "LogError",
    "Metric",
    "Report",
    "Run",
    "RunReport",
    "Series",
    "Verdict",
    "forecast",
    "load",
    "report",
]
__version__ = "0.1.0"
_OUTSIDE_THE_ENGINE = {"logs": ("LogError", "Run", "Series", "load"), "reporting": ("Report", "RunReport", "report")}

logging.getLogger(__name__).addHandler(logging.NullHandler())


def __getattr__(name: str) -> Any:
    # Imported on first use, so that the command line can limit BLAS to one thread before numpy loads.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    package = next((home for home, names in _OUTSIDE_THE_ENGINE.items() if name in names), "engine")
    globals()[name] = found = getattr(import_module(f"{__name__}.{package}"), name)
    return found

"""Forecast where a training run's loss will end, how long that will take, and whether to stop."""

import logging
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from aitkenwatch.engine import Curve, Estimate, Forecast, Forecaster, Metric, Verdict, forecast
    from aitkenwatch.logs import LogError, Run, Series, load

__all__ = [
    "Curve",
    "Estimate",
    "Forecast",
    "Forecaster",
    "LogError",
    "Metric",
    "Run",
    "Series",
    "Verdict",
    "forecast",
    "load",
]
__version__ = "0.1.0"

logging.getLogger(__name__).addHandler(logging.NullHandler())


def __getattr__(name: str) -> Any:
    # Imported on first use, so that the command line can limit BLAS to one thread before numpy loads.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    package = "logs" if name in ("LogError", "Run", "Series", "load") else "engine"
    globals()[name] = found = getattr(import_module(f"{__name__}.{package}"), name)
    return found

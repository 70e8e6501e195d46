"""What a veto is, and what it is found from."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto

from aitkenwatch.engine.curves.regimes import Regime
from aitkenwatch.engine.curves.run_curves import Metric, RunCurves
from aitkenwatch.engine.stopping.rules import Assessment
from aitkenwatch.engine.stopping.verdict import Verdict


class Hold(Enum):
    CALLER = auto()
    GUESSED_METRIC = auto()
    MIXED_METRIC = auto()
    GAME_LOSS = auto()
    JUST_RESUMED = auto()
    LATEST_IS_NAN = auto()
    SPARSE_VALIDATION = auto()
    MEASURE_IMPROVING = auto()
    GUESS_MOVING = auto()
    RAMP = auto()
    SPIKE = auto()
    CLIMB = auto()
    YOUNG_REGIME = auto()
    CYCLES = auto()
    RESTART_LIKELY = auto()
    RECOVERING = auto()
    LATE_START = auto()
    VALIDATION_LAGS = auto()
    RATE_STILL_HIGH = auto()
    DECAY_AHEAD = auto()
    RATE_CUT_POSSIBLE = auto()


@dataclass(frozen=True)
class Veto:
    hold: Hold
    series: str = ""
    """The name of the series that gives rise to it."""


@dataclass(frozen=True)
class Case:
    """A stop that is due, and all that may be said against it."""

    verdict: Verdict
    run: RunCurves
    """The whole of it."""
    regime: Regime
    deciding: Assessment
    of_metric: Assessment
    assess: Callable[[Metric], Assessment]
    """Forecasts any other series of `of_metric.run`."""


def veto_if(applies: bool, hold: Hold, series: str = "") -> Veto | None:
    return Veto(hold, series) if applies else None

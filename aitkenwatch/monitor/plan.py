"""What a forecast assumes of the learning rate, when it is made for another plan than the run's own."""

from enum import Enum, auto
from typing import TYPE_CHECKING, NamedTuple

from aitkenwatch.engine.model.prediction import Prediction
from aitkenwatch.logs import Run
from aitkenwatch.logs.model.names import Kind

if TYPE_CHECKING:
    from aitkenwatch.monitor.status import RunStatus

_STRETCHABLE = ("linear", "cosine")
"""The named schedules from which the engine makes up a rate that is not logged."""


class Assumption(Enum):
    """A logged rate is taken as it stands and carried on. Without one, the run is taken to have had this plan."""

    HELD = auto()
    HELD_THEN_DECAYED = auto()
    DECAY_GOES_ON = auto()
    SPENT = auto()
    NAMED = auto()
    NOT_BEGUN = auto()
    UNKNOWN = auto()

    @property
    def is_stretched(self) -> bool:
        return self in (Assumption.NAMED, Assumption.NOT_BEGUN, Assumption.UNKNOWN)


class PlanChange(NamedTuple):
    own_plan: float | None
    """The one that the run's logs or configs state."""
    assumption: Assumption


def _assumption(prediction: Prediction, run: Run) -> Assumption:
    features, schedule = prediction.features, prediction.features.schedule
    if schedule is None:
        # The paper's estimator carries a clean curve on as it is, whatever the plan.
        return Assumption.HELD if prediction.trust == 1 else Assumption.UNKNOWN
    if run.best(Kind.RATE) is None and features.named_schedule in _STRETCHABLE:
        return Assumption.NAMED
    if schedule.shape == "warm-up":
        return Assumption.NOT_BEGUN
    if schedule.shape in ("constant", "step"):
        return Assumption.HELD_THEN_DECAYED if features.decay_likely else Assumption.HELD
    return Assumption.DECAY_GOES_ON if schedule.decaying else Assumption.SPENT


def plan_change_of(status: "RunStatus") -> PlanChange | None:
    """None where no plan lies ahead, or the plan is the run's own."""
    prediction, series = status.forecast.prediction, status.series
    if prediction is None or prediction.plan is None or series is None or status.state == "finished":
        return None
    own_plan = status.run.plan_for(series)
    return None if own_plan == prediction.plan else PlanChange(own_plan, _assumption(prediction, status.run))

"""What the stop policy returns: a verdict and its grounds, as values. `reasons` alone puts them into words."""

from dataclasses import dataclass
from enum import Enum, auto

from aitkenwatch.engine.curves.run_curves import RunCurves
from aitkenwatch.engine.stopping.rules import Assessment
from aitkenwatch.engine.stopping.verdict import Verdict
from aitkenwatch.engine.stopping.vetoes import Veto

LAST_STRETCH = 0.9
"""Past this share of the plan the final save is worth more than what stopping a converged run would spare."""


class Ground(Enum):
    """What a verdict rests on."""

    FEW_POINTS = auto()
    LASTING_NAN = auto()
    TRAINING_DIVERGED = auto()
    FORECAST = auto()


@dataclass(frozen=True)
class Decision:
    run: RunCurves
    verdict: Verdict
    ground: Ground
    assessment: Assessment | None = None
    """None where there is no forecast."""
    veto: Veto | None = None
    vetoed: Verdict | None = None
    """The stop that was due but for the veto."""
    nan_since: float | None = None

    @property
    def worth_acting_on(self) -> bool:
        """Whether an alert should fire, or a callback end the training, on this verdict."""
        plan, curve = self.run.total_steps, self.run.metric.curve
        if self.verdict is not Verdict.CONVERGED or not plan:
            return True
        return not LAST_STRETCH * plan <= curve.step[-1] <= plan

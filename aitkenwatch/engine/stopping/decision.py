"""What the stop policy returns: a verdict and its grounds, as values. `reasons` alone puts them into words."""

from dataclasses import dataclass, field

from aitkenwatch.engine.curves.regimes import Regime
from aitkenwatch.engine.curves.run_curves import RunCurves
from aitkenwatch.engine.stopping.failures import Failure
from aitkenwatch.engine.stopping.rules import Assessment
from aitkenwatch.engine.stopping.verdict import Verdict
from aitkenwatch.engine.stopping.vetoes import Veto

LAST_STRETCH = 0.9
"""Past this share of the plan the final save is worth more than what stopping a converged run would spare."""


@dataclass(frozen=True)
class Decision:
    run: RunCurves
    verdict: Verdict
    of_metric: Assessment | None = None
    of_score: Assessment | None = None
    """None where there is no forecast."""
    by_score: bool = False
    """Whether the run is judged by its score, where that is not its metric."""
    regime: Regime = field(default_factory=Regime)
    failure: Failure | None = None
    missing_since: float | None = None
    """The step since which the metric has had no value, if that has lasted."""
    veto: Veto | None = None
    vetoed: Verdict | None = None
    """The stop that was due but for the veto."""
    target: float | None = None
    """As it was given, in the metric's own terms."""

    @property
    def deciding(self) -> Assessment | None:
        """That of the series by which the run is judged."""
        return self.of_score if self.by_score else self.of_metric

    @property
    def worth_acting_on(self) -> bool:
        """Whether an alert should fire, or a callback end the training, on this verdict."""
        if self.verdict is not Verdict.CONVERGED or self.run.share_done is None:
            return True
        return not LAST_STRETCH <= self.run.share_done <= 1

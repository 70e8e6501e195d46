"""Section VIII of the paper: can an estimate be trusted, and which model deserves it?"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from aitkenwatch.aitken.estimators import Estimates, estimate
from aitkenwatch.aitken.family import Floats
from aitkenwatch.aitken.stopping import WINDOW_SHARE

# Tuned on back-propagation logs.
MAX_LIMIT_DRIFT = 0.5
MAX_BACKWARD_ERROR = 0.05
MIN_GAMMA = -0.05


@dataclass(frozen=True)
class Diagnosis:
    """How one method fared over the last quarter of the stages. Figures are NaN where it had no estimate."""

    estimates: Estimates
    reason: str | None
    """Why the latest estimate should not be trusted; None when it is accepted."""
    rate_drift: float
    """The range of `1 - rate` over its mean. Aitken's model needs this near 0."""
    index_drift: float
    """The range of `1 / (index + 1)`. The invariant model needs this near 0."""
    limit_drift: float
    """The range of the limit, as a share of the error still remaining."""
    bias: float
    """The mean backward error, as a share of the change predicted. Positive: the model bends too much."""
    standard_error: float
    """The root mean square of the same errors."""

    @property
    def accepted(self) -> bool:
        return self.reason is None


def backward_errors(estimates: Estimates, stages_back: ArrayLike) -> Floats:
    """How far each stage's curve misses the error `stages_back` earlier, as a share of the true change since."""
    back = np.asarray(stages_back, dtype=np.intp)
    earlier = np.arange(len(estimates.error)) - back
    truth = np.where(earlier >= 0, estimates.error[np.maximum(earlier, 0)], np.nan)
    with np.errstate(all="ignore"):
        return (estimates.error_at(estimates.stage - back) - truth) / (truth - estimates.error)


def diagnose(estimates: Estimates) -> Diagnosis:
    """Judge the latest estimate of a one-dimensional sequence by its steadiness and its backward predictions."""
    last = len(estimates.error) - 1
    window = slice(int(WINDOW_SHARE * last), None)
    if not estimates.valid[window].all():
        return Diagnosis(estimates, estimates.reason() or "some recent stages gave no estimate", *[np.nan] * 5)
    # The last three drops fix the curve, so a test has to reach further back than they do.
    reach = max(4, last // 3)
    misses = backward_errors(estimates, reach)[max(window.start, min(reach, last)) :]
    gap, gamma = 1 - estimates.rate[window], estimates.gamma[window]
    limit_drift = float(np.ptp(estimates.limit[window]) / max(estimates.remaining[-1], np.finfo(float).tiny))
    standard_error = float(np.sqrt(np.mean(misses**2)))
    reason = None
    if gamma[-1] < MIN_GAMMA:
        reason = "the rate index is negative"
    elif limit_drift > MAX_LIMIT_DRIFT:
        reason = "the estimated limit is still moving"
    elif not standard_error <= MAX_BACKWARD_ERROR:
        reason = "it does not predict earlier stages"
    rate_drift, index_drift = float(np.ptp(gap) / gap.mean()), float(np.ptp(gamma))
    return Diagnosis(estimates, reason, rate_drift, index_drift, limit_drift, float(misses.mean()), standard_error)


def choose(errors: ArrayLike, *, first_stage: float = 0) -> Diagnosis:
    """The diagnosis of whichever model, Aitken's or the invariant one, better predicts the earlier stages."""
    geometric = diagnose(estimate(errors, "aitken", first_stage=first_stage))
    invariant = diagnose(estimate(errors, "centred", first_stage=first_stage))
    return geometric if geometric.standard_error < invariant.standard_error else invariant

"""What the stop policy can say of a run."""

from enum import StrEnum


class Verdict(StrEnum):
    TOO_EARLY = "too-early"
    IMPROVING = "improving"
    PLATEAU = "plateau"
    CONVERGED = "converged"
    OVERFITTING = "overfitting"
    DIVERGED = "diverged"
    STUCK = "stuck"
    TARGET_REACHED = "target-reached"
    TARGET_UNREACHABLE = "target-unreachable"
    OUTCLASSED = "outclassed"
    """Given by the run's sweep, and never by the stop policy."""

    @property
    def stop(self) -> bool:
        return self not in (Verdict.TOO_EARLY, Verdict.IMPROVING, Verdict.PLATEAU)


class Trend(StrEnum):
    """What the curve has been doing. It is advice for a person, and never a stop."""

    ORDINARY = "ordinary"
    STUCK = "stuck"
    WORSENING = "worsening"

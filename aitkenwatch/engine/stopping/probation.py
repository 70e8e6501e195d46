"""Whoever resumes a stopped run wants more of it, so acting on a forecast again takes new evidence."""

from aitkenwatch.engine.curves.run_curves import RunCurves
from aitkenwatch.engine.stopping.verdict import Verdict

RECOVERY_POINTS, RECOVERY_SHARE = 8, 0.1
"""Chosen: how much of a run, in points and as a share, it takes to outweigh a stop."""
_PLAIN_FACTS = (Verdict.DIVERGED, Verdict.TARGET_REACHED)


def has_too_little_new(run: RunCurves, verdict: Verdict) -> bool:
    """For a run whose latest resume followed a stop."""
    if run.resumed_at is None or not verdict.stop or verdict in _PLAIN_FACTS:
        return False
    curve = run.metric.curve
    return len(curve.since(run.resumed_at)) <= max(RECOVERY_POINTS, RECOVERY_SHARE * len(curve))

"""The estimators of Pilla, Kamarthi and Lindsay, for any smoothly convergent sequence.

>>> from aitkenwatch import aitken
>>> errors = [2 + 50 / n for n in range(1, 41)]
>>> estimates = aitken.estimate(errors, first_stage=1)
>>> round(float(estimates.limit[-1]), 6), float(estimates.stages_to(2.49)[-1])
(2.0, 63.0)

They take third differences, so noise and rounding ruin them: use `aitkenwatch.forecast` on real logs.
"""

from aitkenwatch.aitken.diagnostics import Diagnosis, backward_errors, choose, diagnose
from aitkenwatch.aitken.estimators import METHODS, Estimates, Method, estimate
from aitkenwatch.aitken.family import Trajectory
from aitkenwatch.aitken.stopping import first_stage_of, limit_rule, naive_rule, window_rule

__all__ = [
    "METHODS",
    "Diagnosis",
    "Estimates",
    "Method",
    "Trajectory",
    "backward_errors",
    "choose",
    "diagnose",
    "estimate",
    "first_stage_of",
    "limit_rule",
    "naive_rule",
    "window_rule",
]

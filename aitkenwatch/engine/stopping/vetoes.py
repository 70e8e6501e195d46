"""Reasons not to stop that the metric's curve cannot show. To add one: a kind, a test in `_TESTS`, and its words."""

import math
from collections.abc import Callable
from enum import Enum, auto

from aitkenwatch.engine.curves.curve import MIN_POINTS, Curve
from aitkenwatch.engine.curves.run_curves import RunCurves
from aitkenwatch.engine.curves.smoothing import median, part_means

FRESH_POINTS = 5
FRESH_SHARE = 0.02
"""Tuned: after a resume, a stop waits for this many points of the metric and this share of the run."""
_SCORE_PARTS = 24
_SCORE_SLACK = 0.002
"""Tuned: a score is averaged in this many parts, and a gain under this share of its range is none."""


class Veto(Enum):
    CALLER = auto()
    GAME_LOSS = auto()
    SPARSE_VALIDATION = auto()
    JUST_RESUMED = auto()
    LATEST_IS_NAN = auto()
    SCORE_IMPROVING = auto()

    @property
    def standing(self) -> bool:
        """Whether it comes from what the run logs, and so is worth a mention even when no stop is due."""
        return self in (Veto.GAME_LOSS, Veto.SPARSE_VALIDATION)


def _just_resumed(run: RunCurves) -> bool:
    if run.resumed_at is None:
        return False
    curve = run.metric.curve
    fresh = len(curve) - int(curve.step.searchsorted(run.resumed_at))
    return fresh < max(FRESH_POINTS, FRESH_SHARE * len(curve))


def _is_improving(score: Curve) -> bool:
    """Whether a rising score has lately set a record, or is still climbing through its noise."""
    if len(score) < 2:
        return False
    if len(score) < MIN_POINTS:
        earlier = score.loss[: -min(2, len(score) - 1)]
        return bool(score.loss[-2:].max() > earlier.max())
    level = part_means(score, (score.step[-1] - score.step[0]) / _SCORE_PARTS).loss
    third = max(3, len(level) // 3)
    if len(level) <= third:
        return True
    slack = _SCORE_SLACK * float(level.max() - level.min())
    recent, before = level[-third:], level[:-third]
    set_a_record = recent.max() > before.max() + slack
    return bool(set_a_record or median(recent) > median(before[-third:]) + slack)


_TESTS: dict[Veto, Callable[[RunCurves], bool]] = {
    Veto.CALLER: lambda run: bool(run.reason_to_go_on),
    Veto.GAME_LOSS: lambda run: run.game is not None,
    Veto.SPARSE_VALIDATION: lambda run: run.sparse_validation_name is not None,
    Veto.JUST_RESUMED: _just_resumed,
    Veto.LATEST_IS_NAN: lambda run: not math.isfinite(run.metric.curve.loss[-1]),
    Veto.SCORE_IMPROVING: lambda run: any(_is_improving(score.curve.finite()) for score in run.scores),
}


def veto_of(run: RunCurves, standing_only: bool = False) -> Veto | None:
    """The first that applies."""
    for veto, applies in _TESTS.items():
        if (veto.standing or not standing_only) and applies(run):
            return veto
    return None

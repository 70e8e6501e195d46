"""Reasons not to stop that a forecast cannot weigh.

To add one: a `Hold`, a function that finds it, its place in a list here, and its words in `reasons`.
"""

from collections.abc import Callable

from aitkenwatch.engine.stopping.vetoes import changes, meaning, rate
from aitkenwatch.engine.stopping.vetoes.case import Case, Hold, Veto

__all__ = ["Case", "Hold", "Test", "Veto", "first_veto"]

Test = Callable[[Case], Veto | None]

STANDING: tuple[Test, ...] = (meaning.guessed_metric, meaning.game_loss, meaning.sparse_validation)
"""These come from what the run logs, and are worth a mention even when no stop is due."""
AGAINST_FAILURE: tuple[Test, ...] = (meaning.caller, meaning.just_resumed)
_AGAINST_THE_REST: tuple[Test, ...] = (*AGAINST_FAILURE, meaning.guessed_metric, meaning.game_loss, changes.ramp)
AGAINST_STUCK: tuple[Test, ...] = (*_AGAINST_THE_REST, meaning.measure_learning)
AGAINST_TARGET: tuple[Test, ...] = (
    *_AGAINST_THE_REST,
    meaning.sparse_validation,
    meaning.latest_is_nan,
    changes.spike,
    meaning.measure_improving,
)
AGAINST_FORECAST: tuple[Test, ...] = (
    *AGAINST_TARGET,
    changes.climb,
    changes.young_regime,
    changes.cycles,
    meaning.recovering,
    rate.restart_likely,
    meaning.late_start,
    meaning.validation_lags,
    rate.rate_still_high,
    rate.decay_ahead,
    rate.rate_cut_possible,
)


def first_veto(case: Case, tests: tuple[Test, ...]) -> Veto | None:
    return next(filter(None, (test(case) for test in tests)), None)

"""What a complete curve really did after a cut, in the terms in which the model forecasts it."""

from typing import NamedTuple

import numpy as np

from aitkenwatch.aitken.family import Floats
from aitkenwatch.engine.curves.curve import Curve
from aitkenwatch.engine.curves.truth import true_losses
from aitkenwatch.engine.model.features import Features
from aitkenwatch.engine.model.parts import gain_given_up

FINAL, BEST_LOGGED, BEST_LEVEL = range(3)
"""The three ends whose distributions are forecast. Each is counted from its own value so far."""
ENDS = 3


class Outcome(NamedTuple):
    """In units. Past its last step, a curve is taken to have stayed where it ended."""

    curve: Floats
    """At the knots."""
    ends: Floats
    """The value and the best still to be logged by the horizon, and the best level still to come in the whole run."""
    knots_reached: int


def ends_so_far(features: Features) -> Floats:
    """The losses from which the ends are counted."""
    return np.array([features.level, features.best_logged, features.best])


def outcome_of(features: Features, whole: Curve) -> Outcome | None:
    """`whole` holds losses, turned as those of `features` are. None if too little of it lies after the cut."""
    seen = features.smoothed.curve
    whole = whole.since(seen.step[0])
    steps = features.knot_steps
    future = whole.loss[len(whole.until(seen.step[-1])) :]
    gain = gain_given_up(seen, whole) if len(future) else None
    if gain is None:
        return None
    losses = true_losses(features.smoothed, whole, steps)
    reached = np.isfinite(losses)
    losses[~reached] = whole.final()
    if features.planned:
        losses[-1] = whole.final()
    else:
        future = future[: max(1, len(whole.until(steps[-1])) - len(seen))]
    ends = np.array([losses[-1], future.min(), features.best - gain])
    return Outcome(
        curve=features.units_of(features.change_to(losses)),
        ends=features.units_of(features.change_to(ends) - features.change_to(ends_so_far(features))),
        knots_reached=len(steps) if features.planned else int(reached.sum()),
    )

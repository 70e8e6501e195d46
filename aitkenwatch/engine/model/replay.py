"""A finished run, forecast from the cut at which a live one stands, beside what it really went on to do."""

from typing import NamedTuple

import numpy as np

from aitkenwatch.aitken.family import Floats
from aitkenwatch.engine.curves.curve import Curve
from aitkenwatch.engine.curves.smoothing import GRID, median
from aitkenwatch.engine.model.features import Features
from aitkenwatch.engine.model.network import MIDDLE, Belief
from aitkenwatch.engine.model.outcome import FINAL, Outcome, ends_so_far

_BLOW_UP_CHANGE, _BLOW_UP_MISS = 0.7, 3.0
"""Tuned: a run has blown up if its loss doubled, and ended this many units over its forecast."""
_SETTLED_SHARE, _SETTLED_POINTS = 0.08, 3
"""Tuned: where a run settled is the median of this last share of its points, and of at least this many."""


class Replay(NamedTuple):
    """It keeps no curve, and its values are in the metric's own unit."""

    outline: Floats
    so_far: Floats
    ends: Floats
    settled: Floats
    """Its final value, without the luck of its last points."""
    changes: Floats
    """From `so_far` to `ends`."""
    end_misses: Floats
    curve_misses: Floats
    """What came true less what was forecast, in its own units."""
    traits: Floats
    wiggles: Floats

    @property
    def blew_up(self) -> bool:
        """A late drop comes from the schedule and repeats. A blow-up is mostly chance, even between twins."""
        return bool(self.changes[FINAL] > _BLOW_UP_CHANGE and self.end_misses[FINAL] > _BLOW_UP_MISS)


def traits_of(features: Features, belief: Belief) -> Floats:
    smoothed = features.smoothed
    traits = {
        "scale": np.log(features.scale),
        "doubt": np.log(belief.ends.spread[FINAL] * features.scale),
        "length": np.log(smoothed.span),
        "points": np.log(len(smoothed.curve)),
        "noise": np.log(smoothed.noise + 1e-4),
        "rate": 0.0 if features.schedule is None else 3 * features.schedule.rate,
        "expected change": belief.ends.mean[FINAL],
    }
    return np.array(list(traits.values()))


def outline_losses(features: Features) -> Floats:
    return features.smoothed.loss(features.smoothed.level + features.outline)


def wiggles_of(features: Features) -> Floats:
    """The bends of the later half, scaled to unit length. Runs that see the same batches have the same ones."""
    late = features.smoothed.grid[GRID // 2 :: 2]
    bends = late[2:] - 2 * late[1:-1] + late[:-2]
    return np.asarray(bends / (np.sqrt(bends @ bends) + 1e-9))


def replay_of(features: Features, belief: Belief, outcome: Outcome, whole: Curve) -> Replay:
    """`whole` holds its complete losses."""
    so_far, changes = ends_so_far(features), features.change_of(outcome.ends)
    turn = features.direction.turn
    return Replay(
        outline=turn(outline_losses(features)),
        so_far=turn(so_far),
        ends=turn(features.loss_after(features.change_to(so_far) + changes)),
        settled=turn(np.array(median(whole.loss[-max(_SETTLED_POINTS, int(_SETTLED_SHARE * len(whole))) :]))),
        changes=changes,
        end_misses=outcome.ends - belief.ends.mean,
        curve_misses=outcome.curve - belief.band[MIDDLE],
        traits=traits_of(features, belief),
        wiggles=wiggles_of(features),
    )

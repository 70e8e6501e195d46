"""Finds where a loss has risen by more than its noise, and whether it has come back down."""

from dataclasses import dataclass

import numpy as np

from aitkenwatch.aitken.family import Floats
from aitkenwatch.engine.curves.curve import Curve
from aitkenwatch.engine.curves.smoothing import Smoothed

RISE_SIGMAS = 6.0
"""Tuned: the least rise, in deviations of a block. Real noise has heavy tails."""
LEAST_JUMP = 0.02
LEAST_CLIMB = 0.08
"""Tuned: the least rise in height, which is about a share of the loss, if it is sudden and if it is gradual."""
_JUMP_BLOCKS = 2
"""Derived: a jump that falls within a block is spread over two."""
_SUDDEN_SHARE = 0.6
"""Tuned: a rise is sudden if this share of it comes in one jump."""
_RIPPLE = 0.25
"""Tuned: a rise under this share of what is left of the one before is only a ripple on it."""
_LEVEL_BLOCKS = 5
_DROP_SIGMAS = 3.0
"""Tuned: a sudden drop follows this many level blocks, and passes the lowest so far by this many deviations."""


@dataclass(frozen=True)
class Rise:
    """Steps are those of logged points, and levels are losses."""

    last_before: float
    start: float
    top: float
    """Where it had all but stopped rising."""
    healed: float | None
    """Where the loss was back at its level before the rise."""
    sudden: bool
    level_before: float


def _median_of_three(height: Floats) -> Floats:
    """Removes single outliers, and leaves edges where they are. The last block has to be confirmed by the next."""
    middle = np.sort(np.stack((height[:-2], height[1:-1], height[2:])), axis=0)[1]
    return np.concatenate((height[:1], middle, [min(height[-2], height[-1])]))


def _swings(level: list[float], threshold: float) -> list[tuple[int, int]]:
    """Each trough and the peak after it, where the two differ by the threshold. The last may still be rising."""
    swings = []
    trough, peak = 0, None
    for place, height in enumerate(level):
        if peak is None:
            if height <= level[trough]:
                trough = place
            elif height - level[trough] > threshold:
                peak = place
        elif height > level[peak]:
            peak = place
        elif level[peak] - height > threshold:
            swings.append((trough, peak))
            trough, peak = place, None
    return swings if peak is None else [*swings, (trough, peak)]


def _without_ripples(swings: list[tuple[int, int]], level: Floats) -> list[tuple[int, int]]:
    """A loss that has blown up is also far noisier, and that noise must not hide the rise on which it rides."""
    kept: list[tuple[int, int]] = []
    for trough, peak in swings:
        left_of_the_last = level[trough] - level[kept[-1][0]] if kept else 0.0
        if level[peak] - level[trough] > _RIPPLE * left_of_the_last:
            kept.append((trough, peak))
    return kept


def _first_point_above(curve: Curve, after: float, level: float) -> int:
    first = int(curve.step.searchsorted(after, side="right"))
    return first + int((curve.loss[first:] > level).argmax())


def _rise_between(smoothed: Smoothed, level: Floats, trough: int, peak: int, threshold: float) -> Rise | None:
    size = level[peak] - level[trough]
    climb = level[trough : peak + 1]
    jumps = np.append(climb[_JUMP_BLOCKS:], climb[-1]) - climb[:-1]
    steepest = int(jumps.argmax())
    sudden = bool(jumps[steepest] > max(threshold, _SUDDEN_SHARE * size))
    if not sudden and size < LEAST_CLIMB:
        return None

    steps, curve = smoothed.block_steps, smoothed.curve
    foot = trough + steepest if sudden else trough
    first_raised = level[foot] + (jumps[steepest] / 2 if sudden else 0.0)
    start = _first_point_above(curve, steps[foot], float(smoothed.loss(first_raised)))
    top = trough + int((climb >= level[peak] - threshold / 2).argmax())
    is_back = level[peak:] <= level[foot] + threshold / 2
    return Rise(
        last_before=float(curve.step[start - 1]),
        start=float(curve.step[start]),
        top=float(curve.step[start] if sudden and top <= foot + _JUMP_BLOCKS else steps[top]),
        healed=float(steps[peak + is_back.argmax()]) if is_back.any() else None,
        sudden=sudden,
        level_before=float(smoothed.loss(level[foot])),
    )


def rises_in(smoothed: Smoothed) -> list[Rise]:
    """In order of time."""
    threshold = max(RISE_SIGMAS * smoothed.noise, LEAST_JUMP)
    if (smoothed.raw - np.minimum.accumulate(smoothed.raw)).max() <= threshold:
        return []
    level = _median_of_three(smoothed.raw)
    swings = _without_ripples(_swings(level.tolist(), threshold), level)
    rises = (_rise_between(smoothed, level, trough, peak, threshold) for trough, peak in swings)
    return [rise for rise in rises if rise is not None]


def last_sudden_drop(smoothed: Smoothed) -> float | None:
    """The step at which a loss last fell at once from a level stretch, as it does when the rate is cut."""
    level = _median_of_three(smoothed.raw)
    edges = np.arange(_LEVEL_BLOCKS, len(level) - _JUMP_BLOCKS)
    drop = np.minimum.accumulate(level)[edges] - level[edges + _JUMP_BLOCKS]
    was_level = level[edges - _LEVEL_BLOCKS] - level[edges] < drop / 2
    edges = edges[was_level & (drop > max(_DROP_SIGMAS * smoothed.noise, LEAST_CLIMB))]
    return float(smoothed.block_steps[edges[-1] + 1]) if len(edges) else None

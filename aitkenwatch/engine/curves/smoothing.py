"""A noisy curve of any length, as a fixed number of block means on a logarithmic scale."""

from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np
from numpy.typing import NDArray

from aitkenwatch.aitken.family import Floats
from aitkenwatch.engine.curves.curve import MIN_POINTS, Curve

GRID = 256
"""Tuned: enough blocks to show a late bend, and few enough that a forecast costs the same for any log."""
POSITIONS = np.arange(1, GRID + 1) / GRID
"""Where the grid lies, as shares of the run so far."""
PARTS = 40
"""A best level is the lowest mean over a fortieth of the run, so that one lucky batch cannot set it."""

_LEVEL_WINDOWS = (1, 3, 5, 8, 13, 21, 34, 55)
_LEVEL_SIGMAS = 1.5
"""Tuned: the windows, in blocks, over which the present level is estimated, and how closely they must agree."""
_SPIKE_SIGMAS = 4.0
"""Tuned: a block is held within this many deviations of the median of its neighbours."""
_NEIGHBOURS = 5
_MEDIAN_BEND = 1.652
"""Derived: for Gaussian noise the median absolute second difference is 0.6745 * sqrt(6) deviations."""
_DEEPEST_FALL = 30
LARGEST_HEIGHT = 709.0
"""Derived: heights are kept where `exp` and `log` of a float64 neither vanish nor overflow."""
_FLOOR_BELOW_MEDIANS = 3
_FLOOR_BELOW_SHARE = 0.3
"""Tuned: a loss that goes below zero gets a floor well under its lowest value, so that it can go on falling."""

_KEPT_LENGTHS = 64
"""Chosen: the series of a run, and the runs of a sweep, are mostly of a few lengths."""

_FRESH_POINTS = 12
_FRESH_PART = 16
"""Tuned: the end of a curve is its last 12 points or its last sixteenth, whichever is longer."""
_GIANT_SPREADS = 8
_GIANT_SHARE = 0.5
"""Tuned: a giant value stands this many ordinary excursions, and this share of the level, over the median."""


@dataclass(frozen=True)
class Smoothed:
    """Heights are `log(loss - floor)`, which makes everything downstream free of the loss's unit."""

    curve: Curve
    origin: float
    """One logging interval before the first step."""
    span: float
    floor: float
    signed: bool
    """Whether the loss has gone below zero, and so has no natural floor."""
    block_steps: Floats
    """The last step of each of at most GRID blocks of points."""
    raw: Floats
    """The heights of their means."""
    calm: Floats
    """The same with spikes clipped."""
    grid: Floats
    """`calm` at POSITIONS."""
    rate: Floats | None
    """The learning rate at POSITIONS, as a share of its peak."""
    noise: float
    """The standard deviation of a block's height."""
    level: float
    """The smoothed height now."""

    @property
    def now(self) -> float:
        return self.origin + self.span

    def height(self, loss: Floats | float) -> Floats:
        least = np.exp(self.level - _DEEPEST_FALL)
        return np.log(np.maximum(np.subtract(loss, self.floor), least))

    def loss(self, height: Floats | float) -> Floats:
        values: Floats = np.exp(np.minimum(height, LARGEST_HEIGHT)) + self.floor
        return values if self.signed else np.maximum(values, 0.0)


def median(values: Floats) -> float:
    """The upper median; np.median costs ten times as much on arrays this small."""
    ordered = values.copy()
    ordered.sort()
    return float(ordered[len(values) // 2])


def block_means(values: Floats, edges: NDArray[np.intp]) -> Floats:
    starts = edges[:-1]
    means: Floats = np.add.reduceat(values, starts) / (edges[1:] - starts)
    return means


@lru_cache(maxsize=_KEPT_LENGTHS)
def even_blocks(points: int, blocks: int) -> tuple[NDArray[np.intp], NDArray[np.intp], Floats]:
    """Where each starts, its last point and its size."""
    edges = np.arange(blocks + 1) * points // blocks
    return edges[:-1], edges[1:] - 1, np.diff(edges).astype(np.float64)


def part_means(curve: Curve, width: float) -> Curve:
    """The mean loss of each stretch of `width` steps, counted back from the end, at the stretch's middle step."""
    count = int((curve.step[-1] - curve.step[0]) / width + 0.5)
    if count >= len(curve):
        return curve
    last_steps = curve.step[-1] - width * np.arange(max(count, 1) - 1, -1, -1)
    edges = np.concatenate(([0], curve.step.searchsorted(last_steps, side="right")))
    is_filled = np.concatenate(([True], edges[1:] > edges[:-1]))
    edges = edges[is_filled]
    middles = (edges[:-1] + edges[1:]) // 2
    return curve[middles].with_values(block_means(curve.loss, edges))


def _floor(loss: Floats, lowest: float) -> float:
    """A value under every loss, so that each has a logarithm above it."""
    if lowest > 0:
        return 0.0
    if lowest < 0:
        return lowest - _FLOOR_BELOW_MEDIANS * (median(loss) - lowest) - _FLOOR_BELOW_SHARE * abs(lowest)
    if not loss.any():
        return -1e-100
    return -float(loss[loss > 0].min()) / 2


def _noise(height: Floats) -> float:
    """Second differences cancel the trend, and their median ignores spikes."""
    recent = height[-max(MIN_POINTS - 1, len(height) // 2) :]
    bends = recent[2:] - 2 * recent[1:-1] + recent[:-2]
    return median(np.abs(bends)) / _MEDIAN_BEND


def _running_median(values: Floats) -> Floats:
    """Of each five in a row. The lowest and the highest of the outer four cannot be it, which leaves three."""
    lower, higher = np.minimum(values[:-1], values[1:]), np.maximum(values[:-1], values[1:])
    one, other = np.maximum(lower[:-3], lower[3:]), np.minimum(higher[:-3], higher[3:])
    return np.minimum(np.maximum(values[2:-2], np.minimum(one, other)), np.maximum(one, other))


def _clip_spikes(height: Floats, noise: float) -> Floats:
    # The last points have no later neighbours, so they are held to the level just before them.
    after = min(median(height[-_NEIGHBOURS:]), height[-1])
    padded = np.concatenate((height[:1], height[:1], height, [after, after]))
    middle = _running_median(padded)
    room = _SPIKE_SIGMAS * noise
    return np.asarray(np.minimum(np.maximum(height, middle - room), middle + room))


@cache
def _line_ends(available: int) -> tuple[Floats, Floats]:
    """Weights that give the end of a least-squares line through each window, and their noise gains."""
    windows = [window for window in _LEVEL_WINDOWS if window <= available]
    weights = np.zeros((len(windows), windows[-1]))
    for row, window in zip(weights, windows, strict=True):
        row[-window:] = (6 * np.arange(1, window + 1) - 2 * (window + 1)) / (window * (window + 1))
    return weights, np.linalg.norm(weights, axis=1)


def _level(calm: Floats, noise: float) -> float:
    """Lepski's rule: the longest window whose estimate agrees, within noise, with every shorter one."""
    weights, gains = _line_ends(min(len(calm) // 2, _LEVEL_WINDOWS[-1]))
    estimates = weights @ calm[-weights.shape[1] :]
    margin = _LEVEL_SIGMAS * noise * gains
    agree = np.maximum.accumulate(estimates - margin) <= np.minimum.accumulate(estimates + margin)
    return float(estimates[np.count_nonzero(agree) - 1])


def _rate_on_grid(lr: Floats | None, position: Floats) -> Floats | None:
    if lr is None:
        return None
    known = (lr >= 0) & (lr < np.inf)
    rates = lr[known]
    peak = rates.max(initial=0.0)
    return np.interp(POSITIONS, position[known], rates / peak) if peak else None


def without_fresh_spike(curve: Curve) -> Curve:
    """Level one or two giant values near the end: until there are more, they say nothing of a blow-up."""
    fresh = max(_FRESH_POINTS, len(curve) // _FRESH_PART)
    start = len(curve) - min(fresh, len(curve) // 2)
    tail = curve.loss[start:]
    lowest = tail.min()
    if tail.max() - lowest < _GIANT_SHARE * abs(lowest):
        return curve
    places = [len(tail) // 2, len(tail) - 3]
    middle, third_highest = np.partition(tail, places)[places]
    room = max(_GIANT_SPREADS * (third_highest - middle), _GIANT_SHARE * abs(middle))
    giant = (tail - middle > room) & (tail > curve.loss[start - 1])
    if not giant.any():
        return curve
    return curve.with_values(np.concatenate((curve.loss[:start], np.where(giant, middle, tail))))


def _blocks(curve: Curve) -> Curve:
    """At most GRID means, each at the last step of its block."""
    if len(curve) <= GRID:
        return curve
    starts, lasts, sizes = even_blocks(len(curve), GRID)
    return curve[lasts].with_values(np.add.reduceat(curve.loss, starts) / sizes)


def smooth(curve: Curve) -> Smoothed:
    """Summarise a curve of at least MIN_POINTS points, all finite."""
    first_interval = (curve.step[4] - curve.step[0]) / 4
    origin = float(curve.step[0] - first_interval)
    span = float(curve.step[-1]) - origin
    blocks = _blocks(curve)
    position = (blocks.step - origin) / span
    lowest = float(blocks.loss.min())
    floor = _floor(blocks.loss, lowest)
    raw = np.log(blocks.loss - floor)
    noise = _noise(raw)
    calm = _clip_spikes(raw, noise)
    return Smoothed(
        curve=curve,
        origin=origin,
        span=span,
        floor=floor,
        signed=lowest < 0,
        block_steps=blocks.step,
        raw=raw,
        calm=calm,
        grid=np.interp(POSITIONS, position, calm),
        rate=_rate_on_grid(blocks.lr, position),
        noise=noise,
        level=_level(calm, noise),
    )

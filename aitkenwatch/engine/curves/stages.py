"""A noisy curve of any length, as a fixed number of stages on a logarithmic scale."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from aitkenwatch.aitken.family import Floats
from aitkenwatch.engine.curves.curve import Curve

MIN_POINTS = 8
GRID = 256
POSITIONS = np.arange(1, GRID + 1) / GRID
"""Where the grid lies, as shares of the run so far."""
LEVEL_WINDOWS = (1, 3, 5, 8, 13, 21, 34, 55)
SPIKE_SIGMAS = 4.0
PARTS = 40
"""A best level is the lowest mean over a fortieth of the run, so that one lucky batch cannot set it."""


@dataclass(frozen=True)
class Stages:
    """Heights are `log(loss - floor)`, which makes everything downstream free of the loss's unit."""

    curve: Curve
    origin: float
    """One logging interval before the first step."""
    span: float
    floor: float
    signed: bool
    """Whether the loss has gone below zero, and so has no natural floor."""
    position: Floats
    raw: Floats
    """Heights of at most GRID block means, at `position`."""
    calm: Floats
    """The same with spikes clipped."""
    grid: Floats
    """`calm` at POSITIONS."""
    rate: Floats | None
    """The learning rate at POSITIONS, as a share of its peak."""
    noise: float
    level: float
    """The smoothed height now."""

    @property
    def now(self) -> float:
        return self.origin + self.span

    def height(self, loss: Floats | float) -> Floats:
        return np.log(np.maximum(np.subtract(loss, self.floor), np.exp(self.level - 30)))

    def loss(self, height: Floats | float) -> Floats:
        values: Floats = np.exp(np.minimum(height, 709.0)) + self.floor
        return values if self.signed else np.maximum(values, 0.0)


def median(values: Floats) -> float:
    """The upper median; np.median costs ten times as much on arrays this small."""
    return float(np.sort(values)[len(values) // 2])


def _block_means(values: Floats, edges: np.typing.NDArray[np.intp]) -> Floats:
    return np.asarray(np.add.reduceat(values, edges[:-1]) / (edges[1:] - edges[:-1]))


def part_means(curve: Curve, width: float) -> tuple[Floats, Floats]:
    """The middle step and the mean loss of each stretch of `width` steps, counted back from the end."""
    count = int((curve.step[-1] - curve.step[0]) / width + 0.5)
    if count >= len(curve):
        return curve.step, curve.loss
    cuts = curve.step.searchsorted(curve.step[-1] - width * np.arange(count - 1, -1, -1), side="right")
    edges = np.concatenate(([0], cuts if count else [len(curve)]))
    edges = edges[np.concatenate(([True], edges[1:] > edges[:-1]))]
    return curve.step[(edges[:-1] + edges[1:]) // 2], _block_means(curve.loss, edges)


def _floor(loss: Floats) -> tuple[float, bool]:
    lowest = float(loss.min())
    if lowest > 0:
        return 0.0, False
    if lowest == 0:
        return -0.5 * float(loss[loss > 0].min()) if loss.any() else -1e-100, False
    return lowest - 3 * (median(loss) - lowest) - 0.3 * abs(lowest), True


def _clip_spikes(height: Floats, noise: float) -> Floats:
    # The last points have no later neighbours, so they are held to the level just before them.
    recent = median(height[-5:])
    padded = np.concatenate((height[:1], height[:1], height, [min(recent, height[-1])] * 2))
    neighbours = np.stack([padded[shift : shift + len(height)] for shift in range(5)], axis=1)
    neighbours.sort(axis=1)
    middle = neighbours[:, 2]
    return np.asarray(np.minimum(np.maximum(height, middle - SPIKE_SIGMAS * noise), middle + SPIKE_SIGMAS * noise))


@cache
def _line_ends(available: int) -> tuple[Floats, Floats]:
    """Weights that give the end of a straight line through each window, and their noise gains."""
    windows = [window for window in LEVEL_WINDOWS if window <= available]
    weights = np.zeros((len(windows), windows[-1]))
    for row, window in zip(weights, windows, strict=True):
        row[-window:] = (6 * np.arange(1, window + 1) - 2 * (window + 1)) / (window * (window + 1))
    return weights, np.linalg.norm(weights, axis=1)


def _level(calm: Floats, noise: float) -> float:
    """Lepski's rule: the longest window whose estimate agrees, within noise, with every shorter one."""
    weights, gains = _line_ends(min(len(calm) // 2, LEVEL_WINDOWS[-1]))
    ends, margin = weights @ calm[-weights.shape[1] :], 1.5 * noise * gains
    agree = np.maximum.accumulate(ends - margin) <= np.minimum.accumulate(ends + margin)
    return float(ends[np.count_nonzero(agree) - 1])


def _rate(lr: Floats | None, position: Floats) -> Floats | None:
    if lr is None:
        return None
    known = np.isfinite(lr) & (lr >= 0)
    if not known.any() or not (peak := lr[known].max()):
        return None
    return np.asarray(np.interp(POSITIONS, position[known], lr[known] / peak))


def without_fresh_spike(curve: Curve) -> Curve:
    """Leave out one or two giant values near the end: until there are more, they say nothing of a blow-up."""
    start = len(curve) - min(max(12, len(curve) // 16), len(curve) // 2)
    tail = curve.loss[start:]
    if tail.max() - tail.min() < 0.5 * abs(tail.min()):
        return curve
    middle, upper = np.partition(tail, places := [len(tail) // 2, len(tail) - 3])[places]
    giant = tail - middle > max(8 * (upper - middle), 0.5 * abs(middle))
    giant &= tail > curve.loss[start - 1]
    if not giant.any():
        return curve
    return curve.with_values(np.concatenate((curve.loss[:start], np.where(giant, middle, tail))))


def stages_of(curve: Curve) -> Stages:
    """Summarise a curve of at least MIN_POINTS points, all finite."""
    step, loss, lr = curve.step, curve.loss, curve.lr
    origin = float(step[0] - (step[4] - step[0]) / 4)
    span = float(step[-1]) - origin
    floor, signed = _floor(loss) if len(loss) <= GRID else (0.0, False)
    if len(loss) > GRID:
        edges = np.arange(GRID + 1) * len(loss) // GRID
        step, lr = step[edges[1:] - 1], None if lr is None else lr[edges[1:] - 1]
        loss = _block_means(loss, edges)
        floor, signed = _floor(loss)
    position = (step - origin) / span
    raw = np.log(loss - floor)
    recent = raw[-max(MIN_POINTS - 1, len(raw) // 2) :]
    bends = recent[2:] - 2 * recent[1:-1] + recent[:-2]
    # For Gaussian noise the median absolute second difference is 0.6745 * sqrt(6) deviations.
    noise = median(np.abs(bends)) / 1.652
    calm = _clip_spikes(raw, noise)
    grid = np.interp(POSITIONS, position, calm)
    level = _level(calm, noise)
    return Stages(curve, origin, span, floor, signed, position, raw, calm, grid, _rate(lr, position), noise, level)

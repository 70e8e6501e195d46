"""What the network is shown: the outline, the family's fits, the noise and the schedule, all free of units.

The factors and offsets here only bring each input to about unit size, and the small terms keep logarithms finite.
None is tuned, but the fitted parameters depend on every one, and on their order.
"""

import math

import numpy as np

from aitkenwatch.aitken.family import Floats
from aitkenwatch.engine.curves.schedule import AHEAD
from aitkenwatch.engine.curves.smoothing import GRID, POSITIONS, median
from aitkenwatch.engine.model.features import LATER_HALF, OUTLINE_EDGES, Features, outline_of, scale_of
from aitkenwatch.engine.model.fits import fit_family

Inputs = dict[str, float]

_LARGEST_INPUT = 8.0
_MOST_POINTS = 20_000
"""No curve that was fitted on is longer."""
_RATE_SAMPLES = np.array([0, 31, 79, 127, 175, 207, 235, 255])
_SHAPES = ("warm-up", "constant", "linear", "cosine", "step", "other")
_SCHEDULE_INPUTS = len(_RATE_SAMPLES) + len(AHEAD) // 2 + len(_SHAPES) + 6
_TRAINING_INPUTS = len(OUTLINE_EDGES) - 1 + 5
_HEIGHT, _LOSS, _BY_SUMMED_RATE, _TRAINING = range(4)
"""The rows to which the family is fitted."""


def _listed(inputs: Inputs) -> Floats:
    return np.fromiter(inputs.values(), np.float64)


def _shape(features: Features) -> Floats:
    """The outline, its slopes and some landmarks, measured from the present level."""
    smoothed, parts = features.smoothed, features.parts.loss
    landmarks = {
        "best part": float(smoothed.height(features.best)),
        "last part": float(smoothed.height(parts[-1])),
        "last four parts": float(smoothed.height(parts[-4:].mean())),
        "lowest block": smoothed.calm.min(),
        "third last block": smoothed.raw[-3],
        "second last block": smoothed.raw[-2],
        "last block": smoothed.raw[-1],
    }
    heights = (features.outline, 3 * np.diff(features.outline), 3 * (_listed(landmarks) - smoothed.level))
    return np.arcsinh(np.concatenate(heights) / features.scale)


def _family_fits(features: Features) -> Floats:
    """Rows that the run has no data for repeat the first, and are then set to zero."""
    height = features.smoothed.grid - features.smoothed.level
    rows = np.tile(height, (4, 1))
    ahead = np.full(4, features.reach - 1)
    unit = np.full((4, 1), features.scale)
    rows[_LOSS] = np.expm1(np.minimum(height, 20.0))
    if features.rate is not None and features.schedule is not None:
        travelled = np.cumsum(features.rate + 1e-4)
        rows[_BY_SUMMED_RATE] = np.interp(POSITIONS, travelled / travelled[-1], height)
        ahead[_BY_SUMMED_RATE] *= features.schedule.future.mean() * GRID / travelled[-1]
    if features.train is not None:
        rows[_TRAINING] = features.train.grid - features.train.level
        unit[_TRAINING] = scale_of(outline_of(features.train), features.train.noise, features.reach)

    fits = fit_family(rows, ahead)
    fits.later[_LOSS] = np.log1p(np.maximum(fits.later[_LOSS], -0.98))
    fitted = np.arcsinh(np.concatenate((3 * fits.now, fits.later, 3 * fits.doubt, 10 * fits.residual), axis=1) / unit)
    fitted[_BY_SUMMED_RATE] *= features.schedule is not None
    fitted[_TRAINING] *= features.train is not None
    return np.asarray(fitted.ravel())


def _summary(features: Features) -> Inputs:
    smoothed = features.smoothed
    return {
        "has a plan": float(features.planned),
        "is validation": float(features.validation),
        "goes below zero": float(smoothed.signed),
        "log reach": math.log(features.reach),
        "share done": 2 / features.reach - 1,
        "points": 0.5 * math.log(min(len(smoothed.curve), _MOST_POINTS)) - 2,
        "scale": 0.5 * math.log(features.scale) + 1,
        "fall since the start": math.asinh(features.outline[0]),
        "fall since the first quarter": math.asinh(5 * features.outline[4]),
        "age of the best": 3 * (smoothed.now - features.best_step) / smoothed.span,
        "height over the best": math.asinh(30 * (smoothed.level - float(smoothed.height(features.best)))) / 2,
    }


def _noise(features: Features) -> Inputs:
    smoothed, scale = features.smoothed, features.scale
    change = np.diff(smoothed.raw)
    half = len(change) // 2
    late = change[half:] - median(change[half:])
    early = change[half // 2 : half + 1]
    power = float(late @ late) + 1e-18
    latest_size = np.abs(late[len(late) // 2 :]).mean() + 1e-6
    early_size = np.abs(early - median(early)).mean() + 1e-6
    return {
        "noise": 0.4 * math.log(smoothed.noise + 1e-5) + 2,
        "noise against the scale": 0.5 * math.log(smoothed.noise / scale + 1e-3) + 1,
        "the same with spikes": 0.5 * math.log(math.sqrt(power / len(late)) / scale + 1e-3) + 1,
        "growth of the noise": math.asinh(math.log(latest_size / early_size)),
        "memory": 2 * float(late[1:] @ late[:-1]) / power,
        "share of rises": 3 * float(np.count_nonzero(change[half:] > 0)) / len(late) - 1,
        "clipped spikes": math.asinh(10 * float((smoothed.raw[half:] - smoothed.calm[half:]).mean()) / scale),
    }


def _schedule(features: Features) -> Floats:
    rate, schedule = features.rate, features.schedule
    if rate is None or schedule is None:
        return np.zeros(_SCHEDULE_INPUTS)
    summary = {shape: float(schedule.shape == shape) for shape in _SHAPES} | {
        "rate": math.log(schedule.rate + 1e-3) / 3,
        "change in the last eighth": math.asinh(3 * math.log((rate[-1] + 1e-6) / (rate[-GRID // 8] + 1e-6))),
        "fall to come": schedule.rate - schedule.future[-1],
        "peak position": schedule.peak_position,
        "linear misfit": schedule.linear_misfit,
        "cosine misfit": schedule.cosine_misfit,
    }
    return np.concatenate((rate[_RATE_SAMPLES], schedule.future[1::2], _listed(summary)))


def _training(features: Features) -> Floats:
    train, smoothed = features.train, features.smoothed
    if train is None:
        return np.zeros(_TRAINING_INPUTS)
    outline = outline_of(train)
    scale = scale_of(outline, train.noise, features.reach)
    late = outline[LATER_HALF]
    comparable = not (train.signed or smoothed.signed)
    summary = {
        "is logged": 1.0,
        "scale": 0.5 * math.log(scale) + 1,
        "noise against the scale": 0.5 * math.log(train.noise / scale + 1e-3) + 1,
        "gap to the metric": math.asinh(3 * (smoothed.level - train.level)) if comparable else 0.0,
        "late change": math.asinh((late[4:].mean() - late[:4].mean()) / features.scale),
    }
    return np.concatenate((np.arcsinh(outline / scale), _listed(summary)))


def inputs_of(features: Features) -> Floats:
    groups = (
        _shape(features),
        _family_fits(features),
        _listed(_summary(features)),
        _listed(_noise(features)),
        _schedule(features),
        _training(features),
    )
    return np.clip(np.concatenate(groups), -_LARGEST_INPUT, _LARGEST_INPUT)

"""What the calibration network is shown: the fits, the curve's outline and the schedule, all free of units."""

import math
from dataclasses import dataclass

import numpy as np

from aitkenwatch.aitken.family import Floats
from aitkenwatch.engine.curves.schedule import AHEAD, Schedule, infer_schedule, named_rate
from aitkenwatch.engine.curves.stages import GRID, PARTS, POSITIONS, Stages, median, part_means
from aitkenwatch.engine.model.fits import fit_family

UNPLANNED_REACH = 4.0
"""With no plan, the horizon is this many times the steps so far."""
KNOTS = np.array([0.0, 0.08, 0.2, 0.36, 0.53, 0.7, 0.86, 1.0])
"""Where the forecast curve is given: shares of the way to the horizon, in the logarithm of the step."""
_OUTLINE = np.array([0, 4, 12, 28, 48, 72, 96, 120, 144, 164, 184, 200, 214, 226, 236, 244, 251, GRID])
_OUTLINE_WIDTHS = np.diff(_OUTLINE)
_RATE_SAMPLES = np.array([0, 31, 79, 127, 175, 207, 235, 255])
_SHAPES = ("warm-up", "constant", "linear", "cosine", "step", "other")


@dataclass(frozen=True)
class Situation:
    """A run at one moment, ready for the network."""

    stages: Stages
    reach: float
    """The horizon, in lengths of the run so far."""
    planned: bool
    schedule: Schedule | None
    scale: float
    """The change in height that is ordinary for this curve over this horizon: the network's unit."""
    part_width: float
    best: float
    """The lowest mean loss over `part_width` steps so far."""
    best_step: float
    outline: Floats
    inputs: Floats

    @property
    def decay_likely(self) -> bool:
        """A rate that was warmed up and is still held is usually let down before the plan ends."""
        held = (
            self.schedule is not None and self.schedule.shape == "constant" and self.schedule.peak_position > 1 / GRID
        )
        return held and self.planned and self.reach > 1.05

    @property
    def knot_steps(self) -> Floats:
        return np.asarray(self.stages.origin + self.stages.span * self.reach**KNOTS)


def _outline(grid: Floats) -> Floats:
    return np.add.reduceat(grid, _OUTLINE[:-1]) / _OUTLINE_WIDTHS


def _scale(stages: Stages, outline: Floats, reach: float) -> float:
    late = outline[7:]
    return float((late.max() - late.min()) * (0.1 + 0.6 * math.log(reach)) + 0.4 * stages.noise + 3e-4)


def _texture(stages: Stages, scale: float) -> list[float]:
    """How the noise behaves: its size over time, its skew, its memory and its spikes."""
    change = stages.raw[1:] - stages.raw[:-1]
    half = len(change) // 2
    late = change[half:] - median(change[half:])
    size, power = np.abs(late), float(late @ late) + 1e-18
    early = change[half // 2 : half + 1]
    return [
        0.4 * math.log(stages.noise + 1e-5) + 2,
        0.5 * math.log(stages.noise / scale + 1e-3) + 1,
        0.5 * math.log(math.sqrt(power / len(late)) / scale + 1e-3) + 1,
        math.asinh(math.log((size[len(size) // 2 :].mean() + 1e-6) / (np.abs(early - median(early)).mean() + 1e-6))),
        2 * float(late[1:] @ late[:-1]) / power,
        3 * float(np.count_nonzero(change[half:] > 0)) / len(late) - 1,
        math.asinh(10 * float((stages.raw[half:] - stages.calm[half:]).mean()) / scale),
    ]


def _schedule_inputs(rate: Floats | None, schedule: Schedule | None) -> Floats:
    if rate is None or schedule is None:
        return np.zeros(len(_RATE_SAMPLES) + len(AHEAD) // 2 + len(_SHAPES) + 6)
    summary = [
        math.log(schedule.rate + 1e-3) / 3,
        math.asinh(3 * math.log((rate[-1] + 1e-6) / (rate[-GRID // 8] + 1e-6))),
        schedule.rate - schedule.future[-1],
        schedule.peak_position,
        *schedule.misfits,
    ]
    flags = [float(schedule.shape == shape) for shape in _SHAPES]
    return np.concatenate((rate[_RATE_SAMPLES], schedule.future[1::2], flags, summary))


def situation_of(
    stages: Stages, total_steps: float | None, validation: bool, train: Stages | None, schedule_name: str | None = None
) -> Situation:
    """Describe a run whose plan, if it has one, lies ahead."""
    planned = total_steps is not None
    reach = UNPLANNED_REACH if total_steps is None else (total_steps - stages.origin) / stages.span
    rate = stages.rate if stages.rate is not None or train is None else train.rate
    if rate is None and planned:
        rate = named_rate(schedule_name, POSITIONS / reach)
    schedule = None if rate is None else infer_schedule(rate, reach, planned)
    height = stages.grid - stages.level
    outline = _outline(height)
    scale = _scale(stages, outline, reach)

    # The family is fitted to the height, to the loss itself, to the height against the summed learning rate,
    # and to the training curve. Rows without data repeat the first, and are masked below.
    rows = np.stack((height, np.expm1(np.minimum(height, 20.0)), height, height))
    ahead = np.full(4, reach - 1)
    if rate is not None and schedule is not None:
        travelled = np.cumsum(rate + 1e-4)
        rows[2] = np.interp(POSITIONS, travelled / travelled[-1], height)
        ahead[2] *= schedule.future.mean() * GRID / travelled[-1]
    unit = np.full((4, 1), scale)
    train_inputs = np.zeros(len(outline) + 5)
    if train is not None:
        rows[3] = train.grid - train.level
        train_outline = _outline(rows[3])
        unit[3] = train_scale = _scale(train, train_outline, reach)
        comparable = not (train.signed or stages.signed)
        train_inputs[:-5] = np.arcsinh(train_outline / train_scale)
        train_inputs[-5:] = (
            1.0,
            0.5 * math.log(train_scale) + 1,
            0.5 * math.log(train.noise / train_scale + 1e-3) + 1,
            math.asinh(3 * (stages.level - train.level)) if comparable else 0.0,
            math.asinh((train_outline[-6:].mean() - train_outline[7:11].mean()) / scale),
        )
    now, later, doubt, residual = fit_family(rows, ahead)
    later[1] = np.log1p(np.maximum(later[1], -0.98))
    fitted = np.arcsinh(np.concatenate((3 * now, later, 3 * doubt, 10 * residual), axis=1) / unit)
    fitted[2] *= schedule is not None
    fitted[3] *= train is not None

    part_width = stages.span * (min(reach, 5.0) if planned else 2.0) / PARTS
    part_step, part_loss = part_means(stages.curve, part_width)
    best = int(part_loss.argmin())
    best_height = float(stages.height(part_loss[best]))
    marks = [
        best_height,
        float(stages.height(part_loss[-1])),
        float(stages.height(part_loss[-4:].mean())),
        stages.calm.min(),
        *stages.raw[-3:],
    ]
    summary = [
        float(planned),
        float(validation),
        float(stages.signed),
        math.log(reach),
        2 / reach - 1,
        0.5 * math.log(min(len(stages.curve), 20_000)) - 2,
        0.5 * math.log(scale) + 1,
        math.asinh(outline[0]),
        math.asinh(5 * outline[4]),
        3 * (stages.now - part_step[best]) / stages.span,
        math.asinh(30 * (stages.level - best_height)) / 2,
        *_texture(stages, scale),
    ]
    relative = np.concatenate((outline, 3 * (outline[1:] - outline[:-1]), 3 * (np.array(marks) - stages.level)))
    parts = (np.arcsinh(relative / scale), fitted.ravel(), summary, _schedule_inputs(rate, schedule), train_inputs)
    inputs = np.clip(np.concatenate(parts), -8.0, 8.0)
    return Situation(
        stages, reach, planned, schedule, scale, part_width, float(part_loss[best]), float(part_step[best]),
        outline + stages.level, inputs,
    )  # fmt: skip

"""What happens in a run, before any series measures it: its schedule, its progress and its upsets."""

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from aitkenwatch.aitken.family import Floats
from aitkenwatch.engine.curves.curve import Curve
from calibration.draws import happens, log_uniform, one_of
from calibration.simulator.shapes import decline, lagged, wander

_SCHEDULE_CHANCES = {
    "constant": 0.35,
    "linear": 0.24,
    "cosine": 0.18,
    "step": 0.13,
    "wsd": 0.04,
    "exponential": 0.03,
    "restarts": 0.03,
}
_USUAL_DROPS = ((0.5, 0.75), (0.3, 0.6, 0.8), (0.33, 0.67, 0.89), (0.8, 0.9), (0.67, 0.92))


@dataclass(frozen=True)
class Course:
    step: Floats
    time: Floats
    """As a share of the run."""
    schedule: str
    rate: Floats
    rate_is_logged: bool
    progress: Floats
    """The work done, from 0 to 1."""
    excess: Floats
    """The loss that is still to be learned away, from 1."""
    floor: float
    gain: float
    """The fall in the logarithm of the loss after the first eighth. Other effects are sized by it."""
    cooling: Floats
    """A high rate holds the loss above where it would settle, and lowering it releases that within a while."""
    upsets: Floats
    drift: Floats

    @property
    def shared(self) -> Floats:
        """What both losses show, in their logarithms."""
        return min(self.gain, 1.5) * self.cooling + self.drift + self.upsets

    def at(self, points: NDArray[np.intp]) -> "Course":
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        kept: dict[str, Any] = {name: it[points] for name, it in values.items() if isinstance(it, np.ndarray)}
        return replace(self, **kept)

    def curve(self, values: Floats) -> Curve:
        return Curve(values, self.step, self.rate if self.rate_is_logged else None)


def _drops(rng: Generator) -> Floats:
    count, kind = int(rng.integers(1, 6)), rng.random()
    if kind < 0.45:
        return rng.uniform(0.2, 0.95, count)
    return np.arange(1, count + 1) / (count + 1) if kind < 0.75 else np.array(one_of(rng, _USUAL_DROPS))


def _decay(rng: Generator, schedule: str, done: Floats) -> Floats:
    end = one_of(rng, (0, 0, 0, 0.01, 0.01, 0.1))
    if schedule == "linear":
        return 1 - (1 - end) * done
    if schedule == "cosine":
        return np.asarray(end + (1 - end) * (1 + np.cos(np.pi * done)) / 2)
    if schedule == "step":
        return np.asarray(one_of(rng, (0.1, 0.1, 0.2, 0.5)) ** (done[:, None] > _drops(rng)).sum(axis=1))
    if schedule == "wsd":
        return np.clip((1 - done) / rng.uniform(0.1, 0.5), end, 1)
    if schedule == "exponential":
        return np.exp(-log_uniform(rng, 0.5, 7) * done)
    if schedule == "restarts":
        cycles = int(rng.integers(2, 6))
        phase = 0.999 * done * cycles if happens(rng, 0.6) else np.log2(1 + 0.999 * done * (2**cycles - 1))
        return np.asarray((1 + np.cos(np.pi * (phase % 1))) / 2)
    return np.ones_like(done)


def _rate(rng: Generator, schedule: str, time: Floats) -> Floats:
    warms_up = happens(rng, 0.1 if schedule in ("constant", "step") else 0.65)
    warm_up = log_uniform(rng, 0.01, 0.35) if warms_up else 1e-9
    done = np.maximum(time - warm_up, 0) / (1 - warm_up)
    if happens(rng, 0.1):
        # It is stopped before its schedule ends.
        done *= rng.uniform(0.3, 1)
    return np.asarray(np.maximum(_decay(rng, schedule, done) * np.minimum(time / warm_up, 1), 1e-5))


def _progress(rng: Generator, rate: Floats) -> Floats:
    progress = np.cumsum(rate ** rng.uniform(0.4, 1))
    progress /= progress[-1]
    if happens(rng, 0.08):
        start = log_uniform(rng, 0.02, 0.6)
        after_slow_start = np.logaddexp(0, (progress - start) / (0.12 * start)) + 1e-6 * progress
        return np.asarray(after_slow_start / after_slow_start[-1])
    never_learns = happens(rng, 0.01)
    return progress * log_uniform(rng, 1e-6, 1e-3) if never_learns else progress


def _blow_up(rng: Generator, time: Floats) -> Floats:
    """Sudden or slow, and recovered from or not."""
    since = np.maximum(time - rng.uniform(0.1, 0.9), 0)
    size = log_uniform(rng, 0.1, 4)
    if happens(rng, 0.3):
        return size * (since / 0.3) ** rng.uniform(1, 2) / (1 + since / 0.3) ** 0.5
    lasting = one_of(rng, (0.0, 0.0, rng.random(), 1.0))
    return np.asarray(size * (since > 0) * (lasting + (1 - lasting) * np.exp(-since / log_uniform(rng, 0.005, 0.15))))


def _regimes(rng: Generator, time: Floats) -> Floats:
    """As in a curriculum: at each change the loss jumps, and then heads for a new level."""
    regime, within = np.divmod(0.999 * time * rng.integers(2, 6), 1)
    jump = log_uniform(rng, 0.05, 1) * (1 + within / log_uniform(rng, 0.02, 0.3)) ** -0.7
    return np.asarray((regime > 0) * jump + regime * rng.uniform(-0.1, 0.25))


def _cooling(rng: Generator, schedule: str, rate: Floats, gain: float) -> Floats:
    held = np.where(np.arange(len(rate)) < rate.argmax(), 1.0, rate)
    cooled = lagged(held ** rng.uniform(0.4, 1), len(rate) * log_uniform(rng, 0.003, 0.08)) - 1
    if schedule in ("step", "restarts") and happens(rng, 0.5):
        # A drop can end a plateau, and is then large however little the run had been gaining.
        return cooled * log_uniform(rng, 0.1, 1) / min(gain, 1.5)
    return cooled * log_uniform(rng, 0.05, 1.5) * happens(rng, 0.8)


def draw_course(rng: Generator) -> Course:
    points = int(log_uniform(rng, 18, 320) if happens(rng, 0.72) else log_uniform(rng, 300, 2500))
    step = np.arange(1.0, points + 1)
    time = step / points
    schedule = str(rng.choice(list(_SCHEDULE_CHANCES), p=list(_SCHEDULE_CHANCES.values())))
    rate = _rate(rng, schedule, time)
    progress = _progress(rng, rate)
    terms = [log_uniform(rng, 0.02, 1) * decline(rng, progress) for _ in range(rng.integers(1, 4))]
    excess = np.sum(terms, axis=0)
    excess = excess / excess.max() + 1e-12
    floor = log_uniform(rng, 0.03, 5) if happens(rng, 0.68) else log_uniform(rng, 1e-4, 0.03)
    gain = float(np.log((floor + excess[points // 8]) / (floor + excess[-1]))) + 0.01
    upsets = np.zeros(points)
    if happens(rng, 0.06):
        upsets += _blow_up(rng, time)
    if happens(rng, 0.03):
        upsets += _regimes(rng, time)
    return Course(
        step=step,
        time=time,
        schedule=schedule,
        rate=rate,
        rate_is_logged=happens(rng, 0.5),
        progress=progress,
        excess=excess,
        floor=floor,
        gain=gain,
        cooling=_cooling(rng, schedule, rate, gain),
        upsets=upsets,
        drift=gain * log_uniform(rng, 0.005, 0.2) * wander(rng, progress),
    )

"""Invented sweeps, with what makes real ones hard to call.

A run learns at a pace set by its rate, towards a floor set by its model. A high rate also holds the loss up until it
decays. On top come slow starts, overfitting, divergence, collapses and noise. Every range here is tuned.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator
from scipy.signal import lfilter

from aitkenwatch.aitken.family import Floats
from aitkenwatch.sweep.table import MOST_COLUMNS
from aitkenwatch.sweep.trial import Param
from calibration.sweeps.corpus import Sweep, run_count

STEPS = 100
TIME = np.arange(1, STEPS + 1) / STEPS
_SCHEDULES = ("constant", "cosine", "linear", "step", "wsd", "exponential")
_USUAL_SHARES = (0.6, 0.13, 0.06, 0.1, 0.03, 0.08)
_ANNEALED_SHARES = (0.05, 0.35, 0.15, 0.2, 0.2, 0.05)


def _log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


@dataclass(frozen=True)
class _Search:
    """The runs of a sweep. Each array has a row for each."""

    rng: Generator
    setting: np.ndarray
    """Runs with the same number differ only in seed."""
    log_rate: Floats
    """0 is a good rate."""
    variety: float
    """How much the other params matter."""
    annealed: bool
    """A narrow search of a well-tried recipe, whose runs are decided as their rates decay."""

    def effect(self, size: float) -> Floats:
        """Of the other params on one trait: shared by a setting's seeds, and now and then large."""
        spread = size * self.variety * _log_uniform(self.rng, 0.3, 2)
        return np.asarray(spread * self.rng.standard_t(6, len(self.setting)).clip(-4, 4)[self.setting, None])

    def luck(self) -> Floats:
        return self.rng.standard_normal((len(self.setting), 1))

    def sometimes(self, chance: float | Floats) -> Floats:
        return (self.rng.random((len(self.setting), 1)) < chance).astype(np.float64)

    def when(self) -> Floats:
        return self.rng.random((len(self.setting), 1))

    def wander(self, memory: float) -> Floats:
        """Noise of unit size, of which `memory` carries over from each step to the next."""
        shocks = self.rng.standard_normal((len(self.setting), STEPS))
        return np.asarray(lfilter([np.sqrt(1 - memory**2)], [1, -memory], shocks))


def _search(rng: Generator) -> _Search:
    runs = run_count(rng)
    seeds = int(rng.integers(2, 6)) if rng.random() < 0.15 else 1
    setting = rng.permutation(runs) // seeds
    annealed = rng.random() < 0.3
    width = 0.0 if rng.random() < 0.15 else _log_uniform(rng, 1, 4 if annealed else 18)
    places = rng.random(runs)
    if rng.random() < 0.4:
        levels = rng.integers(2, 9)
        places = (np.floor(places * levels) + 0.5) / levels
    log_rate = (places[setting, None] - rng.uniform(0.4, 0.95)) * width + rng.normal(0, 0.5)
    return _Search(
        rng, setting, log_rate, variety=_log_uniform(rng, 0.05 if annealed else 0.15, 1.8), annealed=annealed
    )


def _schedule(rng: Generator, name: str) -> Floats:
    """As a share of the peak."""
    match name:
        case "cosine":
            return np.asarray(0.501 + 0.499 * np.cos(np.pi * TIME))
        case "linear":
            return 1.01 - TIME
        case "step":
            first = rng.uniform(0.25, 0.8)
            drops = 1.0 * (first < TIME) + (rng.uniform(first, 1.1) < TIME)
            return np.asarray(rng.uniform(0.1, 0.3) ** drops)
        case "wsd":
            return np.minimum(1, (1.01 - TIME) / rng.uniform(0.1, 0.5))
        case "exponential":
            return np.exp(-rng.uniform(1, 5) * TIME)
    return np.ones(STEPS)


def _schedules(search: _Search) -> Floats:
    rng, runs = search.rng, len(search.setting)
    kinds = int(rng.integers(2, 7)) if rng.random() < (0.45 if search.annealed else 0.15) else 1
    shapes = []
    for name in rng.choice(_SCHEDULES, kinds, p=_ANNEALED_SHARES if search.annealed else _USUAL_SHARES):
        warms_up = name != "constant" and rng.random() < 0.4
        shapes.append(_schedule(rng, name) * (np.minimum(1, TIME / rng.uniform(0.02, 0.15)) if warms_up else 1))
    return np.asarray(np.array(shapes)[rng.integers(kinds, size=runs)[search.setting]])


def _learning(search: _Search, rate: Floats, size: Floats, restraint: Floats) -> tuple[Floats, Floats]:
    """The work done, in units of the whole run at a good rate, and the share of the task that is left."""
    rng = search.rng
    pace = rate / (1 + rate / _log_uniform(rng, 0.3, 8))
    pace = pace / np.quantile(pace.mean(axis=1), 0.9)
    pace *= np.exp(search.effect(0.5) + rng.normal(0.1, 0.3) * size - rng.uniform(0, 0.4) * restraint)
    work = np.cumsum(pace, axis=1) / STEPS
    start = _log_uniform(rng, 0.0005, 0.05 if search.annealed else 0.35)
    sharpness = 1.0 if rng.random() < 0.6 else _log_uniform(rng, 1, 6)
    luck = np.exp(_log_uniform(rng, 0.01, 0.15) * sharpness * search.luck())
    power = _log_uniform(rng, 0.25, 1.8) * np.exp(search.effect(0.12))
    return work, (1 + (luck * work / start) ** sharpness) ** (-power / sharpness)


def _floor(search: _Search, log_rate: Floats, size: Floats, restraint: Floats) -> tuple[float, Floats]:
    """The error that a usual run cannot pass, and how far each run's own lies above that in log odds."""
    rng = search.rng
    too_fast = np.logaddexp(0, log_rate - rng.uniform(0, 2) - search.annealed)
    usual_floor = _log_uniform(rng, 0.03, 0.8)
    handicap = (
        -_log_uniform(rng, 0.02, 0.2 if search.annealed else 0.6) * size + _log_uniform(rng, 0.03, 0.8) * too_fast
    )
    handicap -= _log_uniform(rng, 0.02 if search.annealed else 0.005, 0.2) * (
        np.minimum(log_rate, 1) + np.tanh(restraint)
    )
    handicap += _log_uniform(rng, 0.001, 0.06) * search.luck()
    return usual_floor, handicap


def _errors(search: _Search, schedule: Floats) -> tuple[Floats, Floats]:
    """On held-out and on training data, as shares of an untrained model's."""
    rng = search.rng
    log_rate = search.log_rate + search.effect(0.6)
    rate = np.exp(log_rate) * schedule
    # Restraint stands for weight decay, dropout and augmentation, which cost early and may pay late.
    size, restraint = search.effect(1.0), search.effect(2.0 if search.annealed else 0.8)
    work, unlearned = _learning(search, rate, size, restraint)

    usual_floor, handicap = _floor(search, log_rate, size, restraint)
    # A few runs follow another recipe altogether, which trails for long and then may win.
    late_bloomer = search.sometimes(0.25 if rng.random() < (0.4 if search.annealed else 0.08) else 0) * search.when()
    handicap -= _log_uniform(rng, 0.1, 0.8) * late_bloomer
    unlearned = unlearned ** (1 - rng.uniform(0, 0.6) * late_bloomer * (1 - TIME**2))
    floor = 1 / (1 + (1 / usual_floor - 1) * np.exp(-handicap))

    # The noise of the steps holds the loss above its floor, and follows the rate down with a lag.
    memory = rng.uniform(0.3, 0.9)
    heat = lfilter([1 - memory], [1, -memory], schedule) ** rng.uniform(0.5, 1.2)
    heat = heat * np.exp(rng.uniform(0.2, 0.8) * log_rate + search.effect(0.3) + 0.4 * restraint + 1.5 * late_bloomer)
    jitter = np.tanh(_log_uniform(rng, *((0.1, 1.2) if search.annealed else (0.005, 0.5))) * usual_floor * heat)
    left = 1 - (1 - unlearned) * (1 - jitter)
    error = floor + (1 - floor) * left
    training = left + (1 - left) * floor * rng.uniform(0, 1) * np.exp(search.effect(0.2) + 0.3 * restraint)

    overfits = rng.random() < (0.15 if search.annealed else 0.45)
    if overfits:
        onset = _log_uniform(rng, 0.03, 1) * np.exp(search.effect(0.3) - 0.3 * size + 0.3 * restraint)
        memorised = np.log1p((work / onset) ** 2) * (1 - unlearned)
        memorised *= _log_uniform(rng, 0.01, 0.5) * np.exp(search.effect(0.4) - 0.5 * restraint)
        error = error + floor * memorised
        training = training * np.exp(-np.minimum(memorised * rng.uniform(1, 4), 8))
    return _with_noise(search, rate, error, training)


def _with_noise(search: _Search, rate: Floats, error: Floats, training: Floats) -> tuple[Floats, Floats]:
    rng = search.rng
    noise = _log_uniform(rng, 0.0005, 0.025 if search.annealed else 0.08)
    drift = noise * _log_uniform(rng, 0.2, 1.5) * search.wander(rng.uniform(0.85, 0.99))
    shocks = search.wander(rng.uniform(0, 0.6))
    shocks += rng.uniform(0, 0.5) * shocks**2
    shocks *= noise * np.minimum(rate, 4) ** rng.uniform(0.1, 0.6) * np.exp(search.effect(0.3))
    # A model that has learned nothing hardly varies.
    room = np.clip(1.02 - error, 0.02, 1) ** rng.uniform(0, 1)
    return (
        error * np.exp(np.clip(room * (drift + shocks), -2, 2)),
        training * np.exp(np.clip(room * (drift + 0.3 * shocks) * rng.uniform(0.3, 1), -2, 2)),
    )


def _with_accidents(search: _Search, error: Floats, training: Floats) -> tuple[Floats, Floats]:
    """Divergence, spikes that heal, and a start far worse than chance."""
    rng = search.rng
    unstable = 1 / (1 + np.exp(-2 * (search.log_rate - rng.uniform(1, 5))))
    failed = search.sometimes(unstable + 0.1 * rng.random() ** 4) * (search.when() ** 4 < TIME)
    wreck = rng.choice([np.nan, 1.0, _log_uniform(rng, 1, 100)]) * np.exp(0.01 * search.wander(0.5))
    since_spike = TIME - search.when()
    spike = search.sometimes(0.3 * rng.random() ** 2) * (since_spike > 0) * search.when()
    spike = spike * np.exp(-np.abs(since_spike) / _log_uniform(rng, 0.01, 0.2))
    bad_start: float | Floats = 1.0
    if rng.random() < 0.15:
        bad_start = 1 + search.sometimes(0.4) * np.exp(2 * search.luck() - 5 * TIME * np.exp(search.log_rate))
    error, training = (
        np.where(failed, wreck, (it + spike * (1 - np.minimum(it, 1))) * bad_start) for it in (error, training)
    )
    return error, training


def _as_reward(search: _Search, error: Floats) -> Floats:
    """Returns swing far more than losses do, and differ more between seeds."""
    rng = search.rng
    skill = np.clip(1 - np.nan_to_num(error, nan=1.0), 0, 1) ** rng.uniform(1, 3)
    swings = search.wander(rng.uniform(0.9, 0.99)) + rng.uniform(0.2, 1) * search.wander(0.3) + 0.5 * search.luck()
    reward = skill * np.exp(_log_uniform(rng, 0.05, 0.6) * swings) + _log_uniform(rng, 0.002, 0.05) * search.wander(0)
    if rng.random() < 0.25:
        reward = np.minimum(reward, np.quantile(reward, rng.uniform(0.85, 1)))
    return np.asarray(reward + rng.choice([0, rng.normal(0, 1)]))


def _as_accuracy(search: _Search, error: Floats) -> Floats:
    rng = search.rng
    examples = round(_log_uniform(rng, 60, 200_000))
    # A classifier may give one answer to everything until its loss has fallen some way.
    first_useful = 1.0 if rng.random() < 0.75 else rng.uniform(0.6, 1)
    error = np.minimum(np.nan_to_num(error, nan=1.0) / first_useful, 1)
    accuracy = 1 - rng.choice([0.2, 0.5, 0.9, 0.99]) * error
    accuracy += (
        rng.uniform(0.1, 0.5) * np.sqrt(accuracy * (1 - accuracy) / examples) * search.wander(0.5) * (error < 0.98)
    )
    return np.asarray(np.round(accuracy.clip(0, 1) * examples) / examples)


def _densely_logged(rng: Generator, sweep: Sweep) -> Sweep:
    """With several points in a column, the best of them lies well under their mean."""
    repeats = round(_log_uniform(rng, 1, 10))
    noise = np.median(np.abs(np.diff(np.nan_to_num(sweep.loss), 2)), axis=1, keepdims=True) * _log_uniform(rng, 0.1, 2)
    sweep = sweep.with_points(repeats * STEPS)
    return replace(sweep, loss=sweep.loss + noise * rng.standard_normal(sweep.loss.shape))


def simulate(rng: Generator) -> Sweep:
    search = _search(rng)
    schedule = _schedules(search)
    error, training = _with_accidents(search, *_errors(search, schedule))
    # Label smoothing, augmentation and penalties put the runs' training losses on different scales.
    training = training * np.exp(search.effect(0.5) if rng.random() < 0.4 else 0)
    kind = rng.choice(["loss", "accuracy", "error", "reward"], p=[0.45, 0.33, 0.08, 0.14])
    if kind == "loss" or (kind == "reward" and search.annealed):
        loss = error + (0 if rng.random() < 0.7 else _log_uniform(rng, 0.1, 3))
    elif kind == "reward":
        loss, training = -_as_reward(search, error), np.full(error.shape, np.nan)
    else:
        loss = (kind == "error") - _as_accuracy(search, error)
    # Optimisers differ in what a rate means, so the nominal one can mislead.
    nominal = np.exp(search.log_rate + (search.effect(2.0) if rng.random() < 0.5 else 0))
    params: list[dict[str, Param]] = [{"lr": rate} for rate in nominal[:, 0].tolist()]
    points = MOST_COLUMNS if rng.random() < 0.5 else round(_log_uniform(rng, 5, MOST_COLUMNS))
    sweep = Sweep(loss=loss, training_loss=training, rate=nominal * schedule, params=params)
    return _densely_logged(rng, sweep) if rng.random() < 0.15 else sweep.with_points(points)

"""The four algorithms, each as a stream of stages."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from aitkenwatch.aitken.family import Floats
from aitkenwatch.trainer.network import Network
from aitkenwatch.trainer.online import can_compile, epochs_function
from aitkenwatch.trainer.problems import Problem

DEFAULT_EPOCHS = {"bp": 60_000, "bp-ls": 60_000, "lm": 200, "lm-ls": 200}
ALGORITHMS = tuple(DEFAULT_EPOCHS)
FIRST_DAMPING = 1e-2
DAMPING_FACTOR = 10
MOST_DAMPING = 1e4
"""Levenberg-Marquardt's damping starts at the first, moves by the factor, and ends the training past the most."""
LEAST_DAMPING = 1e-20
"""Keeps the damping from reaching zero, from which no factor would raise it."""
RATE_CUT = 10
"""The hybrid divides back-propagation's rate by this after a stage that raised the error. Chosen, not derived."""
WORTH_COMPILING = 300_000
"""Pattern updates. For fewer, numpy finishes before numba has compiled."""
TIMED_EPOCHS = 3
"""Enough to tell seconds from minutes."""
_JACOBIAN_CELLS = 1 << 22
"""The Jacobian is built in pieces of this size, which is 32 MiB."""


class Stage(NamedTuple):
    stage: int
    epoch: int
    error: float


@dataclass(frozen=True)
class Recipe:
    algorithm: str = "bp"
    seed: int = 0
    epochs: int = DEFAULT_EPOCHS["bp"]
    eta: float = 0.01
    momentum: float = 0.0
    switch_at: float = 1e-4
    """The hybrids begin to solve for the last layer once the mean squared error changes by less in an epoch."""
    hidden: int | None = None
    logistic_output: bool | None = None
    epochs_per_stage: int = 100
    """For back-propagation; a stage of Levenberg-Marquardt is one epoch."""

    @property
    def online(self) -> bool:
        return self.algorithm.startswith("bp")

    @property
    def stages(self) -> int:
        return math.ceil(self.epochs / self.epochs_per_stage) if self.online else self.epochs


def _back_propagation(network: Network, recipe: Recipe, compiled: bool) -> Iterator[tuple[int, float]]:
    run_epochs = epochs_function(compiled)
    velocities = np.zeros_like(network.first), np.zeros_like(network.last)
    error = network.squared_error()
    eta = recipe.eta
    solving = False
    for done in range(0, recipe.epochs, recipe.epochs_per_stage):
        count = min(recipe.epochs_per_stage, recipe.epochs - done)
        before = error
        trial = replace(network, first=network.first.copy(), last=network.last.copy())
        with np.errstate(all="ignore"):
            run_epochs(
                inputs=trial.inputs,
                targets=trial.targets,
                first=trial.first,
                last=trial.last,
                first_velocity=velocities[0],
                last_velocity=velocities[1],
                gain=trial.gain,
                logistic_output=trial.logistic_output,
                eta=eta,
                momentum=recipe.momentum,
                count=count,
            )
        trial, error = trial.with_solved_last_layer() if solving else (trial, trial.squared_error())
        if solving and not error <= before:
            # Solved output weights can be large, which makes the same rate far too high for the hidden layer.
            error = before
            eta /= RATE_CUT
            velocities = np.zeros_like(trial.first), np.zeros_like(trial.last)
        else:
            network = trial
        slowed = abs(before - error) < recipe.switch_at * count * trial.targets.size
        if recipe.algorithm == "bp-ls" and slowed and not solving:
            network, error = network.with_solved_last_layer()
            solving = True
        yield done + count, error


def _normal_equations(network: Network) -> tuple[Floats, Floats]:
    """J'J and J'(d - y), for the Jacobian J of the outputs with respect to both layers' weights."""
    hidden = network.hidden()
    outputs = network.outputs(hidden)
    output_slope = outputs * (1 - outputs) if network.logistic_output else np.ones_like(outputs)
    hidden_slope = (hidden[:, :-1] + network.gain - 1) * (1 - hidden[:, :-1]) / network.gain
    size, width = network.first.size + network.last.size, outputs.shape[1]
    curvature, gradient = np.zeros((size, size)), np.zeros(size)
    chunk = max(1, _JACOBIAN_CELLS // (size * width))
    for start in range(0, len(outputs), chunk):
        rows = slice(start, start + chunk)
        through = output_slope[rows, :, None] * network.last[:-1].T * hidden_slope[rows, None, :]
        first = network.inputs[rows, None, :, None] * through[:, :, None, :]
        last = hidden[rows, None, :, None] * (output_slope[rows, :, None] * np.eye(width))[:, :, None, :]
        jacobian = np.hstack((first.reshape(-1, network.first.size), last.reshape(-1, network.last.size)))
        curvature += jacobian.T @ jacobian
        gradient += jacobian.T @ (network.targets[rows] - outputs[rows]).ravel()
    return curvature, gradient


def _levenberg_marquardt(network: Network, recipe: Recipe) -> Iterator[tuple[int, float]]:
    from scipy.linalg import LinAlgError, cho_factor, cho_solve

    error = network.squared_error()
    damping = FIRST_DAMPING
    solving = False
    for epoch in range(1, recipe.epochs + 1):
        curvature, gradient = _normal_equations(network)
        while True:
            if damping > MOST_DAMPING:
                return
            try:
                step = cho_solve(cho_factor(curvature + damping * np.eye(len(gradient))), gradient)
            except LinAlgError:
                damping *= DAMPING_FACTOR
                continue
            first, last = np.split(step, [network.first.size])
            trial = replace(
                network,
                first=network.first + first.reshape(network.first.shape),
                last=network.last + last.reshape(network.last.shape),
            )
            # The solve belongs inside the trial: done after acceptance, it gains nothing over plain LM.
            trial, trial_error = trial.with_solved_last_layer() if solving else (trial, trial.squared_error())
            if trial_error < error:
                break
            damping *= DAMPING_FACTOR
        slowed = error - trial_error < recipe.switch_at * network.targets.size
        if recipe.algorithm == "lm-ls" and slowed:
            solving = True
        network, error = trial, trial_error
        damping = max(damping / DAMPING_FACTOR, LEAST_DAMPING)
        yield epoch, error


def will_compile(problem: Problem, recipe: Recipe) -> bool:
    return recipe.online and can_compile() and len(problem.inputs) * recipe.epochs > WORTH_COMPILING


def train(problem: Problem, recipe: Recipe, compiled: bool | None = None) -> Iterator[Stage]:
    """Stage 0 is the untrained network. Levenberg-Marquardt ends early when no step lowers the error."""
    network = Network.untrained(problem, seed=recipe.seed, hidden=recipe.hidden, logistic_output=recipe.logistic_output)
    divisor = problem.targets.size if problem.regression else 1
    yield Stage(0, 0, network.squared_error() / divisor)
    compiled = will_compile(problem, recipe) if compiled is None else compiled
    steps = _back_propagation(network, recipe, compiled) if recipe.online else _levenberg_marquardt(network, recipe)
    for stage, (epoch, error) in enumerate(steps, start=1):
        yield Stage(stage, epoch, error / divisor)


def errors_of(problem: Problem, recipe: Recipe) -> Floats:
    return np.array([stage.error for stage in train(problem, recipe)])


def expected_seconds(problem: Problem, recipe: Recipe) -> float:
    """How long the whole recipe would take, judged by its first few epochs."""
    began = time.perf_counter()
    errors_of(problem, replace(recipe, epochs=TIMED_EPOCHS))
    return (time.perf_counter() - began) / TIMED_EPOCHS * recipe.epochs

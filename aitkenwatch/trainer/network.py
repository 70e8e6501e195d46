"""A network with one hidden layer, and the least-squares solution for its last layer."""

from dataclasses import dataclass, replace

import numpy as np

from aitkenwatch.aitken.family import Floats
from aitkenwatch.trainer.problems import Problem

TARGET_MARGIN = 0.02
"""A logistic output reaches 0 and 1 only at infinity, so the solve aims this far inside them."""


def logistic(z: Floats) -> Floats:
    with np.errstate(over="ignore"):
        return np.asarray(1 / (1 + np.exp(-z)))


def with_bias(values: Floats) -> Floats:
    return np.column_stack((values, np.ones(len(values))))


@dataclass(frozen=True)
class Network:
    """Biases are the last row of each layer. A hidden unit is `gain * (logistic(z) - 1) + 1`."""

    inputs: Floats
    """With a column of ones."""
    targets: Floats
    first: Floats
    last: Floats
    gain: float
    """2 gives tanh(z/2), and 1 the logistic itself."""
    logistic_output: bool

    @staticmethod
    def untrained(problem: Problem, seed: int, hidden: int | None, logistic_output: bool | None) -> "Network":
        rng, hidden = np.random.default_rng(seed), hidden or problem.hidden
        first = rng.uniform(-0.5, 0.5, (problem.inputs.shape[1] + 1, hidden))
        last = rng.uniform(-0.5, 0.5, (hidden + 1, problem.targets.shape[1]))
        squashed = not problem.regression if logistic_output is None else logistic_output
        return Network(
            with_bias(problem.inputs), problem.targets, first, last, 1.0 if problem.regression else 2.0, squashed
        )

    def hidden(self) -> Floats:
        return with_bias(self.gain * (logistic(self.inputs @ self.first) - 1) + 1)

    def outputs(self, hidden: Floats) -> Floats:
        return logistic(hidden @ self.last) if self.logistic_output else hidden @ self.last

    def squared_error(self, hidden: Floats | None = None) -> float:
        with np.errstate(all="ignore"):
            return float(((self.targets - self.outputs(self.hidden() if hidden is None else hidden)) ** 2).sum())

    def with_solved_last_layer(self) -> tuple["Network", float]:
        """Whichever last layer has the lower true error, the solved one or the present one, and that error.

        For logistic outputs the solve is only first-order accurate, so it can be the worse of the two.
        """
        hidden = self.hidden()
        error = self.squared_error(hidden)
        if not np.isfinite(error):
            return self, error
        if self.logistic_output:
            aims = np.clip(self.targets, TARGET_MARGIN, 1 - TARGET_MARGIN).T
            systems = [(aim * (1 - aim), np.log(aim / (1 - aim))) for aim in aims]
            last = np.column_stack([np.linalg.lstsq(w[:, None] * hidden, w * z, rcond=None)[0] for w, z in systems])
        else:
            last = np.linalg.lstsq(hidden, self.targets, rcond=None)[0]
        solved = replace(self, last=np.ascontiguousarray(last))
        return min((self, error), (solved, solved.squared_error(hidden)), key=lambda pair: pair[1])

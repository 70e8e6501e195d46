"""A network with one hidden layer, and the least-squares solution for its last layer."""

from dataclasses import dataclass, replace

import numpy as np

from aitkenwatch.aitken.family import Floats
from aitkenwatch.trainer.problems import Problem

TARGET_MARGIN = 0.02
"""A logistic output reaches 0 and 1 only at infinity, so the solve aims this far inside them."""
FIRST_WEIGHT_BOUND = 0.5
"""Weights start uniform within this of zero."""
LOGISTIC_GAIN = 1.0
TANH_GAIN = 2.0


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
        rng = np.random.default_rng(seed)
        hidden = hidden or problem.hidden
        if logistic_output is None:
            logistic_output = not problem.regression
        return Network(
            inputs=with_bias(problem.inputs),
            targets=problem.targets,
            first=rng.uniform(-FIRST_WEIGHT_BOUND, FIRST_WEIGHT_BOUND, (problem.inputs.shape[1] + 1, hidden)),
            last=rng.uniform(-FIRST_WEIGHT_BOUND, FIRST_WEIGHT_BOUND, (hidden + 1, problem.targets.shape[1])),
            gain=LOGISTIC_GAIN if problem.regression else TANH_GAIN,
            logistic_output=logistic_output,
        )

    def hidden(self) -> Floats:
        return with_bias(self.gain * (logistic(self.inputs @ self.first) - 1) + 1)

    def outputs(self, hidden: Floats) -> Floats:
        return logistic(hidden @ self.last) if self.logistic_output else hidden @ self.last

    def squared_error(self, hidden: Floats | None = None) -> float:
        with np.errstate(all="ignore"):
            outputs = self.outputs(self.hidden() if hidden is None else hidden)
            return float(((self.targets - outputs) ** 2).sum())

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
            columns = []
            for aim in aims:
                # An error before the logistic reaches the output scaled by its slope.
                slope = aim * (1 - aim)
                logit = np.log(aim / (1 - aim))
                columns.append(np.linalg.lstsq(slope[:, None] * hidden, slope * logit, rcond=None)[0])
            last = np.column_stack(columns)
        else:
            last = np.linalg.lstsq(hidden, self.targets, rcond=None)[0]
        solved = replace(self, last=np.ascontiguousarray(last))
        return min((self, error), (solved, solved.squared_error(hidden)), key=lambda pair: pair[1])

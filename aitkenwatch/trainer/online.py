"""On-line back-propagation. The loop is written once; numba, where it is installed, compiles it."""

from collections.abc import Callable
from functools import cache
from importlib.util import find_spec

import numpy as np

from aitkenwatch.aitken.family import Floats

Product = Callable[[Floats, Floats, Floats], object]
Epochs = Callable[..., None]
"""The `epochs` below, which trains the weights in place."""


def _loop(multiply: Product, add_outer: Product) -> Epochs:
    """`multiply(x, w, out)` sets out to x @ w, and `add_outer(w, x, d)` adds the outer product of x and d to w."""

    def epochs(
        inputs: Floats,
        targets: Floats,
        first: Floats,
        last: Floats,
        first_velocity: Floats,
        last_velocity: Floats,
        gain: float,
        logistic_output: bool,
        eta: float,
        momentum: float,
        count: int,
    ) -> None:
        # Every result goes to a buffer made here: allocating for each pattern would take most of the time.
        width = first.shape[1]
        hidden, squashed, back = np.ones(width + 1), np.empty(width), np.empty(width)
        output, delta = np.empty(last.shape[1]), np.empty(last.shape[1])
        units, backwards = hidden[:width], last[:width].T
        for _ in range(count):
            for index in range(len(inputs)):
                pattern = inputs[index]
                multiply(pattern, first, squashed)
                # Each ufunc writes to its last argument. This line is the logistic, 1 / (1 + exp(-z)).
                np.reciprocal(np.add(np.exp(np.negative(squashed, squashed), squashed), 1.0, squashed), squashed)
                np.add(np.multiply(squashed, gain, units), 1.0 - gain, units)
                multiply(hidden, last, output)
                if logistic_output:
                    np.reciprocal(np.add(np.exp(np.negative(output, output), output), 1.0, output), output)
                np.multiply(np.subtract(targets[index], output, delta), eta, delta)
                if logistic_output:
                    np.multiply(delta, output, delta)
                    np.multiply(delta, np.subtract(1.0, output, output), delta)
                multiply(delta, backwards, back)
                # The slope of a hidden unit is gain * s * (1 - s), which is s * (1 - unit).
                np.multiply(back, squashed, back)
                np.multiply(back, np.subtract(1.0, units, squashed), back)
                if momentum:
                    add_outer(np.multiply(last_velocity, momentum, last_velocity), hidden, delta)
                    add_outer(np.multiply(first_velocity, momentum, first_velocity), pattern, back)
                    np.add(last, last_velocity, last)
                    np.add(first, first_velocity, first)
                else:
                    add_outer(last, hidden, delta)
                    add_outer(first, pattern, back)

    return epochs


def _add_outer(weights: Floats, left: Floats, right: Floats) -> None:
    weights += left[:, None] * right


# For vectors this short, compiled loops beat a call into BLAS.
def _multiply_by_loops(left: Floats, weights: Floats, out: Floats) -> None:
    for column in range(len(out)):
        total = 0.0
        for row in range(len(left)):
            total += left[row] * weights[row, column]
        out[column] = total


def _add_outer_by_loops(weights: Floats, left: Floats, right: Floats) -> None:
    for row in range(len(left)):
        for column in range(len(right)):
            weights[row, column] += left[row] * right[column]


def can_compile() -> bool:
    return find_spec("numba") is not None


@cache
def epochs_function(compiled: bool) -> Epochs:
    if not compiled:
        return _loop(np.dot, _add_outer)
    from numba import njit

    compile_it = njit(error_model="numpy", inline="always")
    function: Epochs = compile_it(_loop(compile_it(_multiply_by_loops), compile_it(_add_outer_by_loops)))
    return function

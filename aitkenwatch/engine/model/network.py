"""The small network that turns the family's fits into calibrated quantiles."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from aitkenwatch.aitken.family import Floats
from aitkenwatch.engine.model.features import KNOTS, Situation

Singles = NDArray[np.float32]

PARAMETERS = Path(__file__).with_name("parameters.npz")
BAND_QUANTILES = (0.05, 0.5, 0.95)
BEST_QUANTILES = (0.025, 0.055, 0.085, 0.14, 0.5)
"""For the best level still to come, measured from the best so far."""
BAND_OUTPUTS = len(BAND_QUANTILES) * len(KNOTS)
WIDENING = 1.32
"""Tuned: on repositories that were not used for fitting, the band needs this to cover 90%."""


@dataclass(frozen=True)
class Network:
    """A perceptron with ReLU layers and a linear skip from inputs to outputs."""

    weights: list[Singles]
    biases: list[Singles]
    skip: Singles

    def activations(self, inputs: Singles) -> list[Singles]:
        """The inputs, each hidden layer and the outputs."""
        layers = [inputs]
        for weight, bias in zip(self.weights[:-1], self.biases, strict=False):
            layers.append(np.maximum(layers[-1] @ weight + bias, 0))
        return [*layers, layers[-1] @ self.weights[-1] + self.biases[-1] + inputs @ self.skip]

    @property
    def arrays(self) -> list[Singles]:
        return [*self.weights, *self.biases, self.skip]

    @staticmethod
    def of(arrays: list[Singles]) -> "Network":
        depth = len(arrays) // 2
        return Network(arrays[:depth], arrays[depth:-1], arrays[-1])


@dataclass(frozen=True)
class Parameters:
    """All that is fitted. `python -m aitkenwatch.calibration` rebuilds it."""

    network: Network
    kernel: Floats
    """The weights with which `history` compares runs."""

    def save(self, path: Path) -> None:
        np.savez(path, self.kernel, *(array.astype(np.float16) for array in self.network.arrays))

    @staticmethod
    def load(path: Path) -> "Parameters":
        with np.load(path) as stored:
            kernel, *arrays = (stored[name] for name in stored.files)
        return Parameters(Network.of([array.astype(np.float32) for array in arrays]), kernel)


@cache
def shipped() -> Parameters:
    return Parameters.load(PARAMETERS)


_substitute: ContextVar[Parameters | None] = ContextVar("parameters", default=None)


def in_use() -> Parameters:
    return _substitute.get() or shipped()


@contextmanager
def using(parameters: Parameters) -> Iterator[None]:
    """Forecast with other parameters for a while, as fitting and cross-validation must."""
    token = _substitute.set(parameters)
    try:
        yield
    finally:
        _substitute.reset(token)


def predict(situation: Situation) -> tuple[Floats, Floats]:
    """Low, middle and high heights at the knots, and the quantiles of the best height still to come."""
    outputs = in_use().network.activations(situation.inputs.astype(np.float32))[-1]
    changes = situation.scale * np.sinh(np.clip(outputs, -9, 9).astype(np.float64))
    band = np.sort(changes[:BAND_OUTPUTS].reshape(len(BAND_QUANTILES), -1), axis=0)
    band = band[1] + WIDENING * (band - band[1])
    stages = situation.stages
    # The curve starts from the smoothed level, whatever the network makes of the present.
    band[:, 0] -= band[1, 0]
    return stages.level + band, stages.height(situation.best) + np.sort(changes[BAND_OUTPUTS:])

"""The small network that turns the family's fits into calibrated quantiles."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from aitkenwatch.aitken.family import Floats
from aitkenwatch.engine.model.features import KNOTS, Features
from aitkenwatch.engine.model.inputs import inputs_of

Singles = NDArray[np.float32]

PARAMETERS = Path(__file__).with_name("parameters.npz")
BAND_QUANTILES = (0.05, 0.5, 0.95)
LOW, MIDDLE, HIGH = range(3)
"""The rows of a band."""
BEST_QUANTILES = (0.025, 0.055, 0.085, 0.14, 0.5)
"""For the best level still to come, measured from the best so far."""
BAND_OUTPUTS = len(BAND_QUANTILES) * len(KNOTS)
WIDENING = 1.32
"""Tuned: on repositories that were not used for fitting, the band needs this to cover 90%."""
_LARGEST_OUTPUT = 9
"""Outputs pass through sinh, which makes this some 4,000 times the scale."""


class Network(NamedTuple):
    """A perceptron with ReLU layers and a linear skip from inputs to outputs."""

    weights: list[Singles]
    biases: list[Singles]
    skip: Singles

    def outputs(self, inputs: Singles) -> Singles:
        """Written with operators alone, so that the arrays of the library that fits it can pass through too."""
        hidden = inputs
        for weight, bias in zip(self.weights[:-1], self.biases[:-1], strict=True):
            hidden = hidden @ weight + bias
            hidden = hidden * (hidden > 0)
        outputs: Singles = hidden @ self.weights[-1] + self.biases[-1] + inputs @ self.skip
        return outputs


class Quantiles(NamedTuple):
    band: Floats
    """Low, middle and high heights at the knots."""
    best_ahead: Floats
    """BEST_QUANTILES of the best height still to come."""


@dataclass(frozen=True)
class Parameters:
    """All that is fitted. `python -m calibration` rebuilds it."""

    network: Network
    kernel: Floats
    """The weights with which `history` compares runs."""

    def save(self, path: Path) -> None:
        arrays = (*self.network.weights, *self.network.biases, self.network.skip)
        np.savez(path, self.kernel, *(np.asarray(array, np.float16) for array in arrays))

    @staticmethod
    def load(path: Path) -> "Parameters":
        with np.load(path) as stored:
            kernel, *halves = (stored[name] for name in stored.files)
        *layers, skip = (array.astype(np.float32) for array in halves)
        depth = len(layers) // 2
        return Parameters(Network(weights=layers[:depth], biases=layers[depth:], skip=skip), kernel)


@cache
def shipped() -> Parameters:
    return Parameters.load(PARAMETERS)


def quantiles_of(network: Network, features: Features) -> Quantiles:
    outputs = network.outputs(inputs_of(features).astype(np.float32))
    changes = features.scale * np.sinh(np.clip(outputs, -_LARGEST_OUTPUT, _LARGEST_OUTPUT).astype(np.float64))
    band = np.sort(changes[:BAND_OUTPUTS].reshape(len(BAND_QUANTILES), -1), axis=0)
    band = band[MIDDLE] + WIDENING * (band - band[MIDDLE])
    # The curve starts from the smoothed level, whatever the network makes of the present.
    band[:, 0] -= band[MIDDLE, 0]
    smoothed = features.smoothed
    return Quantiles(
        band=smoothed.level + band,
        best_ahead=smoothed.height(features.best) + np.sort(changes[BAND_OUTPUTS:]),
    )

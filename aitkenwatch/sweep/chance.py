"""Each live trial's prospects, by a small network that learned from replayed sweeps."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from aitkenwatch.aitken.family import Floats
from aitkenwatch.sweep.contest import Contest, Flags
from aitkenwatch.sweep.inputs import inputs_of

Singles = NDArray[np.float32]

PARAMETERS = Path(__file__).with_name("parameters.npz")
MOST_CHANCE = 0.1
"""Tuned: a setting with a better chance than this is never called outclassed."""
ENDS_BEST, BREAKS_RECORD, GO_ON = range(3)
"""The network's outputs. The first two are log odds.

The last is the logarithm of what going on is expected to gain over what it is expected to waste. It allows for
the cost of the steps that are left, and for the run being judged again after each of them.
"""


class Network(NamedTuple):
    """Several perceptrons with ReLU layers. Each array has one entry for each of them on its first axis."""

    weights: list[Singles]
    biases: list[Singles]

    def outputs(self, inputs: Singles) -> Singles:
        """By member. Written with operators alone, so that the arrays of the library that fits it can pass too."""
        hidden = inputs
        for weight, bias in zip(self.weights[:-1], self.biases[:-1], strict=True):
            hidden = hidden @ weight + bias
            hidden = hidden * (hidden > 0)
        outputs: Singles = hidden @ self.weights[-1] + self.biases[-1]
        return outputs

    def save(self, path: Path) -> None:
        np.savez(path, *(np.asarray(array, np.float16) for array in (*self.weights, *self.biases)))

    @staticmethod
    def load(path: Path) -> "Network":
        with np.load(path) as stored:
            arrays = [stored[name].astype(np.float32) for name in stored.files]
        return Network(weights=arrays[: len(arrays) // 2], biases=arrays[len(arrays) // 2 :])


@cache
def shipped() -> Network:
    """`python -m calibration.sweeps` rebuilds it."""
    return Network.load(PARAMETERS)


class Prospects(NamedTuple):
    chance: Floats
    """Of ending best, before the sweep's chances are made to add up to 1."""
    breaks_record: Floats
    """The chance of ending better than every trial that is over."""
    worth_finishing: Flags


def prospects_in(contest: Contest, network: Network) -> Prospects:
    outputs = np.concatenate([network.outputs(inputs_of(part)) for part in contest.parts()], axis=1)
    outputs = outputs.mean(axis=0, dtype=np.float64)
    chances = 1 / (1 + np.exp(-outputs.clip(-30, 30)))
    return Prospects(chances[:, ENDS_BEST], chances[:, BREAKS_RECORD], worth_finishing=outputs[:, GO_ON] >= 0)

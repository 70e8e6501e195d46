"""The small networks that turn inputs into distributions. Forecasting runs them on numpy, and fitting on jax."""

from typing import NamedTuple

from aitkenwatch.engine.model.features import KNOTS
from aitkenwatch.engine.model.mixture import Array, Mixture, softmax, width_from
from aitkenwatch.engine.model.outcome import ENDS

BAND_QUANTILES = (0.05, 0.5, 0.95)
LOW, MIDDLE, HIGH = range(3)
"""The rows of a band."""
COMPONENTS = 4
"""Tuned: for each end, in each member."""
BAND_OUTPUTS = len(BAND_QUANTILES) * len(KNOTS)
OUTPUTS = BAND_OUTPUTS + len(Mixture._fields) * ENDS * COMPONENTS


class Network(NamedTuple):
    """Perceptrons with residual layers and a linear skip. The first axis of each array counts the members."""

    weights: list[Array]
    biases: list[Array]
    skip: Array

    def outputs(self, inputs: Array) -> Array:
        """From rows of inputs, each member's rows of outputs."""
        xp = inputs.__array_namespace__()
        hidden = inputs
        for depth, (weight, bias) in enumerate(zip(self.weights[:-1], self.biases[:-1], strict=True)):
            summed = hidden @ weight + bias
            # A smooth ramp that needs no exponential.
            active = summed * (0.5 + 0.5 * summed / xp.sqrt(1 + summed * summed))
            hidden = hidden + active if depth else active
        return hidden @ self.weights[-1] + self.biases[-1] + inputs @ self.skip

    def outputs_by_row(self, inputs: Array) -> Array:
        """The same, but no row's rounding depends on how many rows there are. In numpy alone."""
        spread = Network(
            weights=[weight[:, None] for weight in self.weights],
            biases=[bias[:, None] for bias in self.biases],
            skip=self.skip[:, None],
        )
        return spread.outputs(inputs[:, None, :])[:, :, 0]


class Belief(NamedTuple):
    """What may happen to a series, in its units."""

    band: Array
    """Low, middle and high at the knots."""
    ends: Mixture
    """One for each of the ends."""

    def row(self, row: int) -> "Belief":
        return Belief(self.band[row], Mixture(self.ends.weights[row], self.ends.centres[row], self.ends.widths[row]))


def beliefs_from(outputs: Array) -> Belief:
    """The members' bands are averaged, and their mixtures pooled. There is a belief for each row."""
    members, rows, _ = outputs.shape
    band = outputs[..., :BAND_OUTPUTS].sum(axis=0).reshape(rows, len(BAND_QUANTILES), len(KNOTS)) / members
    logits, centres, log_widths = (
        outputs[..., BAND_OUTPUTS:].reshape(members, rows, 3, ENDS, -1).transpose(2, 1, 3, 0, 4)
    )
    fields = (softmax(logits) / members, centres, width_from(log_widths))
    return Belief(band, Mixture(*(field.reshape(rows, ENDS, -1) for field in fields)))

"""All that is fitted, and its file. `python -m calibration` rebuilds it."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from aitkenwatch.engine.model.network import Network

PARAMETERS = Path(__file__).with_name("parameters.npz")


class Caution(NamedTuple):
    """Networks are surer than they should be on sources that they have not seen. These were fitted on such sources."""

    loss_tail: float = 0.05
    score_tail: float = 0.05
    history_tail: float = 0.05
    """The chance that is left out on each side of an interval, so that it holds nine times in ten."""
    risk_slope: float = 1.0
    risk_shift: float = 0.0
    """A line that corrects the log odds of a risk."""


def _stored(name: str, network: Network) -> dict[str, np.ndarray]:
    arrays = {f"{name} skip": network.skip}
    for depth, (weight, bias) in enumerate(zip(network.weights, network.biases, strict=True)):
        arrays |= {f"{name} weight {depth}": weight, f"{name} bias {depth}": bias}
    return {key: np.asarray(array, np.float16) for key, array in arrays.items()}


def _restored(name: str, stored: np.lib.npyio.NpzFile) -> Network:
    def arrays(kind: str) -> list[np.ndarray]:
        return [stored[key].astype(np.float32) for key in sorted(stored.files) if key.startswith(f"{name} {kind}")]

    return Network(weights=arrays("weight"), biases=arrays("bias"), skip=arrays("skip")[0])


@dataclass(frozen=True)
class Parameters:
    network: Network
    history: Network
    """Weighs finished runs."""
    caution: Caution

    def save(self, path: Path) -> None:
        arrays = _stored("network", self.network) | _stored("history", self.history)
        np.savez(path, allow_pickle=False, caution=np.array(self.caution), **arrays)

    @staticmethod
    def load(path: Path) -> "Parameters":
        with np.load(path) as stored:
            return Parameters(
                network=_restored("network", stored),
                history=_restored("history", stored),
                caution=Caution(*stored["caution"].tolist()),
            )


@cache
def shipped() -> Parameters:
    return Parameters.load(PARAMETERS)

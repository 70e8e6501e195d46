"""Random draws that the simulator and the variations share."""

from collections.abc import Sequence
from typing import TypeVar

from numpy.random import Generator

Item = TypeVar("Item")


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


def happens(rng: Generator, chance: float) -> bool:
    return bool(rng.random() < chance)


def one_of(rng: Generator, items: Sequence[Item]) -> Item:
    return items[int(rng.integers(len(items)))]

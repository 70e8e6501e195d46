"""Numbers as they stand in a sentence."""

import math

_LARGEST_SHARE = 10
"""Past this, the level is too near zero for a share of it to mean much."""
_COIN_FLIP = (0.35, 0.65)
"""Chosen: chances that are little reason to bet either way."""


def whole(step: float) -> str:
    """A step as people write it."""
    return f"{step:,.0f}" if abs(step) >= 100 or step == round(step) else f"{step:.3g}"


def plural(amount: float, noun: str) -> str:
    return f"1 {noun}" if amount == 1 else f"{whole(amount)} {noun}s"


def amount_of(change: float, level: float) -> str:
    """A change as a share of the level, where that means something."""
    share = abs(change / level) if level else math.inf
    if share > _LARGEST_SHARE:
        return f"{abs(change):.3g}"
    if share >= 0.1:
        return f"{share:.0%}"
    if share >= 0.001:
        return f"{share:.1%}"
    return f"{max(share, 1e-4):.2%}"


def is_a_coin_flip(probability: float) -> bool:
    return _COIN_FLIP[0] <= probability <= _COIN_FLIP[1]


def chance_of(probability: float) -> str:
    """No model is calibrated finely enough to say 0% or 100%."""
    if probability < 0.01:
        return "under 1%"
    return "over 99%" if probability > 0.99 else f"{probability:.0%}"

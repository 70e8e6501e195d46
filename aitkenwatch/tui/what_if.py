"""Settings that a person tries on one run: from what is typed, and back into words."""

import math
from dataclasses import replace

from aitkenwatch.engine import Tolerance
from aitkenwatch.monitor import Settings
from aitkenwatch.views.words import count


def _finite(answer: str) -> float | None:
    if not answer:
        return None
    value = float(answer)
    if not math.isfinite(value):
        raise ValueError(answer)
    return value


def supposed(settings: Settings, question: str, answer: str) -> Settings:
    """Raises ValueError for an answer that cannot be used."""
    if question == "tolerance":
        return replace(settings, tolerance=Tolerance.parse(answer or "auto"))
    if question == "target":
        return replace(settings, target=_finite(answer))
    total_steps = _finite(answer.lower().replace(",", "").replace("k", "e3").replace("m", "e6"))
    if total_steps is not None and total_steps <= 0:
        raise ValueError(answer)
    return replace(settings, total_steps=total_steps)


def _in_words(settings: Settings) -> list[str]:
    return [
        f"metric {settings.metric}",
        f"target {settings.target}",
        f"tolerance {settings.tolerance}",
        f"plan {count(settings.total_steps)}",
    ]


def described(tried: Settings, given: Settings) -> str:
    changes = [words for words in _in_words(tried) if words not in _in_words(given)]
    return f"What if {', '.join(changes) or 'nothing changes'} (display only; r resets)"

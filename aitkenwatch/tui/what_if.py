"""Settings that a person tries on one run: from what is typed, and back into words."""

import math
from dataclasses import replace

from aitkenwatch.engine import Tolerance
from aitkenwatch.monitor import Settings
from aitkenwatch.views.words import count


def supposed(settings: Settings, question: str, answer: str) -> Settings:
    """Raises ValueError for an answer that cannot be used."""
    if question == "tolerance":
        return replace(settings, tolerance=Tolerance.parse(answer or "auto"))
    if question == "plan":
        answer = answer.lower().replace(",", "").replace("k", "e3").replace("m", "e6")
    value = float(answer) if answer else None
    if value is not None and (not math.isfinite(value) or (question == "plan" and value <= 0)):
        raise ValueError(answer)
    return replace(settings, target=value) if question == "target" else replace(settings, total_steps=value)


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

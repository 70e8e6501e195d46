"""Settings that a person tries on the screen: from what is typed, and back into words."""

import math
import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from aitkenwatch.engine import Tolerance
from aitkenwatch.monitor import RunStatus, Settings
from aitkenwatch.monitor.deadline import parse_deadline
from aitkenwatch.views.answers import clock
from aitkenwatch.views.words import count

Changes = Mapping[str, Any]
"""By the name of a field of `Settings`."""


def about_another_series(name: str, given: Settings) -> Changes:
    """A direction, a target or an amount that was meant for one series says nothing of another."""
    return {"metric": name, "mode": None, "target": None, "tolerance": Tolerance(share=given.tolerance.share)}


@dataclass(frozen=True)
class WhatIfs:
    """It is replaced and never altered, so the monitor's thread may read it at any time."""

    for_all: Changes = field(default_factory=dict)
    by_run: Mapping[str, Changes] = field(default_factory=dict)

    def settings(self, given: Settings, key: str | None = None) -> Settings:
        """For all the runs, or for one."""
        return replace(given, **{**self.for_all, **self.by_run.get(key or "", {})})

    def with_changes(self, changes: Changes, key: str | None = None) -> "WhatIfs":
        if key is None:
            return replace(self, for_all={**self.for_all, **changes})
        return replace(self, by_run={**self.by_run, key: {**self.by_run.get(key, {}), **changes}})

    def with_metric(self, name: str, given: Settings, as_given: RunStatus) -> "WhatIfs":
        others = {it: value for it, value in self.for_all.items() if it in ("baseline", "deadline")}
        changes = {"metric": name} if name == as_given.metric else about_another_series(name, given)
        plans = {key: {"total_steps": it["total_steps"]} for key, it in self.by_run.items() if "total_steps" in it}
        return WhatIfs({**others, **changes}, plans)

    def after_reset(self, key: str | None) -> "WhatIfs":
        return WhatIfs(by_run={other: changes for other, changes in self.by_run.items() if other != key})

    def described(self, given: Settings, key: str) -> str:
        """Empty if nothing is being tried on this run. Another baseline speaks for itself."""
        as_given = _in_words(given)
        changes = [words for words in _in_words(self.settings(given, key)) if words not in as_given]
        if not changes and key not in self.by_run:
            return ""
        return f"What if {', '.join(changes) or 'nothing changes'} (display only; r resets)"


def _in_words(settings: Settings) -> list[str]:
    return [
        f"metric {settings.metric}",
        "no target" if settings.target is None else f"target {settings.target}",
        f"tolerance {settings.tolerance}",
        "its own plan" if settings.total_steps is None else f"plan {count(settings.total_steps)}",
        "no deadline" if settings.deadline is None else f"deadline {clock(settings.deadline, time.time())}",
    ]


def _finite(answer: str, question: str, as_typed: str) -> float:
    try:
        value = float(answer)
    except ValueError:
        value = math.nan
    if not math.isfinite(value) or (question == "plan" and value <= 0):
        raise ValueError(f"{as_typed!r} is not a usable {question}")
    return value


def changes_for(question: str, answer: str) -> Changes:
    """Raises ValueError, with a clause that says why, for an answer that cannot be used."""
    if question == "tolerance":
        return {"tolerance": Tolerance.parse(answer or "auto")}
    if question == "deadline":
        return {"deadline": parse_deadline(answer, time.time()) if answer else None}
    if question == "target":
        return {"target": _finite(answer, question, answer) if answer else None}
    steps = answer.lower().replace(",", "").replace("k", "e3").replace("m", "e6")
    return {"total_steps": _finite(steps, question, answer) if answer else None}

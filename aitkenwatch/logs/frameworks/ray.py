"""Ray Tune and RLlib. A trial's config is `params.json`, and its results count calls to `report`."""

import re
from collections.abc import Mapping
from dataclasses import replace

from aitkenwatch.logs.frameworks.framework import Framework
from aitkenwatch.logs.model.checkpoints import SavedAt
from aitkenwatch.logs.model.config import Config
from aitkenwatch.logs.model.facts import Facts
from aitkenwatch.logs.model.series import Series

_RLLIB_MARKS = ("rollout_fragment_length", "num_env_runners", "train_batch_size_per_learner")
_REPORT_COUNTERS = ("iterations_since_restore", "ray/tune/iterations_since_restore")
_CHECKPOINT = re.compile(r"checkpoint_\d{6}")


def _steps_by_reports(counter: Series) -> bool:
    """Whether the axis is Tune's own count, with no epoch or step of the trial's beside it."""
    return counter.unit == "step" and counter.epoch is None and counter.gap == 1 and bool(counter.step[0] == 1)


class Ray(Framework):
    setting_prefixes = ("config/",)

    def amended_facts(self, facts: Facts, config: Config) -> Facts:
        """RLlib's `num_epochs` counts passes over one batch, and when to stop is not in a trial's config."""
        is_rllib = config.has(*_RLLIB_MARKS) or (config.has("env") and config.has("framework"))
        return facts.without_plan() if is_rllib else facts

    def facts_given_series(self, facts: Facts, series: Mapping[str, Series]) -> Facts | None:
        """A trial that is set by epochs reports once in each. One that reports more often soon passes this plan."""
        if not facts.epochs or facts.steps or "ray/tune/epoch" in series:
            return None
        if any(name in series and _steps_by_reports(series[name]) for name in _REPORT_COUNTERS):
            return replace(facts, steps=facts.epochs)
        return None

    def saved_at(self, folder: str, name: str) -> SavedAt | None:
        """Its number counts checkpoints, which need not be saved at each report."""
        return SavedAt() if _CHECKPOINT.fullmatch(name) else None

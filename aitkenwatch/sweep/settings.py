"""Groups the trials that differ only in seed or fold."""

import math
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from aitkenwatch.engine import Estimate
from aitkenwatch.sweep.params import comparable, names_a_repeat, varying_params
from aitkenwatch.sweep.trial import Param, Progress, Trial


@dataclass(frozen=True, eq=False)
class Setting:
    """The trials whose params differ only in seed or fold. They are ranked, and pruned, together."""

    params: Mapping[str, Param]
    """Those that vary within the sweep, but for the seed or fold."""
    trials: tuple[Trial, ...]

    @cached_property
    def _counted(self) -> list[Trial]:
        """A run that is too young to forecast, or was cut short, says less of the setting than any other."""
        known = [trial for trial in self.trials if trial.result is not None]
        return [trial for trial in known if trial.progress is not Progress.CUT_SHORT] or known

    @cached_property
    def expected(self) -> float:
        """What it is ranked by, as a loss."""
        trials = self._counted or [trial for trial in self.trials if len(trial.loss)] or self.trials
        return sum(trial.expected for trial in trials) / len(trials)

    @cached_property
    def best(self) -> float | None:
        """The mean of the best values so far, over the runs that `final_best` counts."""
        bests = [trial.sign * trial.best for trial in self._counted or self.trials if len(trial.loss)]
        return sum(bests) / len(bests) if bests else None

    @cached_property
    def final_best(self) -> Estimate | None:
        """The mean over its runs. Their forecasts err together, so the band is the mean of theirs."""
        results = [trial.result for trial in self._counted if trial.result is not None]
        if len(results) < 2:
            return results[0] if results else None
        return Estimate(
            value=sum(result.value for result in results) / len(results),
            low=sum(result.low for result in results) / len(results),
            high=sum(result.high for result in results) / len(results),
            step=max(result.step for result in results),
        )

    @cached_property
    def spread(self) -> float | None:
        """The standard deviation of its runs' `final_best`, if there are two."""
        if len(self._counted) < 2:
            return None
        deviations = (trial.expected - self.expected for trial in self._counted)
        return math.hypot(*deviations) / math.sqrt(len(self._counted) - 1)

    @property
    def standard_error(self) -> float:
        return 0.0 if self.spread is None else self.spread / math.sqrt(len(self._counted))


def settings_of(trials: Sequence[Trial]) -> list[Setting]:
    """Best first. Equal params alone make no setting: such runs may differ in something that was not recorded."""
    varying = varying_params(trials)
    repeats = [name for name in varying if names_a_repeat(name)]
    tuned = [name for name in varying if name not in repeats]
    groups: dict[Hashable, list[Trial]] = defaultdict(list)
    for trial in trials:
        is_repeat = bool(repeats) and any(name in trial.params for name in repeats)
        values = (trial.total_steps, *(comparable(trial.params.get(name)) for name in tuned)) if is_repeat else None
        groups[values or trial.key].append(trial)
    settings = [
        Setting(
            params={name: group[0].params[name] for name in tuned if name in group[0].params},
            trials=tuple(sorted(group, key=lambda trial: (trial.expected, trial.key))),
        )
        for group in groups.values()
    ]
    return sorted(settings, key=lambda setting: (setting.expected, setting.trials[0].key))

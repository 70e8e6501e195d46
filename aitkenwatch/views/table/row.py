"""One row of the table: a run, or the seeds and folds of one setting."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from aitkenwatch.aitken.family import Floats
from aitkenwatch.engine import Estimate
from aitkenwatch.monitor import RunStatus, Sweep
from aitkenwatch.sweep import Setting, Trial
from aitkenwatch.views.rows import Badge, badge_of, series_forecast


class Row:
    """Its figures are of the series that ranks its sweep or, for a run with no rival, of the run's metric."""

    def __init__(
        self,
        statuses: Sequence[RunStatus],
        sweep: Sweep | None = None,
        setting: Setting | None = None,
        parent: "Row | None" = None,
    ) -> None:
        self.statuses = statuses
        """Best first."""
        self.lead = statuses[0]
        self.sweep = sweep
        self.setting = setting
        """Only for a row of several runs."""
        self.parent = parent
        """The row of the setting that this run is folded into."""
        self.run_keys = [status.key for status in statuses]
        self.key = f"setting of {min(self.run_keys)}" if setting else self.lead.key
        """It lasts while the seeds change places."""

    def with_statuses(self, statuses: list[RunStatus]) -> "Row":
        """Itself, with all that it has worked out, if its runs have not changed."""
        return self if statuses == self.statuses else Row(statuses, self.sweep, self.setting)

    @cached_property
    def alarms(self) -> list[str]:
        """The keys of its runs that need a decision or a look."""
        return [status.key for status in self.statuses if badge_of(status).is_alarm]

    @cached_property
    def seeds(self) -> list["Row"]:
        return [Row([status], self.sweep, parent=self) for status in self.statuses] if self.setting else []

    @cached_property
    def _trial(self) -> Trial | None:
        standing = self.sweep.ranking.standings.get(self.lead.run.name) if self.sweep else None
        return standing.trial if standing else None

    @cached_property
    def is_over(self) -> bool:
        return all(status.state.over for status in self.statuses)

    @cached_property
    def most_urgent(self) -> RunStatus:
        return min(self.statuses, key=lambda status: badge_of(status).urgency)

    @cached_property
    def badge(self) -> Badge:
        """That of its most urgent run. An alarm says how many of the runs it is about."""
        badge = badge_of(self.most_urgent)
        if not badge.is_alarm:
            return badge
        alike = sum(badge_of(status) == badge for status in self.statuses)
        if alike == len(self.statuses):
            return badge
        return badge._replace(text=f"{badge.text} {alike}/{len(self.statuses)}")

    @property
    def rises(self) -> bool:
        return self._trial.sign < 0 if self._trial else self.lead.forecast.direction.rises

    @property
    def values(self) -> Floats:
        """Of its best run, as logged."""
        if self._trial:
            return self._trial.metric.curve.loss
        return self.lead.curves.metric.curve.loss if self.lead.curves else np.empty(0)

    @property
    def best(self) -> float | None:
        if self.setting:
            return self.setting.best
        if self._trial:
            return self._trial.sign * self._trial.best if len(self._trial.loss) else None
        return self.lead.forecast.best

    @property
    def final_best(self) -> Estimate | None:
        if self.setting:
            return self.setting.final_best
        if (trial := self._trial) is None:
            return self.lead.forecast.final_best
        # The run's own forecast is newer than its ranking, and answers a what-if.
        own = series_forecast(self.lead, trial.metric.name)
        return own.final_best if own and trial.live else trial.result

    @cached_property
    def chance(self) -> float | None:
        chances = [status.place.chance for status in self.statuses if status.place]
        return sum(chances) if chances else None

    @cached_property
    def last_to_finish(self) -> RunStatus | None:
        """Of those that are going on, the one with the most stages left."""
        going = [it for it in self.statuses if not it.state.over and it.forecast.stages_remaining is not None]
        return max(going, key=lambda status: status.forecast.stages_remaining or 0, default=None)

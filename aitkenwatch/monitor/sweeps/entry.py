"""One run, as its sweep sees it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from aitkenwatch.engine import Curve, Metric, RunCurves
from aitkenwatch.engine.curves.direction import Mode
from aitkenwatch.logs.config.schedules import WarmUp
from aitkenwatch.logs.model.config import Config
from aitkenwatch.logs.params import Configured, configured
from aitkenwatch.monitor.curves import curves_of
from aitkenwatch.monitor.settings import Settings
from aitkenwatch.monitor.status import RunStatus
from aitkenwatch.monitor.sweeps.warm_up import stated_warm_up, warm_up_end
from aitkenwatch.sweep import Param, Progress, Trial

_CONSOLE_FILE = re.compile(r"(?i)\.(?:out|err|log|txt|stdout|stderr|[oe]\d+)(?:\.gz)?$")


@dataclass(frozen=True, eq=False)
class Identity:
    """What says which sweep a run is in. It outlasts the run's points, so what is derived from it can be kept."""

    key: str
    location: str
    configs: tuple[Config, ...]
    config: Configured
    warm_up: WarmUp

    @property
    def is_printed(self) -> bool:
        """Whether its own settings are only printed. A console file may share a config with others in its folder."""
        is_only_printed = {config.is_printed for config in self.configs if config} == {True}
        return is_only_printed or _CONSOLE_FILE.search(self.location) is not None


class Measure(NamedTuple):
    """A series that runs may be ranked by."""

    name: str
    unit: str
    mode: Mode


class Entry:
    def __init__(self, status: RunStatus, curves: RunCurves, before: "Entry | None") -> None:
        self.status = status
        self.curves = curves
        self.identity: Identity = _identity_of(status, before.identity if before else None)
        score = curves.score if curves.score and curves.score.held_out else None
        self.score: Measure | None = None if curves.metric_was_chosen else self._measure(score)
        self.training = self._measure(curves.training_loss)
        # A row shows the training loss until validation has enough points. Rivals are compared on it from the first.
        self.validation = None if curves.metric_was_chosen else self._measure(curves.validation_loss)
        self.metric = self.validation or self._measure(curves.metric)
        self._trial: Trial | None = None

    def _measure(self, metric: Metric | None) -> Measure | None:
        if metric is None:
            return None
        return Measure(metric.name, self.status.run.series[metric.name].unit, metric.mode)

    def scale_of(self, name: str) -> float:
        """What to multiply a series' steps by to put them on the axis of the run's metric."""
        run, metric = self.status.run, self.status.series
        return run.scale(run.series[name], metric) if metric and name in run.series else 1.0

    def _curves_about(self, measure: Measure, settings: Settings) -> RunCurves:
        """On the series' own axis: that of the metric changes when validation takes over from training."""
        logged = next((it for it in self.curves.every_metric if it.name == measure.name), None)
        if logged is None:
            return RunCurves(Metric(Curve([], []), name=measure.name, mode=measure.mode))
        scale = self.scale_of(measure.name)
        if scale == 1:
            return self.curves.about(logged)
        plan = settings.total_steps and settings.total_steps / scale
        about = curves_of(self.status.run, replace(settings, metric=measure.name, mode=logged.mode, total_steps=plan))
        return about[1] if about else self.curves.about(logged)

    def trial(self, measure: Measure, params: Mapping[str, Param], progress: Progress, settings: Settings) -> Trial:
        """The same object while nothing has changed, since a trial keeps what is derived from it."""
        kept = self._trial
        if kept and kept.metric.name == measure.name and kept.params is params and kept.progress is progress:
            return kept
        curves, forecast = self._curves_about(measure, settings), self.status.forecast
        forecasts = (it for it in (forecast, forecast.score) if it and it.name == measure.name)
        training = curves.training_loss
        self._trial = Trial(
            key=self.status.run.name,
            metric=curves.metric,
            progress=progress,
            total_steps=curves.total_steps,
            training_loss=training.curve if training else None,
            params=params,
            final_best=next((it.final_best for it in forecasts), None),
            warm_up_steps=warm_up_end(self.identity.warm_up, self.status.run, measure.unit, curves.total_steps),
        )
        return self._trial


def _identity_of(status: RunStatus, before: Identity | None) -> Identity:
    run = status.run
    configs = (*run.facts.earlier_configs, run.facts.config)
    # Some readers parse a config again at each poll.
    if before and before.location == run.location and _settings_in(before.configs) == _settings_in(configs):
        return before
    return Identity(
        key=status.key,
        location=run.location,
        configs=configs,
        config=configured(configs, run.series),
        warm_up=stated_warm_up(configs, run.location),
    )


def _settings_in(configs: tuple[Config, ...]) -> list[object]:
    return [config.settings for config in configs]

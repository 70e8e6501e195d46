"""From a run's series to all that the engine is told about it."""

from dataclasses import replace

from aitkenwatch.engine import Metric, RunCurves
from aitkenwatch.engine.curves.run_curves import Control
from aitkenwatch.logs import Run, Series
from aitkenwatch.logs.model.measures import is_bookkeeping, is_setting, sums_up_precision_and_recall
from aitkenwatch.logs.model.names import GUESS, Kind, role_of
from aitkenwatch.monitor.activity import reached_plan
from aitkenwatch.monitor.alignment import curve_on_axis, with_rate
from aitkenwatch.monitor.metric import Meanings
from aitkenwatch.monitor.settings import Settings

MOST_OF_A_SORT = 8
"""Of measures, parts of the loss and controls. Some runs log thousands, one for each class or layer."""


def _headline_measures(meanings: Meanings) -> list[Series]:
    """Precision and recall trade against each other, and so say nothing beside a score that sums them up."""
    measures = meanings.measures
    if any(sums_up_precision_and_recall(series.name) for series in measures):
        secondary = [series for series in measures[1:] if series.kind is Kind.SCORE and 0 < series.rank < GUESS]
        measures = [series for series in measures if series not in secondary]
    return measures[:MOST_OF_A_SORT]


def _controls(run: Run, metric: Series) -> tuple[Control, ...]:
    candidates = [
        series
        for name, series in run.series.items()
        if series.kind is Kind.OTHER
        and role_of(name) != "validation"
        and (is_setting(name) or not is_bookkeeping(name))
    ]
    candidates.sort(key=lambda series: (not is_setting(series.name), len(series.name), series.name))
    return tuple(
        Control(series.name, curve_on_axis(run, series, metric), known=is_setting(series.name))
        for series in candidates[:MOST_OF_A_SORT]
        if series is not metric
    )


def curves_of(run: Run, settings: Settings) -> tuple[Series, RunCurves] | None:
    """The metric, and the run on its axis. None if there is nothing to judge."""
    meanings = Meanings(run, settings)
    metric = meanings.metric()
    if metric is None:
        return None
    plan = settings.total_steps or run.plan_for(metric)
    measures = _headline_measures(meanings)
    forecast_too = [metric, meanings.training, meanings.validation, *measures[:1]]

    def on_axis(series: Series) -> Metric:
        described = meanings.describe(series)
        curve = described.curve if run.scale(series, metric) == 1 else curve_on_axis(run, series, metric)
        if series in forecast_too:
            curve = with_rate(curve, run, metric, plan)
        return described if curve is described.curve else replace(described, curve=curve)

    every_series = [
        meanings.training,
        *measures[:1],
        meanings.validation,
        *measures[1:],
        *meanings.other_validation_losses[:MOST_OF_A_SORT],
        *meanings.parts[:MOST_OF_A_SORT],
    ]
    others = [series for series in dict.fromkeys(every_series) if series is not None and series is not metric]
    resumed_at = None
    if meanings.training is not None and run.resumed_at is not None:
        resumed_at = run.resumed_at * run.scale(meanings.training, metric)
    return metric, RunCurves(
        metric=on_axis(metric),
        others=tuple(map(on_axis, others)),
        controls=_controls(run, metric),
        total_steps=plan,
        schedule=run.facts.schedule,
        unit=metric.unit,
        finished=reached_plan(run, metric, plan),
        resumed_at=resumed_at,
        metric_was_chosen=bool(settings.metric),
        game=meanings.game,
    )

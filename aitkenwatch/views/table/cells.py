"""What each cell says. Where a function takes `wide`, that asks for the form that needs more room."""

import math
import os

import numpy as np

from aitkenwatch.engine import Estimate, SeriesForecast
from aitkenwatch.monitor import RunStatus, State
from aitkenwatch.views.names import shortened
from aitkenwatch.views.table.row import Row
from aitkenwatch.views.words import NOTHING, count, duration, interval, number, plain, plus_or_minus

# Sizes in cells, chosen by eye.
_METRIC_ROOM = 10
_CHECKPOINT_ROOM = 40
_SHAPE_ROOM = 10

_BARS, _NO_BAR = "▁▂▃▄▅▆▇█", "×"
_VALUES_PER_BAR = 5
_SKIPPED_START = 0.1
"""Chosen by eye: the first fall would flatten all that follows."""
_LEAST_SPAN = 0.05
"""Chosen by eye, as a share of its level: a run that has barely moved must look flat, and not like magnified noise."""


def mean_of(values: list[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return sum(known) / len(known) if known else None


def metric(row: Row, wide: bool) -> str:
    text = plain(row.lead.metric or NOTHING)
    if wide or len(text) <= _METRIC_ROOM:
        return text
    text = text.replace("validation", "val").replace("epoch_", "").replace(" (sum)", "")
    if len(text) > _METRIC_ROOM:
        text = text.removeprefix("train_").removeprefix("train/")
    return shortened(text, _METRIC_ROOM)


def step(row: Row, wide: bool) -> str:
    status = row.lead
    text = count(status.step) + (f"/{count(status.total_steps)}" if status.total_steps else "")
    return text + {"step": "", "epoch": " ep", "row": " rows"}[status.unit or "step"] if wide else text


def _forecast(estimate: Estimate, status: RunStatus, wide: bool) -> str:
    """Without a plan the horizon is not in the step column, so it stands beside the figure."""
    text = interval(estimate) if wide else plus_or_minus(estimate)
    final = status.forecast.final
    if final is None or final.step == status.total_steps or status.state is State.FINISHED:
        return text
    return f"{text} @{'inf' if math.isinf(final.step) else count(final.step)}"


def final(row: Row, wide: bool) -> str:
    estimate = row.lead.forecast.final
    if estimate is None:
        return NOTHING
    return number(estimate.value) if row.lead.state is State.FINISHED else _forecast(estimate, row.lead, wide)


def final_best(row: Row, wide: bool) -> str:
    if (estimate := row.final_best) is None:
        return NOTHING
    return number(estimate.value) if row.is_over else _forecast(estimate, row.lead, wide)


def best_and_final_best(status: RunStatus, forecast: SeriesForecast) -> str:
    """The arrow is left out where the best is not expected to change."""
    best = number(forecast.best)
    if forecast.final_best is None or status.state.over:
        return best
    expected = number(forecast.final_best.value)
    return best if expected == best else f"{best} → {expected}"


def score(row: Row, wide: bool) -> str:
    forecast = row.lead.forecast.score
    if forecast is None:
        return NOTHING
    figures = best_and_final_best(row.lead, forecast)
    return f"{figures} {plain(forecast.name)}" if wide else figures


def left(row: Row) -> str:
    if (status := row.last_to_finish) is None:
        return NOTHING
    stages, seconds = count(status.forecast.stages_remaining), status.seconds_remaining
    return f"{stages} · {duration(seconds)}" if seconds else stages


def seconds_over(row: Row) -> float | None:
    """How long after the deadline the last of its runs will end."""
    known = (status.deadline.seconds_over for status in row.statuses if status.deadline)
    return max((seconds for seconds in known if seconds is not None), default=None)


def deadline(row: Row) -> str:
    """A run with no plan cannot be late, so its cell says where it will be by then."""
    over = seconds_over(row)
    if over is not None:
        return "fits" if over <= 0 else f"{duration(over)} late"
    by_then = row.lead.deadline
    if by_then is None or by_then.step is None:
        return NOTHING if by_then is None else "?"
    value = f"{number(by_then.value.value, 3)} " if by_then.value else ""
    return f"{value}@{count(by_then.step)}"


def checkpoint(status: RunStatus) -> str:
    """From where the run's name starts, if it lies inside the run or beside its log."""
    if status.checkpoint is None:
        return NOTHING
    run = status.run
    from_the_run = os.path.relpath(status.checkpoint, run.path)
    by_name = os.path.normpath(os.path.join(run.name, from_the_run))
    is_inside = not from_the_run.startswith(os.pardir)
    is_beside = run.path.endswith(run.name) and not by_name.startswith(os.pardir)
    return plain(by_name if is_inside or is_beside else status.checkpoint)


def keep(row: Row, wide: bool) -> str:
    return checkpoint(row.lead) if wide else shortened(checkpoint(row.lead), _CHECKPOINT_ROOM)


def last_value(row: Row, name: str) -> float | None:
    logged = (status.run.series.get(name) for status in row.statuses)
    return mean_of([float(series.value[-1]) for series in logged if series is not None and len(series.value)])


def shape(row: Row) -> str:
    """Each bar is the median of a few values, so that a spike does not flatten the rest."""
    values = row.values
    if len(values) < 2:
        return ""
    places = np.linspace(int(_SKIPPED_START * len(values)), len(values) - 1, _SHAPE_ROOM * _VALUES_PER_BAR)
    by_bar = values[places.astype(int)].reshape(_SHAPE_ROOM, _VALUES_PER_BAR)
    # Sorting puts NaN last, where `median` would let one of them spoil the bar.
    levels = np.sort(by_bar, axis=1)[:, _VALUES_PER_BAR // 2]
    known = levels[np.isfinite(levels)]
    if not len(known):
        return _NO_BAR * _SHAPE_ROOM
    span = max(np.ptp(known), _LEAST_SPAN * abs(known).max()) or 1.0

    def bar(level: float) -> str:
        height = int(len(_BARS) * ((level - known.min()) / span))
        return _BARS[min(height, len(_BARS) - 1)]

    return "".join(bar(level) if math.isfinite(level) else _NO_BAR for level in levels)

"""A forecast's track record and the paper's diagnostics, for `explain` and the UI."""

import math

import numpy as np
from rich.text import Text

from aitkenwatch.engine.stopping.words import whole
from aitkenwatch.monitor import RunStatus
from aitkenwatch.monitor.track_record import TrackRecord
from aitkenwatch.views.chart import Chart, Level, Line
from aitkenwatch.views.words import NOTHING, count, number

_METHOD_NAMES = {"aitken": "Aitken", "extended": "Extended", "centred": "Invariant"}


def track_record_sentence(status: RunStatus, record: TrackRecord | None) -> str:
    current = status.forecast.current
    if record is None or not record.past_forecasts or not current or status.step is None:
        return ""
    halfway = min(record.past_forecasts, key=lambda it: abs(it.step - (status.step or 0) / 2))
    held = sum(it.present.low <= current <= it.present.high for it in record.past_forecasts)
    off = abs(halfway.present.value / current - 1)
    return (
        f"Its forecast from {status.unit} {whole(halfway.step)} for now was {off:.1%} off; "
        f"{held}/{len(record.past_forecasts)} intervals held."
    )


def _figure(value: float, form: str) -> str:
    return format(value, form) if math.isfinite(value) else NOTHING


def estimator_table(record: TrackRecord, width: int) -> list[Text]:
    stages = f"{len(record.stage_steps)} {'stage means' if record.averaged else 'stages'}"
    header = f"{stages:<14}{'LIMIT':>8}{'RATE':>6}{'INDEX':>7}{'LEFT':>6}{'BACK ±':>8}{'BIAS':>8}  SOUND?"
    lines = [Text(header, "bold")]
    for diagnosis in record.diagnoses:
        it = diagnosis.estimates
        limit = number(float(it.limit[-1])) if it.valid[-1] else NOTHING
        index = _figure(it.index[-1], ".2f") if abs(it.index[-1]) < 100 else NOTHING
        figures = (
            f"{_METHOD_NAMES[it.method]:<14}{limit:>8}{_figure(it.rate[-1], '.3f'):>6}{index:>7}"
            f"{_figure(it.remaining_share[-1], '.0%'):>6}{_figure(diagnosis.standard_error, '.1%'):>8}"
            f"{_figure(diagnosis.bias, '+.1%'):>8}  "
        )
        verdict = f"no: {diagnosis.reason}" if diagnosis.reason else "yes"
        verdict = verdict if len(figures + verdict) <= width else "no"
        lines.append(Text.assemble(figures, (verdict, "yellow" if diagnosis.reason else "green")))
    last = record.diagnoses[-1]
    if last.reason and lines[-1].plain.endswith("no"):
        lines.append(Text(f"No invariant limit: {last.reason}.", "yellow"))
    return lines


def trust_charts(status: RunStatus, record: TrackRecord) -> dict[str, Chart]:
    """By title. Those with nothing to show are left out."""
    charts = {}
    if len(past := record.past_forecasts) > 1:
        step = np.array([it.step for it in past])
        actual = None if status.forecast.current is None else Level("actual", status.forecast.current)
        for title, estimates, level in (
            (f"Past forecasts for {status.unit} {count(past[0].final.step)}", [it.final for it in past], None),
            ("Past forecasts of the present", [it.present for it in past], actual),
        ):
            value, low, high = np.array([(it.value, it.low, it.high) for it in estimates]).T
            charts[title] = Chart([Line("forecast", step, value, bounds=(low, high))], level=level, smooth=False)
    index = record.diagnoses[-1].estimates.index
    for title, values in (
        ("Rate index over time", np.where((index > 0) & (index < 20), index, np.nan)),
        ("Backward prediction error, %", np.where(np.abs(record.backward) < 2, 100 * record.backward, np.nan)),
    ):
        if np.count_nonzero(np.isfinite(values)) > 1:
            charts[title] = Chart([Line("invariant", record.stage_steps, values)], smooth=False)
    return charts

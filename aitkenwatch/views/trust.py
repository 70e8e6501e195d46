"""A forecast's track record and the paper's diagnostics, for `explain` and the UI."""

import math
from typing import Any

import numpy as np
from rich.text import Text

from aitkenwatch.aitken import Diagnosis
from aitkenwatch.engine import Estimate
from aitkenwatch.engine.stopping.words import whole
from aitkenwatch.monitor import RunStatus
from aitkenwatch.monitor.track_record import Diagnostics, SeriesRecord, TrackRecord
from aitkenwatch.views.charts.description import ON_EVERYTHING, Chart, Level, Line, Plot
from aitkenwatch.views.document import counted, estimate_document, finite
from aitkenwatch.views.words import NOTHING, count, number, plain

_METHOD_NAMES = {"aitken": "Aitken", "extended": "Extended", "centred": "Invariant"}
_WIDEST_INDEX = 100
"""Derived: a larger one would not fit its column."""
_LARGEST_INDEX = 20
_LARGEST_BACKWARD_ERROR = 2
"""Chosen by eye: past these an estimate has broken down, and would flatten the chart of the rest."""


def _halfway_clause(record: SeriesRecord, unit: str | None) -> str:
    halfway = record.halfway
    miss = abs(halfway.present.value - record.actual)
    off = f"{miss / abs(record.actual):.1%}" if miss < abs(record.actual) else number(miss, 2)
    return f"from {unit} {whole(halfway.step)} for now was {off} off; {record.held}/{len(record.past)} intervals held."


def track_record_sentence(status: RunStatus, record: TrackRecord | None) -> str:
    """For the metric alone."""
    if record is None or not record.series or record.series[0].name != status.metric:
        return ""
    return f"Its forecast {_halfway_clause(record.series[0], status.unit)}"


def track_record_sentences(status: RunStatus, record: TrackRecord) -> list[str]:
    sentences = [f"Its {it.name} forecast {_halfway_clause(it, status.unit)}" for it in record.series]
    return [*map(plain, sentences)] or ["None yet: no earlier forecast can be checked."]


def _small_chart(title: str, line: Line, unit: str | None, level: Level | None = None) -> Chart:
    return Chart([Plot([line], level=level, focus=ON_EVERYTHING)], title=plain(title), unit=unit or "step")


def track_record_charts(status: RunStatus, record: TrackRecord) -> list[Chart]:
    """For the series that decides: what was forecast at each earlier step for the present, and for the end."""
    deciding = [it for it in record.series if it.name == status.forecast.deciding.name] or record.series
    if not deciding or len(deciding[0].past) < 2:
        return []
    name, actual, past = deciding[0].name, deciding[0].actual, deciding[0].past
    wanted: list[tuple[str, list[Estimate], Level | None]]
    wanted = [(f"Past forecasts of {name} now", [it.present for it in past], Level("actual", actual))]
    if past[0].final.step > past[0].present.step:
        end = f"{status.unit} {count(past[0].final.step)}"
        wanted.append((f"Past forecasts for {end}", [it.final for it in past], None))
    step = np.array([it.step for it in past])
    charts = []
    for title, estimates, level in wanted:
        value, low, high = np.array([(it.value, it.low, it.high) for it in estimates]).T
        charts.append(_small_chart(title, Line("", step, value, bounds=(low, high)), status.unit, level))
    return charts


def _figure(value: float, form: str) -> str:
    return format(value, form) if math.isfinite(value) else NOTHING


def estimator_table(diagnostics: Diagnostics, width: int) -> list[Text]:
    stages = f"{len(diagnostics.stage_steps)} {'stage means' if diagnostics.averaged else 'stages'}"
    header = f"{stages:<14}{'LIMIT':>8}{'RATE':>6}{'INDEX':>7}{'LEFT':>6}{'BACK ±':>8}{'BIAS':>8}  SOUND?"
    lines = [Text(header, "bold")]
    for diagnosis in diagnostics.diagnoses:
        it = diagnosis.estimates
        limit = number(float(it.limit[-1])) if it.valid[-1] else NOTHING
        index = _figure(it.index[-1], ".2f") if abs(it.index[-1]) < _WIDEST_INDEX else NOTHING
        figures = (
            f"{_METHOD_NAMES[it.method]:<14}{limit:>8}{_figure(it.rate[-1], '.3f'):>6}{index:>7}"
            f"{_figure(it.remaining_share[-1], '.0%'):>6}{_figure(diagnosis.standard_error, '.1%'):>8}"
            f"{_figure(diagnosis.bias, '+.1%'):>8}  "
        )
        verdict = f"no: {diagnosis.reason}" if diagnosis.reason else "yes"
        verdict = verdict if len(figures + verdict) <= width else "no"
        lines.append(Text.assemble(figures, (verdict, "yellow" if diagnosis.reason else "green")))
    last = diagnostics.diagnoses[-1]
    if last.reason and lines[-1].plain.endswith("no"):
        lines.append(Text(f"No invariant limit: {last.reason}.", "yellow"))
    return lines


def limit_sentence(status: RunStatus) -> str:
    reason = status.forecast.limit_reason
    return f"The forecast gives no limit: {reason}." if reason else ""


def diagnostic_charts(status: RunStatus, diagnostics: Diagnostics) -> list[Chart]:
    """Those with nothing to show are left out."""
    index, backward = diagnostics.diagnoses[-1].estimates.index, diagnostics.backward
    by_title = {
        "Rate index over time": np.where((index > 0) & (index < _LARGEST_INDEX), index, np.nan),
        "Backward prediction error, %": np.where(np.abs(backward) < _LARGEST_BACKWARD_ERROR, 100 * backward, np.nan),
    }
    return [
        _small_chart(title, Line("", diagnostics.stage_steps, values), status.unit)
        for title, values in by_title.items()
        if np.count_nonzero(np.isfinite(values)) > 1
    ]


def series_record_document(record: SeriesRecord) -> dict[str, Any]:
    forecasts = [
        {"step": counted(it.step), "present": estimate_document(it.present), "final": estimate_document(it.final)}
        for it in record.past
    ]
    return {"name": record.name, "actual": finite(record.actual), "held": record.held, "forecasts": forecasts}


def _diagnosis_document(diagnosis: Diagnosis) -> dict[str, Any]:
    it = diagnosis.estimates
    return {
        "method": _METHOD_NAMES[it.method].lower(),
        "limit": finite(it.limit[-1]) if it.valid[-1] else None,
        "rate": finite(it.rate[-1]),
        "index": finite(it.index[-1]),
        "remaining_share": finite(it.remaining_share[-1]),
        "backward_error": finite(diagnosis.standard_error),
        "bias": finite(diagnosis.bias),
        "sound": diagnosis.accepted,
        "reason": diagnosis.reason,
    }


def diagnostics_document(diagnostics: Diagnostics) -> dict[str, Any]:
    return {
        "apply": diagnostics.apply,
        "stages": len(diagnostics.stage_steps),
        "averaged": diagnostics.averaged,
        "estimators": list(map(_diagnosis_document, diagnostics.diagnoses)),
    }

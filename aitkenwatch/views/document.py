"""The JSON that scripts depend on. It is strict: NaN, infinity and the unknown are null."""

import json
import math
from typing import Any

from aitkenwatch.engine import Estimate, SeriesForecast
from aitkenwatch.logs import Series
from aitkenwatch.logs.params.secrets import masked
from aitkenwatch.monitor import RunStatus, Snapshot, Sweep
from aitkenwatch.monitor.comparison import Comparison

SCHEMA = 1
RISK_DIGITS = 4


def finite(value: float | None) -> float | None:
    return float(value) if value is not None and math.isfinite(value) else None


def counted(value: float | None) -> float | None:
    """A step, as an integer where it is one."""
    value = finite(value)
    return int(value) if value is not None and value.is_integer() else value


def _chance(value: float | None) -> float | None:
    return None if value is None else round(value, RISK_DIGITS)


def _seconds(value: float | None) -> float | None:
    value = finite(value)
    return None if value is None else round(value, 1)


def estimate_document(estimate: Estimate | None) -> dict[str, Any] | None:
    if estimate is None:
        return None
    bounds = {"value": finite(estimate.value), "low": finite(estimate.low), "high": finite(estimate.high)}
    return bounds | {"step": counted(estimate.step)}


def _series_document(series: Series) -> dict[str, Any]:
    return {
        "name": series.name,
        "role": series.role,
        "points": len(series),
        "first_step": counted(series.step[0]),
        "last_step": counted(series.step[-1]),
        "last_value": finite(series.value[-1]),
    }


def _best_document(forecast: SeriesForecast, checkpoint: str | None) -> dict[str, Any] | None:
    if forecast.best is None:
        return None
    return {"value": finite(forecast.best), "step": counted(forecast.best_step), "checkpoint": checkpoint}


def _score_document(status: RunStatus) -> dict[str, Any] | None:
    score = status.forecast.score
    if score is None:
        return None
    return {
        "name": score.name,
        "mode": score.mode,
        "current": finite(score.current),
        "best": _best_document(score, status.score_checkpoint),
        "final": estimate_document(score.final),
        "final_best": estimate_document(score.final_best),
    }


def _target_document(status: RunStatus) -> dict[str, Any] | None:
    target = status.forecast.target
    if target is None:
        return None
    return {"value": target.value, "chance": _chance(target.chance), "step": counted(target.step)}


def _comparison_document(comparison: Comparison) -> dict[str, Any]:
    return {
        "step": counted(comparison.step),
        "difference": finite(comparison.difference),
        "chance": _chance(comparison.chance),
    }


def _baseline_document(status: RunStatus) -> dict[str, Any] | None:
    comparison = status.baseline
    if comparison is None:
        return None
    return {
        "name": comparison.name,
        **_comparison_document(comparison),
        "problem": comparison.problem,
        "score": comparison.score and _comparison_document(comparison.score),
    }


def _deadline_document(status: RunStatus) -> dict[str, Any] | None:
    deadline = status.deadline
    if deadline is None:
        return None
    expected = estimate_document(deadline.value) or dict.fromkeys(("value", "low", "high"))
    return {
        "time": _seconds(deadline.time),
        **expected,
        "step": counted(deadline.step),
        "target_chance": _chance(deadline.target_chance),
        "fits": deadline.fits,
        "seconds_over": _seconds(deadline.seconds_over),
        "problem": deadline.problem,
    }


def _plan_change_document(status: RunStatus) -> dict[str, Any] | None:
    change = status.plan_change
    if change is None or not status.overrides_its_plan:
        return None
    assumes = "stretched" if change.assumption.is_stretched else "continuation"
    return {"own_plan": counted(change.own_plan), "assumes": assumes}


def _stopped_document(status: RunStatus) -> dict[str, Any] | None:
    stopped = status.stopped
    if stopped is None:
        return None
    return {
        "time": stopped.time,
        "step": counted(stopped.step),
        "verdict": stopped.verdict,
        "reason": masked(stopped.reason),
        "checkpoint": stopped.checkpoint,
        "steps_saved": counted(stopped.steps_saved),
        "seconds_saved": _seconds(stopped.seconds_saved),
    }


def run_document(status: RunStatus) -> dict[str, Any]:
    forecast = status.forecast
    series = [_series_document(series) for series in status.run.series.values()]
    for listed in series:
        if listed["name"] == status.metric:
            listed["role"] = listed["role"] or "train"
    return {
        "name": status.run.name,
        "path": status.run.path,
        "state": status.state,
        "metric": status.metric,
        "unit": status.unit,
        "step": counted(status.step),
        "total_steps": counted(status.total_steps),
        "current": finite(forecast.current),
        "final": estimate_document(forecast.final),
        "best": _best_document(forecast, status.metric_checkpoint),
        "final_best": estimate_document(forecast.final_best),
        "score": _score_document(status),
        "limit": estimate_document(forecast.limit),
        "steps_remaining": counted(forecast.steps_remaining),
        "stages_remaining": forecast.stages_remaining,
        "seconds_remaining": _seconds(status.seconds_remaining),
        "verdict": forecast.verdict,
        "stop": forecast.stop,
        "risk": _chance(forecast.risk),
        "sweep": status.place and status.place.sweep,
        "params": status.place and dict(status.place.params),
        "chance": status.place and status.place.chance,
        "target": _target_document(status),
        "baseline": _baseline_document(status),
        "deadline": _deadline_document(status),
        "plan_change": _plan_change_document(status),
        "stopped": _stopped_document(status),
        "trend": forecast.trend,
        "reason": forecast.reason,
        "series": series,
        "problems": list(map(str, status.problems)),
    }


def _sweep_document(sweep: Sweep) -> dict[str, Any]:
    settings = [
        {
            "params": sweep.params_of(setting),
            "runs": [trial.key for trial in setting.trials],
            "final_best": estimate_document(setting.final_best),
            "spread": finite(setting.spread),
            "chance": round(sweep.ranking.chance_of(setting), RISK_DIGITS),
            "favourite": setting is sweep.favourite,
        }
        for setting in sweep.ranking.settings
    ]
    return {
        "name": sweep.name,
        "metric": sweep.metric,
        "settings": settings,
        "influences": [{"param": it.param, "share": round(it.share, RISK_DIGITS)} for it in sweep.influences],
        "cannot_win": sweep.beaten,
        "seconds_saved": sweep.seconds_saved and round(sweep.seconds_saved, 1),
    }


def dumps(fields: dict[str, Any]) -> str:
    """One line of ASCII, so that no name from a log can reach a terminal as a control code."""
    return json.dumps({"schema": SCHEMA, **fields}, allow_nan=False).replace("\x7f", "\\u007f")


def report_document(snapshot: Snapshot) -> dict[str, Any]:
    return {
        "runs": list(map(run_document, snapshot.by_name())),
        "sweeps": [_sweep_document(snapshot.sweeps[name]) for name in sorted(snapshot.sweeps)],
        "problems": list(map(str, snapshot.problems)),
    }


def report_json(snapshot: Snapshot) -> str:
    return dumps(report_document(snapshot))

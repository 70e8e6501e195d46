"""Chooses what a run is judged by, and lines its other series up on that axis for the engine."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from aitkenwatch.engine import MIN_POINTS, Curve, Forecast, Verdict, forecast
from aitkenwatch.engine.curves.schedule import named_rate
from aitkenwatch.logs import Run, Series
from aitkenwatch.logs.model.names import Kind, is_share, words
from aitkenwatch.logs.model.track import Floats
from aitkenwatch.monitor.settings import Settings

FRESH_POINTS = 5
FRESH_SHARE = 0.02
"""After a resume, a stop waits for this many points of the metric and this share of the run."""
_MOST_RATE_POINTS = 4096
_MOST_SCORES = 6


@dataclass(frozen=True, eq=False)
class Subject:
    series: Series
    curve: Curve
    train: Curve | None
    scores: tuple[Curve, ...]
    total_steps: float | None
    mode: Literal["min", "max"]
    schedule: str | None
    settings: Settings
    standing_veto: str | None
    resumed_at: float | None
    provisional: tuple[int, int]
    """How many of the last points of `curve` and of `train` come from a line that may not be complete."""

    def _veto(self, curve: Curve) -> str | None:
        if self.standing_veto or self.resumed_at is None:
            return self.standing_veto
        fresh = len(curve) - int(curve.step.searchsorted(self.resumed_at))
        return "the run has just resumed" if fresh < max(FRESH_POINTS, FRESH_SHARE * len(curve)) else None

    def _forecast(self, curve: Curve, train: Curve | None, history: Sequence[Curve]) -> Forecast:
        settings, veto = self.settings, self._veto(curve)
        return forecast(
            curve.loss, curve.step, curve.lr, self.total_steps, settings.tolerance, settings.target,
            role="validation" if self.series.role == "validation" else "train", train=train, history=history,
            mode=self.mode, stage=settings.stage, schedule=self.schedule, score=self.scores,
            ceiling=100.0 if is_share(self.series.name) else None, veto=veto,
        )  # fmt: skip

    def forecast(self, history: Sequence[Curve] = ()) -> Forecast:
        result = self._forecast(self.curve, self.train, history)
        if result.stop and any(self.provisional):
            curve = self.curve[: len(self.curve) - self.provisional[0]]
            train = self.train and self.train[: len(self.train) - self.provisional[1]]
            if (settled := self._forecast(curve, train, history)).verdict is not result.verdict:
                return settled
        if self.standing_veto and result.verdict is Verdict.PLATEAU and self.standing_veto not in result.reason:
            return replace(result, reason=f"{result.reason[:-1]}; {self.standing_veto}.")
        return result

    def until(self, step: float) -> "Subject":
        train, scores = self.train and self.train.until(step), tuple(score.until(step) for score in self.scores)
        resumed_at = self.resumed_at if self.resumed_at is not None and self.resumed_at <= step else None
        curve = self.curve.until(step)
        return replace(self, curve=curve, train=train, scores=scores, resumed_at=resumed_at, provisional=(0, 0))

    def forecast_at(self, step: float, history: Sequence[Curve] = ()) -> Forecast:
        """The forecast as it would have been made at an earlier step."""
        return self.until(step).forecast(history)


def _counted(series: Series, scale: float = 1.0) -> tuple[Floats, Floats]:
    step = series.step if scale == 1 else series.step * scale
    if series.abandoned is None:
        return step, series.value
    return np.delete(step, series.abandoned), np.delete(series.value, series.abandoned)


def _curve(run: Run, series: Series, onto: Series, rate: Series | None = None) -> Curve:
    step, value = _counted(series, run.scale(series, onto))
    if series.kind is Kind.LOSS and len(value) and value[-1] == 0 and (gradient := run.best(Kind.GRADIENT)):
        # Hugging Face logs a loss of 0 for a stretch in which every loss was NaN; the gradient norm tells.
        broken = gradient.step[~np.isfinite(gradient.value)]
        value = np.where((value == 0) & np.isin(step, broken), np.nan, value)
    rate_step, rate_value = _counted(rate, run.scale(rate, onto)) if rate else (step[:0], value[:0])
    if not len(rate_step):
        return Curve(value, step)
    if len(rate_step) == len(step) and rate_step[-1] == step[-1]:
        return Curve(value, step, rate_value)
    thinned = slice((len(rate_step) - 1) % (every := len(rate_step) // _MOST_RATE_POINTS + 1), None, every)
    return Curve(value, step, np.interp(step, rate_step[thinned], rate_value[thinned]))


def _rate(run: Run) -> Series | None:
    rates = [series for series in run.series.values() if series.kind is Kind.RATE]
    # Of several parameter groups, a bias group may start high and fall while the others warm up.
    return min(rates, key=lambda it: (-len(it).bit_length(), it.value[0] > it.value[min(len(it) - 1, 2)]), default=None)


def _scores(run: Run) -> list[Series]:
    """The validation scores that can veto a stop. One may have saturated, as mAP50 does, while another climbs."""
    scores = [it for it in run.series.values() if it.kind is Kind.SCORE and it.role == "validation"]
    headline = [it for it in scores if not it.rank] or scores
    return sorted(headline, key=lambda it: len(it.name))[:_MOST_SCORES]


def _with_configured_warm_up(curve: Curve, run: Run, series: Series, plan: float | None) -> Curve:
    """Where no rate is logged, a warm-up that the config states stands in for it."""
    facts = run.facts
    share = facts.warm_up_epochs / facts.epochs if facts.warm_up_epochs and facts.epochs else None
    end = share * plan if share and plan else facts.warm_up_steps if series.unit == "step" else None
    if curve.lr is not None or not end or not len(curve):
        return curve
    after = named_rate(facts.schedule, (curve.step - end) / (plan - end)) if plan and plan > end else None
    if after is None and curve.step[-1] >= end:
        return curve
    return Curve(
        curve.loss,
        curve.step,
        np.minimum((curve.step + 1) / (end + 1), 1.0 if after is None else np.where(curve.step < end, 1.0, after)),
    )


def _standing_veto(run: Run, series: Series) -> str | None:
    if series.kind is Kind.LOSS and (family := run.progress_blind):
        better = f"try --metric {run.reward.name}" if run.reward else "watch the reward or a quality score instead"
        return f"a {family} loss measures no progress ({better})"
    if series.role != "validation" and series.kind is Kind.LOSS and (validation := run.validation_loss):
        return f"training loss decides nothing while {validation.name} has under {MIN_POINTS} usable points"
    return None


def subject_of(run: Run, settings: Settings) -> Subject | None:
    """None when the run has no series to judge, or not the one that was asked for."""
    series = run.find(settings.metric) if settings.metric else run.metric
    if series is None:
        return None
    rises = series.kind is Kind.SCORE or not {"reward", "accuracy", "acc"}.isdisjoint(words(series.name)[:2])
    mode = settings.mode or ("max" if rises and series.kind is not Kind.LOSS else "min")
    training, plan = run.training_loss, settings.total_steps or run.plan_for(series)
    # The training loss is evidence for a validation curve, and its NaN ends any run.
    beside = training if training is not series and (series.role == "validation" or mode == "max") else None
    resumed_at = run.resumed_at * run.scale(training, series) if run.resumed_at is not None and training else None
    return Subject(
        series,
        _with_configured_warm_up(_curve(run, series, series, _rate(run)), run, series, plan),
        _curve(run, beside, series) if beside else None,
        () if settings.metric else tuple(_curve(run, score, series) for score in _scores(run) if score is not series),
        plan,
        mode,
        run.facts.schedule,
        settings,
        None if settings.metric else _standing_veto(run, series),
        resumed_at,
        (series.provisional, beside.provisional if beside else 0),
    )

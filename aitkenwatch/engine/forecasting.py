"""`forecast`: checks its arguments, and puts outlook, verdict and reason together."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from aitkenwatch.engine.curves.curve import Curve
from aitkenwatch.engine.curves.orientation import Orientation
from aitkenwatch.engine.curves.schedule import SCHEDULES
from aitkenwatch.engine.curves.stages import MIN_POINTS, median
from aitkenwatch.engine.model.outlook import Outlook, Question, outlook_of
from aitkenwatch.engine.result import Estimate, Forecast, Trend, Verdict
from aitkenwatch.engine.stopping import verdict as rules
from aitkenwatch.engine.stopping.reasons import reason_for, whole
from aitkenwatch.engine.stopping.tolerance import Tolerance


def _check(role: str, schedule: str | None, **numbers: float | None) -> None:
    if role not in ("train", "validation"):
        raise ValueError(f"role must be 'train' or 'validation', not {role!r}")
    if schedule is not None and schedule not in SCHEDULES:
        raise ValueError(f"schedule must be one of {', '.join(SCHEDULES)}, not {schedule!r}")
    for name, number in numbers.items():
        if number is not None and (not math.isfinite(number) or (name == "stage" and number <= 0)):
            raise ValueError(f"{name} must be a finite number{' above 0' * (name == 'stage')}, not {number!r}")


def _limit_reason(outlook: Outlook) -> str | None:
    clean, schedule = outlook.projection.clean, outlook.situation.schedule
    if outlook.limit_known:
        return None
    if schedule is not None and schedule.shape != "constant":
        return "the learning rate is changing"
    if clean is None:
        return "the log is too noisy, or no longer improving"
    if outlook.projection.trust == 1:
        return "the estimate lies below zero"
    return clean.diagnosis.reason or "it predicts earlier stages only roughly"


def _steps_remaining(question: Question, outlook: Outlook) -> float | None:
    now, planned = outlook.situation.stages.now, outlook.situation.planned
    if question.target is not None:
        reached = outlook.projection.step_reaching(question.target, outlook.horizon if planned else math.inf)
    else:
        reached = outlook.projection.step_reaching(outlook.likely_best + outlook.tolerance, outlook.horizon)
    if reached is None:
        return outlook.horizon - now if planned and question.target is None else None
    return max(reached - now, 0.0)


def _figures(question: Question, outlook: Outlook, verdict: Verdict, stage: float | None) -> Forecast:
    curve, turn = question.curve, question.orientation.turn

    def estimate(band: np.typing.NDArray[np.float64], step: float) -> Estimate:
        low, value, high = sorted(turn(band).tolist())
        return Estimate(value, low, high, step)

    now = float(curve.step[-1])
    final = estimate(outlook.ending, outlook.horizon)
    limit = estimate(outlook.projection.band(np.array([math.inf]))[:, 0], math.inf) if outlook.limit_known else None
    remaining = 0.0 if verdict.stop else _steps_remaining(question, outlook)
    if verdict is Verdict.TARGET_UNREACHABLE:
        remaining = None
    if question.total_steps == now:
        final, remaining = estimate(np.full(3, curve.final()), now), 0.0
    interval = median(np.diff(curve.step[-65:]))
    if remaining:
        # Gains show only at logged points.
        remaining = math.ceil(remaining / interval - 1e-6) * interval
        remaining = min(remaining, outlook.horizon - now) if outlook.situation.planned else remaining
    stages = None if remaining is None else math.ceil(remaining / (stage or interval) - 1e-6)
    return Forecast(
        verdict, "", now, turn(outlook.current), final, limit, _limit_reason(outlook), remaining, stages,
        outlook.tolerance, turn(outlook.situation.best), outlook.situation.best_step, rules.trend_of(outlook),
        outlook.history_used, outlook.projection, question.orientation,
    )  # fmt: skip


def _judged(question: Question, scores: Sequence[Curve], stage: float | None, veto: str | None) -> Forecast:
    outlook = outlook_of(question, len(question.curve))
    verdict, reason = rules.verdict_of(question, outlook), None
    worsening = question.validation and rules.trend_of(outlook) is Trend.WORSENING
    if worsening and verdict is not Verdict.TOO_EARLY and rules.training_diverged(question):
        verdict, reason = Verdict.DIVERGED, "Training loss is far above its best, and no recovery is forecast."
    if verdict.stop and not veto and any(map(rules.score_improving, scores)):
        veto = "a validation score is still improving"
    if verdict.stop and veto:
        verdict, reason = Verdict.PLATEAU, f"The curve alone says {verdict}, but {veto}."
    result = _figures(question, outlook, verdict, stage)
    return replace(result, reason=reason or reason_for(question, outlook, result))


def forecast(
    loss: ArrayLike,
    step: ArrayLike | None = None,
    lr: ArrayLike | None = None,
    total_steps: float | None = None,
    tolerance: str | float | Tolerance = "auto",
    target: float | None = None,
    *,
    role: Literal["train", "validation"] = "train",
    train: Curve | None = None,
    history: Sequence[Curve] = (),
    mode: Literal["min", "max"] = "min",
    stage: float | None = None,
    schedule: str | None = None,
    score: Curve | Sequence[Curve] | None = None,
    ceiling: float | None = None,
    veto: str | None = None,
) -> Forecast:
    """Forecast a curve and say whether its run should stop. Too little data is a verdict; a wrong argument raises.

    Args:
        loss, step, lr: the logged values, with their steps and learning rates if known.
        total_steps: the last step that the run will log.
        tolerance: the gain not worth waiting for: `"auto"`, a share such as `"1%"`, or an amount.
        target: a value that is good enough.
        role, train: for a validation curve, `"validation"` and the training curve on the same step axis.
        history: complete curves of similar runs. Pass the same objects again and their replays are reused.
        mode, ceiling: `"max"` for a metric that rises, and the value that it cannot pass.
        stage: steps in a stage; by default the interval between points.
        schedule: the learning-rate schedule, where the config names it.
        score: one or more rising validation scores, which veto a stop while any of them improves.
        veto: any other reason, as a clause, for which only lasting NaN may stop the run.
    """
    _check(role, schedule, total_steps=total_steps, target=target, stage=stage)
    logged = Curve(loss, step, lr)
    orientation = Orientation.of(logged, mode, ceiling)
    question = Question(
        orientation.as_loss(logged).finite(), None if train is None else train.finite(), role == "validation",
        None if total_steps is None else float(total_steps), schedule, history, orientation,
        Tolerance.parse(tolerance), None if target is None else orientation.turn(float(target)),
    )  # fmt: skip
    now = float(logged.step[-1]) if len(logged) else None
    training = logged if role == "train" and mode == "min" else train
    if training is not None and (since := rules.lasting_nan(training)) is not None:
        reason = f"Training loss has been NaN or infinite since step {whole(since)}."
        return Forecast(Verdict.DIVERGED, reason, now, steps_remaining=0.0, stages_remaining=0)
    if (count := len(question.curve)) < MIN_POINTS:
        current = orientation.turn(float(question.curve.loss[-1])) if count else None
        reason = f"Only {count} usable point{'s' * (count != 1)} so far, and a forecast takes {MIN_POINTS}."
        return Forecast(Verdict.TOO_EARLY, reason, now, current, orientation=orientation)
    if not math.isfinite(logged.loss[-1]):
        veto = veto or "its latest value is not a number"
    return _judged(question, [score] if isinstance(score, Curve) else score or (), stage, veto)

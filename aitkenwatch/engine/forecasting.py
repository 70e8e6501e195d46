"""`forecast`: the stop policy for those who have plain arrays. It checks its arguments and adds no rule."""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Literal

from numpy.typing import ArrayLike

from aitkenwatch.engine.curves.curve import Curve
from aitkenwatch.engine.curves.direction import Mode
from aitkenwatch.engine.curves.run_curves import Metric, RunCurves
from aitkenwatch.engine.curves.schedule import SCHEDULES
from aitkenwatch.engine.figures import forecast_of
from aitkenwatch.engine.model.forecaster import Forecaster
from aitkenwatch.engine.result import Forecast
from aitkenwatch.engine.stopping.policy import StopPolicy
from aitkenwatch.engine.stopping.tolerance import Tolerance


def _check_choice(name: str, given: str, choices: Collection[str]) -> None:
    if given not in choices:
        raise ValueError(f"{name} must be one of {', '.join(choices)}, not {given!r}")


def _finite(name: str, given: float | None) -> float | None:
    if given is None:
        return None
    if not math.isfinite(given):
        raise ValueError(f"{name} must be a finite number, not {given!r}")
    return float(given)


def _as_score(given: Curve | Metric) -> Metric:
    if isinstance(given, Metric):
        return replace(given, role="score")
    return Metric(given, role="score", mode="max", name="the score", held_out=False)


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
    mode: Mode = "min",
    stage: float | None = None,
    schedule: str | None = None,
    score: Curve | Metric | Sequence[Curve | Metric] | None = None,
    ceiling: float | None = None,
    veto: str | None = None,
    forecaster: Forecaster | None = None,
) -> Forecast:
    """Forecast a curve and say whether its run should stop. Too little data is a verdict; a wrong argument raises.

    Args:
        loss, step, lr: the logged values, with their steps and learning rates if known.
        total_steps: the last step that the run will log.
        tolerance: the gain not worth waiting for: `"auto"`, a share such as `"1%"`, or an amount.
        target: a value that is good enough.
        role, train: for a validation curve, `"validation"` and the training curve on the same step axis.
        history: complete curves of similar runs.
        mode, ceiling: `"max"` for a metric that rises, and the value that it cannot pass.
        stage: steps in a stage; by default the interval between points.
        schedule: the learning-rate schedule, where the config names it.
        score: validation scores: a rising `Curve` holds a stop back; a `Metric` also decides it.
        veto: any other reason, as a clause, for which only lasting NaN or an exploded loss may stop the run.
        forecaster: pass the same one again, with the same `history` objects, and their replays are reused.
    """
    _check_choice("role", role, ("train", "validation"))
    _check_choice("mode", mode, ("min", "max"))
    if schedule is not None:
        _check_choice("schedule", schedule, SCHEDULES)
    if stage is not None and not 0 < stage < math.inf:
        raise ValueError(f"stage must be a finite number above 0, not {stage!r}")
    curve = Curve(loss, step, lr)
    others = [] if train is None else [Metric(train, name="the training loss")]
    scores = [score] if isinstance(score, Curve | Metric) else score or ()
    others += map(_as_score, scores)
    total_steps = _finite("total_steps", total_steps)
    run = RunCurves(
        metric=Metric(curve, role="score" if mode == "max" else role, mode=mode, ceiling=ceiling, name="the metric"),
        others=tuple(others),
        history=history,
        total_steps=total_steps,
        schedule=schedule,
        finished=len(curve) > 0 and curve.step[-1] == total_steps,
        reason_to_go_on=veto,
    )
    policy = StopPolicy(
        tolerance=Tolerance.parse(tolerance),
        target=_finite("target", target),
        forecaster=forecaster or Forecaster(),
    )
    return forecast_of(policy.decide(run), stage)

"""What a run's forecast rests on, in the user's terms: a sentence on each topic, and the same as facts for scripts."""

from typing import Any, NamedTuple

from aitkenwatch.engine import MIN_POINTS, Verdict
from aitkenwatch.engine.curves.regimes import Phase
from aitkenwatch.engine.model.prediction import Prediction
from aitkenwatch.engine.stopping.decision import Decision
from aitkenwatch.engine.stopping.reasons import veto_clause
from aitkenwatch.engine.stopping.words import chance_of, plural, whole
from aitkenwatch.monitor import RunStatus
from aitkenwatch.views.document import counted, finite
from aitkenwatch.views.sweeps import doubt_sentence
from aitkenwatch.views.words import number

_MOST_NAMES = 3
"""Chosen to fit a line or two."""
_SCHEDULES = {
    "warm-up": "is still warming up",
    "constant": "is constant",
    "linear": "decays linearly",
    "cosine": "decays on a cosine",
    "step": "falls in steps",
    "other": "is changing",
}


class Ground(NamedTuple):
    topic: str
    sentence: str
    facts: dict[str, Any]
    is_weak: bool = False
    """Whether it is a reason for caution."""


def _method_of(prediction: Prediction) -> tuple[str, str]:
    if prediction.trust == 1:
        return "invariant", "The log is clean, so the forecast is the invariant estimator itself."
    if prediction.trust:
        return "blend", "The forecast blends the paper's estimator with a learned model."
    return "learned", "A learned model forecasts it."


def _points(decision: Decision) -> Ground:
    metric, now = decision.run.metric, decision.of_metric
    logged = len(metric.measured)
    if now is None:
        needs = f"; a forecast takes {MIN_POINTS}" if logged < MIN_POINTS else ", but no forecast"
        sentence = f"{plural(logged, 'usable point')} of {metric.name}{needs}."
        return Ground("points", sentence, {"logged": logged, "used": 0, "method": None}, is_weak=True)
    steps = now.metric.measured.step
    used = min(len(steps), logged)
    method, how = _method_of(now.prediction)
    share = f"{used:,}" if used == logged else f"{used:,} of the {logged:,}"
    sentence = f"{share} of {metric.name}, {decision.run.unit}s {whole(steps[0])} to {whole(steps[-1])}. {how}"
    return Ground("points", sentence, {"logged": logged, "used": used, "method": method}, logged < MIN_POINTS)


def _regime(decision: Decision) -> Ground:
    regime, run = decision.regime, decision.run
    since = f"{run.unit} {whole(regime.start or 0)}"
    cause = f", with a change in {regime.cause}" if regime.cause else ""
    sentence = {
        Phase.STEADY: "It is back on its old course." if regime.changes else "No lasting change in what is trained.",
        Phase.SPIKE: f"The loss spiked at {since}; the forecast assumes that it heals.",
        Phase.CLIMBING: f"The training loss has been rising since {since}{cause}.",
        Phase.NEW_REGIME: f"A new one began at {since}{cause}.",
        Phase.CYCLES: f"It goes in cycles, the latest from {since}, and is judged by the best of each.",
    }[regime.phase]
    if run.resumed_at is not None:
        sentence += f" It restarted at {run.unit} {whole(run.resumed_at)}."
    facts = {
        "phase": regime.phase.name.lower().replace("_", "-"),
        "start": counted(regime.start),
        "cause": regime.cause,
        "resumed_at": counted(run.resumed_at),
    }
    return Ground("regime", sentence, facts, is_weak=regime.phase in (Phase.SPIKE, Phase.CLIMBING))


def _plan(decision: Decision, prediction: Prediction) -> Ground:
    run, schedule = decision.run, prediction.features.schedule
    looks_to = "its limit" if prediction.limit_known else f"{run.unit} {whole(prediction.horizon)}"
    if run.total_steps is None:
        plan = f"None is known (--total-steps), so it looks to {looks_to}."
    elif run.finished:
        plan = f"It has reached {run.unit} {whole(run.total_steps)}."
    elif prediction.plan is None:
        plan = f"It has passed {run.unit} {whole(run.total_steps)}, so it looks to {looks_to}."
    else:
        plan = f"To {run.unit} {whole(run.total_steps)}, {run.share_done:.0%} done."
    if schedule is None:
        rate = "No learning rate is known."
    else:
        level = "" if schedule.shape in ("warm-up", "constant") else f", now {schedule.rate:.0%} of its peak"
        rate = f"The rate {_SCHEDULES.get(schedule.shape, _SCHEDULES['other'])}{level}."
    facts = {
        "total_steps": counted(run.total_steps),
        "schedule": schedule and schedule.shape,
        "share_of_peak_rate": schedule and finite(schedule.rate),
    }
    return Ground("plan", f"{plan} {rate}", facts, is_weak=prediction.plan is None and not run.finished)


def _score(status: RunStatus, decision: Decision) -> Ground:
    run, score = decision.run, decision.run.score
    if score is None:
        sentence = f"None is known, so {run.metric.name} decides."
    elif score is run.metric or status.forecast.judged_by_score:
        sentence = f"{score.name} decides whether to stop, on {plural(len(score.measured), 'point')}."
    elif not score.has_enough:
        sentence = f"{score.name} has under {MIN_POINTS} points, so {run.metric.name} decides."
    elif not score.held_out:
        sentence = f"{score.name} may be of the training data, so {run.metric.name} decides."
    else:
        sentence = f"{run.metric.name} decides, as your options ask, and not {score.name}."
    return Ground("score", sentence, {"name": score and score.name, "judged_by": status.forecast.deciding.name})


def _siblings(prediction: Prediction) -> Ground:
    used = prediction.history_used
    sentence = f"Helped by {plural(used, 'finished run')} beside it." if used else "No finished run beside it is used."
    return Ground("siblings", sentence, {"used": used})


def _listed(names: list[str]) -> str:
    more = len(names) - _MOST_NAMES
    return ", ".join(names[:_MOST_NAMES]) + (f" and {more:,} more" if more > 0 else "")


def _guessed(decision: Decision) -> Ground:
    run = decision.run
    guesses = [metric for metric in run.every_metric if not metric.known]
    sentences = []
    if mixed := [metric.name for metric in guesses if metric.is_mixed]:
        sentences.append(f"Two jobs seem to write {_listed(mixed)} in turns.")
    if unknown := [metric.name for metric in guesses if not metric.is_mixed]:
        remedy = "A guess can only hold a stop back." if run.metric.known else "--metric with --mode settles it."
        sentences.append(f"Which way {_listed(unknown)} should move. {remedy}")
    if run.unit == "row":
        sentences.append("No step is logged, so rows are counted.")
    sentence = " ".join(sentences) or "Nothing: what each series means is known."
    is_weak = not run.metric.known or run.unit == "row"
    return Ground("guessed", sentence, {"series": [metric.name for metric in guesses]}, is_weak)


def _why_no_stop(status: RunStatus, decision: Decision) -> str:
    deciding = decision.deciding or decision.of_metric
    if decision.vetoed and decision.veto:
        return f"It would be {decision.vetoed}, but {veto_clause(decision.veto, decision.run)}."
    if deciding is None:
        return "With no forecast, only a plain failure stops it."
    if decision.verdict is Verdict.TOO_EARLY:
        return "It is too early for any stop but a plain failure."
    if deciding.stop_due():
        return "One is due, but has not been for long enough to be sure."
    gain = f"over {number(deciding.tolerance, 2)} more"
    besides = f" Besides, {veto_clause(decision.veto, decision.run)}." if decision.veto else ""
    if deciding.prediction.trust == 1:
        return f"Not yet: by the paper's window rule, {deciding.metric.name} may gain {gain}.{besides}"
    return f"Not yet: the chance that {deciding.metric.name} gains {gain} is {chance_of(deciding.risk)}.{besides}"


def _stop(status: RunStatus, decision: Decision) -> Ground:
    sentence = f"Nothing holds it back: {status.forecast.reason}"
    veto = None
    if not status.forecast.stop:
        sentence = _why_no_stop(status, decision)
        veto = decision.veto and veto_clause(decision.veto, decision.run)
    if status.place and status.place.doubt:
        sentence += f" {doubt_sentence(status.place)}"
    return Ground("stop", sentence, {"veto": veto, "vetoed": decision.vetoed if veto else None})


def grounds_of(status: RunStatus) -> list[Ground]:
    """The topics that do not apply are left out. Names in the sentences are as they were logged."""
    decision = status.forecast.decision
    if decision is None:
        return []
    prediction = decision.of_metric.prediction if decision.of_metric else None
    grounds = [_points(decision)]
    if prediction is not None:
        grounds += [_regime(decision), _plan(decision, prediction), _score(status, decision), _siblings(prediction)]
    grounds.append(_guessed(decision))
    if not status.state.over or (status.forecast.stop and not decision.run.finished):
        grounds.append(_stop(status, decision))
    return grounds

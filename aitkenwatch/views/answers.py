"""The answers about a run's target, baseline, deadline, plan and stop, in words. Each is "" where it was not asked."""

import math
import time
from typing import NamedTuple

from aitkenwatch.engine.stopping.words import chance_of, is_a_coin_flip, plural, whole
from aitkenwatch.monitor import RunStatus
from aitkenwatch.monitor.comparison import Comparison
from aitkenwatch.monitor.deadline import AtDeadline
from aitkenwatch.monitor.plan import Assumption
from aitkenwatch.views.sweeps import chance_cell
from aitkenwatch.views.words import NOTHING, duration, interval, number, plain

_HALF_A_DAY = 43_200
_FAR_AWAY = 300 * 86_400
"""A nearer time is plain without its day, and a further one would need its year."""
_ASSUMPTIONS = {
    Assumption.HELD: "a continuation at the present learning rate",
    Assumption.HELD_THEN_DECAYED: "a continuation at the present learning rate, with a decay likely before the new end",
    Assumption.DECAY_GOES_ON: "a continuation: the learning rate goes on falling from {rate:.0%} of its peak, to "
    "about {last_rate:.0%} near the new end",
    Assumption.SPENT: "a continuation at a learning rate that has already decayed, with no restart",
    Assumption.NAMED: "a stretched schedule: the config's {schedule} decay, as if it had been set for this plan",
    Assumption.NOT_BEGUN: "a stretched schedule, since the learning rate is still warming up",
    Assumption.UNKNOWN: "a stretched schedule: no learning rate is logged, so it is taken as planned so from the start",
}


class Answer(NamedTuple):
    text: str
    is_warning: bool = False


def clock(moment: float, now: float) -> str:
    if moment - now > _FAR_AWAY:
        return "a year or more away"
    return time.strftime("%H:%M" if abs(moment - now) < _HALF_A_DAY else "%a %d %b %H:%M", time.localtime(moment))


def _at(status: RunStatus, step: float) -> str:
    return f"{status.unit or 'step'} {whole(step)}"


def _plan(status: RunStatus) -> str:
    return plural(status.total_steps or 0, status.unit or "step")


def progress_words(status: RunStatus) -> str:
    if status.step is None:
        return ""
    plan = f" of {whole(status.total_steps)}" if status.total_steps else ""
    return _at(status, status.step) + plan


def by_step(status: RunStatus, step: float) -> str:
    return "in the limit" if math.isinf(step) else f"by {_at(status, step)}"


def metric_beside_score(status: RunStatus) -> str:
    """The metric's name, where the answer might be taken to be about the score."""
    score = status.forecast.score
    return plain(status.forecast.name) if score is not None and score.name != status.forecast.name else ""


def target_words(status: RunStatus) -> str:
    target, final = status.forecast.target, status.forecast.final
    if target is None:
        return ""
    value = f"{metric_beside_score(status)} {target.value:g}".lstrip()
    if target.met and target.step is not None:
        return f"{value} was met at {_at(status, target.step)}"
    if target.chance is None:
        return f"{value}: no forecast"
    if final is None or (status.curves and status.curves.finished):
        return f"{value} was not met"
    words = f"{value}: {chance_of(target.chance)} likely {by_step(status, final.step)}"
    if is_a_coin_flip(target.chance):
        words += ", a coin flip"
    if status.state.over:
        return f"{words}, had it gone on"
    return words if target.step is None else f"{words}; due at {_at(status, target.step)}"


def _ending(status: RunStatus, chance: float, assumed_end: float | None) -> str:
    if status.state.over and chance in (0, 1):
        return "ended better" if chance else "ended worse"
    ending = "end better" if assumed_end is None else f"be better {by_step(status, assumed_end)}"
    return f"{chance_of(chance)} likely to {ending}"


def _gap(lead: float) -> str:
    return f"{number(abs(lead), 2)} {'ahead' if lead > 0 else 'behind'}" if lead else "level"


def _comparison_words(status: RunStatus, comparison: Comparison, series: str) -> str:
    if comparison.lead is None and comparison.chance is None:
        return plain(f"cannot be compared: {comparison.problem}")
    parts = []
    if comparison.lead is not None and comparison.step is not None:
        in_what = f" in {series}" if series else ""
        parts.append(f"{_gap(comparison.lead)}{in_what} at {_at(status, comparison.step)}")
    if comparison.chance is not None:
        parts.append(_ending(status, comparison.chance, comparison.assumed_end))
    return plain("; ".join(filter(None, (*parts, comparison.problem))))


def baseline_words(status: RunStatus) -> str:
    """Without the baseline's name. The score comes first, as it is what people keep a run for."""
    comparison, score = status.baseline, status.forecast.score
    if comparison is None:
        return ""
    if comparison.score is None or score is None:
        return _comparison_words(status, comparison, metric_beside_score(status))
    in_metric = "" if comparison.lead is None else f" ({metric_beside_score(status)}: {baseline_cell(comparison)})"
    return _comparison_words(status, comparison.score, score.name) + in_metric


def named_baseline_words(status: RunStatus) -> str:
    return f"{plain(status.baseline.name)}: {baseline_words(status)}" if status.baseline else ""


def _by_the_deadline(status: RunStatus, deadline: AtDeadline, step: float) -> str:
    """Whether the plan fits comes first, and then where the run will be."""
    if deadline.seconds_over is None:
        return _at(status, step)
    if deadline.fits:
        return f"the plan fits with {duration(-deadline.seconds_over)} to spare"
    lateness = f"will not fit: it needs {duration(deadline.seconds_over)} more"
    return f"the plan of {_plan(status)} {lateness}; by then {_at(status, step)}"


def deadline_words(status: RunStatus, now: float | None = None) -> str:
    deadline = status.deadline
    if deadline is None:
        return ""
    when = clock(deadline.time, time.time() if now is None else now)
    if deadline.step is None:
        return f"{when}: {deadline.problem}"
    parts = [_by_the_deadline(status, deadline, deadline.step)]
    if deadline.value is not None:
        words = metric_beside_score(status), "ending at" if deadline.fits else "at", interval(deadline.value)
        parts.append(" ".join(filter(None, words)))
    target = status.forecast.target
    if deadline.target_chance is not None and target and not target.met:
        parts.append(f"target {chance_of(deadline.target_chance)} likely by then")
    return f"{when}: {', '.join(parts)}"


def plan_assumption(status: RunStatus) -> str:
    """What the forecast assumes of a plan that the run was not started with."""
    change, prediction = status.plan_change, status.forecast.prediction
    if change is None or prediction is None or status.total_steps is None:
        return ""
    schedule = prediction.features.schedule
    assumed = _ASSUMPTIONS[change.assumption].format(
        schedule=prediction.features.named_schedule,
        rate=schedule and schedule.rate,
        last_rate=schedule and schedule.future[-1],
    )
    instead = f" in place of {whole(change.own_plan)}" if change.own_plan else ""
    return f"{_plan(status)}{instead} assumes {assumed}"


def stopped_words(status: RunStatus) -> str:
    stopped = status.stopped
    if stopped is None:
        return ""
    words = "on request" if stopped.step is None else f"at {_at(status, stopped.step)}"
    if stopped.verdict:
        words += f" ({stopped.verdict})"
    if stopped.steps_saved and status.total_steps:
        steps = plural(stopped.steps_saved, status.unit or "step")
        time_saved = f", {duration(stopped.seconds_saved)}" if stopped.seconds_saved else ""
        words += f", which saved {stopped.steps_saved / status.total_steps:.0%} of the plan ({steps}{time_saved})"
    return plain(f"{words}; it wrote {stopped.checkpoint}" if stopped.checkpoint else words)


def target_cell(status: RunStatus) -> str:
    target = status.forecast.target
    if target is None or target.chance is None:
        return NOTHING
    return "met" if target.met else chance_cell(target.chance)


def baseline_cell(comparison: Comparison | None) -> str:
    if comparison is None or comparison.lead is None:
        return NOTHING
    gap = _gap(comparison.lead)
    return gap if comparison.chance is None else f"{gap} · {chance_cell(comparison.chance)}"


def answer_sentences(status: RunStatus) -> list[Answer]:
    """What a report says of a run besides its reason, which already gives the target's chance."""
    answers = []
    if status.baseline is not None:
        answers.append(Answer(f"Against {named_baseline_words(status)}."))
    if status.deadline is not None:
        answers.append(Answer(f"Deadline {deadline_words(status)}.", is_warning=status.deadline.fits is False))
    if status.overrides_its_plan and (words := plan_assumption(status)):
        answers.append(Answer(f"A plan of {words}."))
    if words := stopped_words(status):
        answers.append(Answer(f"It stopped {words}."))
    return answers

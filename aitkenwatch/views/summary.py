"""Sentences about a run, and a count of them."""

import math
from collections import Counter
from collections.abc import Iterable

from aitkenwatch.engine import SeriesForecast, Verdict
from aitkenwatch.engine.stopping.words import chance_of, plural, whole
from aitkenwatch.monitor import RunStatus, State
from aitkenwatch.views import answers
from aitkenwatch.views.rows import level_now, verdict_word
from aitkenwatch.views.sweeps import place_fact
from aitkenwatch.views.words import duration, interval, number, plain

_NEGLIGIBLE = 0.05
"""A likely gain under this share of the hopeful one has no digit that means anything."""


def census(statuses: Iterable[RunStatus]) -> str:
    states = Counter(status.state for status in statuses)
    return " · ".join(f"{states[state]:,} {state}" for state in State if states[state]) or "no runs yet"


def what_to_keep(status: RunStatus) -> str:
    deciding = status.forecast.deciding
    if deciding.best is None or deciding.best_step is None or status.forecast.verdict is Verdict.STUCK:
        return ""
    best = f"Best {deciding.name}: {number(deciding.best)} at {status.unit} {whole(deciding.best_step)}"
    return f"{best}; of those saved, keep {status.checkpoint}." if status.checkpoint else f"{best}."


def stop_message(status: RunStatus) -> str:
    sentences = [f"{status.run.name} {verdict_word(status)}: {status.forecast.reason}", what_to_keep(status)]
    if status.seconds_to_plan:
        sentences.append(f"Stopping saves {duration(status.seconds_to_plan)}.")
    return plain(" ".join(filter(None, sentences)))


def _given_up(deciding: SeriesForecast, named: bool) -> str:
    if deciding.best is None or deciding.final_best is None:
        return ""
    hopeful = deciding.final_best.high if deciding.direction.rises else deciding.final_best.low
    likely, most = abs(deciding.final_best.value - deciding.best), abs(hopeful - deciding.best)
    of_what = f" of {plain(deciding.name)}" if named else ""
    if not most:
        return f"probably gives up nothing{of_what}"
    likely_words = "next to nothing" if likely < _NEGLIGIBLE * most else number(likely, 2)
    return f"gives up {likely_words}{of_what} (perhaps {number(most, 2)})"


def _stopping_now(status: RunStatus) -> str:
    parts = []
    if status.total_steps and status.step is not None and status.step < status.total_steps:
        time_saved = f" ({duration(status.seconds_to_plan)})" if status.seconds_to_plan else ""
        parts.append(f"saves {1 - status.step / status.total_steps:.0%}{time_saved}")
    parts.append(_given_up(status.forecast.deciding, named=status.forecast.judged_by_score))
    if status.forecast.risk is not None:
        parts.append(f"risk {chance_of(status.forecast.risk)}")
    return ", ".join(filter(None, parts))


def _level(level: float | None, forecast: SeriesForecast) -> str:
    """Smoothing may carry it past the best value logged, which would look like a mistake."""
    if level is None or forecast.best is None or number(level) == number(forecast.best):
        return number(level)
    is_past_the_best = (level > forecast.best) == forecast.direction.rises
    return f"{number(level)} (smoothed)" if is_past_the_best else number(level)


def _best(status: RunStatus, forecast: SeriesForecast) -> str:
    if forecast.best_step is None:
        return ""
    so_far = f"{number(forecast.best)} at {whole(forecast.best_step)}"
    if forecast.final_best is None or status.state.over:
        return so_far
    return f"{so_far}, by the end {interval(forecast.final_best)}"


def _remaining(status: RunStatus, now: float) -> str:
    forecast = status.forecast
    parts = []
    if forecast.steps_remaining is not None and forecast.stages_remaining is not None:
        steps = plural(forecast.steps_remaining, status.unit or "step")
        remaining = f"{plural(forecast.stages_remaining, 'stage')}, {steps}"
        if seconds := status.seconds_remaining:
            remaining += f", {duration(seconds)} (until {answers.clock(now + seconds, now)})"
        parts.append(remaining)
    elif forecast.target is None:
        parts.append("no end in sight")
    if status.seconds_to_plan:
        parts.append(f"plan ends {answers.clock(now + status.seconds_to_plan, now)}")
    return "; ".join(parts)


def _keep(status: RunStatus) -> str:
    """The checkpoint and what it is best by or, where none was found, the step that one should be from."""
    deciding = status.forecast.deciding
    if deciding.best_step is None or status.forecast.verdict is Verdict.STUCK:
        return ""
    if status.checkpoint:
        return plain(f"{status.checkpoint}, the best saved by {deciding.name}")
    is_time_to_choose = status.forecast.stop or status.state.over
    is_held_out = status.curves is not None and status.curves.deciding_metric.role != "train"
    if not (is_time_to_choose and is_held_out):
        return ""
    missing = "no saved checkpoint is known to be from there" if status.run.checkpoints else "no checkpoint was found"
    return plain(f"{status.unit} {whole(deciding.best_step)}, the best by {deciding.name}; {missing}")


def _final(status: RunStatus) -> str:
    final = status.forecast.final
    if final is None:
        return ""
    horizon = "in the limit" if math.isinf(final.step) else f"at {status.unit} {whole(final.step)}"
    was_cut_short = status.state.over and final.step != status.step
    return f"{interval(final)} {horizon}{', had it gone on' if was_cut_short else ''}"


def facts_about(status: RunStatus, now: float) -> list[tuple[str, str]]:
    """Labelled figures for one run's detail. Those that it does not have are left out."""
    if status.curves is None:
        return []
    forecast, score = status.forecast, status.forecast.score
    metric = answers.metric_beside_score(status)
    no_plan = "" if status.total_steps else ", no plan known"
    facts = {
        "Now": f"{metric} {_level(level_now(status), forecast)} at {answers.progress_words(status)}{no_plan}".lstrip(),
        "Final": _final(status),
        "Best": _best(status, forecast),
    }
    if score is not None and metric:
        facts["Score"] = f"{plain(score.name)} {_level(score.current, score)}; best {_best(status, score)}"
    facts["Keep"] = _keep(status)
    facts["Stopped"] = answers.stopped_words(status)
    facts["Target"] = answers.target_words(status)
    facts["Baseline"] = answers.named_baseline_words(status)
    facts["Deadline"] = answers.deadline_words(status, now)
    facts["Plan"] = answers.plan_assumption(status) if status.overrides_its_plan else ""
    facts["Chance"] = place_fact(status.place) if status.place else ""
    facts["Limit"] = interval(forecast.limit) if forecast.limit else ""
    if forecast.prediction is not None and not status.state.over:
        facts |= {"Remaining": _remaining(status, now), "Stop now": _stopping_now(status)}
    return [(label, value) for label, value in facts.items() if value]

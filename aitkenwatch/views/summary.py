"""Sentences about a run, and a count of them."""

import math
import time
from collections import Counter
from collections.abc import Iterable

from aitkenwatch.engine import SeriesForecast, Verdict
from aitkenwatch.engine.stopping.words import chance_of, plural, whole
from aitkenwatch.monitor import RunStatus, State
from aitkenwatch.views.rows import COLUMNS, verdict_word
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


def _clock(seconds: float, now: float) -> str:
    if seconds > 300 * 86_400:
        return "a year or more away"
    return time.strftime("%H:%M" if seconds < 43_200 else "%a %d %b %H:%M", time.localtime(now + seconds))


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


def _best(status: RunStatus, forecast: SeriesForecast) -> str:
    if forecast.best_step is None:
        return ""
    so_far = f"{number(forecast.best)} at {whole(forecast.best_step)}"
    if forecast.final_best is None or status.state.over:
        return so_far
    return f"{so_far}, by the end {interval(forecast.final_best)}"


def _remaining(status: RunStatus, now: float) -> str:
    forecast = status.forecast
    if forecast.steps_remaining is None or forecast.stages_remaining is None:
        remaining = "out of reach"
    else:
        steps = plural(forecast.steps_remaining, status.unit or "step")
        remaining = f"{plural(forecast.stages_remaining, 'stage')}, {steps}"
        if seconds := status.seconds_remaining:
            remaining += f", {duration(seconds)} (until {_clock(seconds, now)})"
    if seconds := status.seconds_to_plan:
        remaining += f"; plan ends {_clock(seconds, now)}"
    return remaining


def _final(status: RunStatus) -> str:
    final = status.forecast.final
    if final is None:
        return ""
    horizon = "in the limit" if math.isinf(final.step) else f"at {status.unit} {whole(final.step)}"
    was_cut_short = status.state is State.ENDED and final.step != status.step
    return f"{interval(final)} {horizon}{', had it gone on' if was_cut_short else ''}"


def facts_about(status: RunStatus, now: float) -> list[tuple[str, str]]:
    """Labelled figures for one run's detail. Those that it does not have are left out."""
    if status.curves is None:
        return []
    forecast, score = status.forecast, status.forecast.score
    plan = f" of {whole(status.total_steps)}" if status.total_steps else ", no plan known"
    facts = {
        "Now": f"{COLUMNS['now'].cell(status, 0)} at {status.unit} {whole(status.step or 0)}{plan}",
        "Final": _final(status),
        "Best": _best(status, forecast),
    }
    if score is not None and score.name != forecast.name:
        facts["Score"] = f"{plain(score.name)} {number(score.current)}; best {_best(status, score)}"
    facts["Keep"] = plain(status.checkpoint or "")
    facts["Chance"] = place_fact(status.place) if status.place else ""
    if forecast.prediction is not None:
        facts["Limit"] = interval(forecast.limit) if forecast.limit else f"none: {forecast.limit_reason}"
        if not status.state.over:
            facts |= {"Remaining": _remaining(status, now), "Stop now": _stopping_now(status)}
    return [(label, value) for label, value in facts.items() if value]

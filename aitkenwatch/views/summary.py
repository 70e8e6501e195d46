"""Sentences about a run, and about a folder of them."""

import math
import time
from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import islice

from aitkenwatch.engine.stopping.words import plural, whole
from aitkenwatch.monitor import RunStatus, State
from aitkenwatch.sweep import Placing, Standing
from aitkenwatch.views.names import Abbreviator
from aitkenwatch.views.rows import COLUMNS
from aitkenwatch.views.words import duration, interval, number, plain


def census(statuses: Iterable[RunStatus]) -> str:
    states = Counter(status.state for status in statuses)
    return " · ".join(f"{states[state]:,} {state}" for state in State if states[state]) or "no runs yet"


def stop_message(status: RunStatus) -> str:
    saving = f" Stopping saves {duration(status.seconds_to_plan)}." if status.seconds_to_plan else ""
    return plain(f"{status.run.name} {status.forecast.verdict}: {status.forecast.reason}{saving}")


def race_summary(
    statuses: Mapping[str, RunStatus], placings: Mapping[str, Placing], near: str | None = None, room: int = 200
) -> str:
    """Who wins the race that the run `near` is in, or else the largest race."""
    leaders = Counter(placing.leader for placing in placings.values())
    if not leaders:
        return ""
    placing = placings[placings[near].leader if near and near in placings else leaders.most_common(1)[0][0]]
    name = plain(statuses[placing.leader].run.name)
    step = f"{statuses[placing.leader].unit} {whole(placing.step)}"
    name = Abbreviator(plain(it.run.name) for it in islice(statuses.values(), 50))(name, max(room - 55, 14))
    behind = sum(it.leader == placing.leader and it.standing is Standing.BEHIND for it in placings.values())
    rest = f" × {behind:,} cannot catch it." if behind else ""
    lead = f"★ {name} is the {'best' if statuses[placing.leader].state.over else 'likely winner'} at {step}."
    if placing.rivals:
        lead = f"☆ {name} leads at {step}; too close to call with {placing.rivals:,} more."
    return lead + rest if len(lead + rest) <= room else lead


def _clock(seconds: float, now: float) -> str:
    if seconds > 300 * 86_400:
        return "a year or more away"
    return time.strftime("%H:%M" if seconds < 43_200 else "%a %d %b %H:%M", time.localtime(now + seconds))


def _stopping_now(status: RunStatus) -> str:
    forecast = status.forecast
    if forecast.final is None or forecast.current is None or forecast.best is None or status.step is None:
        return ""
    sign = -1 if forecast.direction.rises else 1
    best = min(sign * forecast.best, sign * forecast.current)
    likely, most = (
        max(best - sign * end, 0.0)
        for end in (forecast.final.value, forecast.final.low if sign > 0 else forecast.final.high)
    )
    given_up = f"gives up about {number(likely, 2)} (at most {number(most, 2)})" if most else "gives up nothing"
    if not status.total_steps or status.total_steps <= status.step:
        return given_up
    saved = f"{1 - status.step / status.total_steps:.0%} of the plan"
    return f"saves {saved}{f' ({duration(status.seconds_to_plan)})' if status.seconds_to_plan else ''}, {given_up}"


def facts_about(status: RunStatus, now: float) -> list[tuple[str, str]]:
    """Labelled figures for one run's detail."""
    forecast, unit, final = status.forecast, status.unit, status.forecast.final
    if status.curves is None:
        return []
    plan = f" of {whole(status.total_steps)}" if status.total_steps else ", no plan known"
    facts = [("Now", f"{COLUMNS['now'].cell(status, 0)} at {unit} {whole(status.step or 0)}{plan}")]
    if forecast.best_step is not None:
        facts[0] = ("Now", f"{facts[0][1]}; best {number(forecast.best)} at {whole(forecast.best_step)}")
    if final is None:
        return facts
    horizon = "in the limit" if math.isinf(final.step) else f"at {unit} {whole(final.step)}"
    if status.state.over and final.step != status.step:
        horizon += ", had it gone on"
    facts.append(("Final", f"{interval(final)} {horizon}"))
    facts.append(("Limit", interval(forecast.limit) if forecast.limit else f"none: {forecast.limit_reason}"))
    if status.state.over:
        return facts
    if forecast.steps_remaining is None or forecast.stages_remaining is None:
        remaining = "out of reach"
    else:
        remaining = f"{plural(forecast.stages_remaining, 'stage')}, {whole(forecast.steps_remaining)} {unit}s"
        if seconds := status.seconds_remaining:
            remaining += f", {duration(seconds)} (until {_clock(seconds, now)})"
    if seconds := status.seconds_to_plan:
        remaining += f"; plan ends {_clock(seconds, now)}"
    return [*facts, ("Remaining", remaining), ("Stop now", _stopping_now(status))]

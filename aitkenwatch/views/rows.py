"""A run as a row of a table: its cells, its badge and its place in the order."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from aitkenwatch.engine import SeriesForecast, Trend, Verdict
from aitkenwatch.monitor import RunStatus, State
from aitkenwatch.views.names import shortened
from aitkenwatch.views.sweeps import chance_cell
from aitkenwatch.views.words import NOTHING, count, duration, interval, number, plain


class Badge(NamedTuple):
    """The symbol and the word each say it all, so that colour is never the only signal."""

    text: str
    style: str
    urgency: int
    """0 for a stop, 1 for a run that deserves a look, 2 for one that is fine, 3 for one that is over."""


_SHORT = {Verdict.TARGET_REACHED: "at target", Verdict.TARGET_UNREACHABLE: "off target"}
_LEAST_NAME_ROOM = 5


def verdict_word(status: RunStatus) -> str:
    """The one word for a run's course, in its row and before its reason alike. A trend says more than `plateau`."""
    forecast = status.forecast
    if status.state is State.CRASHED:
        return status.state
    if forecast.stop or status.curves is None:
        return forecast.verdict
    if forecast.missing_since is not None:
        return "no values"
    is_a_game_loss = status.curves.game is not None and status.curves.metric.role != "score"
    if forecast.trend is Trend.WORSENING and forecast.verdict is not Verdict.IMPROVING and not is_a_game_loss:
        return "worsening"
    if forecast.trend is Trend.STUCK and forecast.verdict is Verdict.PLATEAU and not is_a_game_loss:
        return "no progress"
    return forecast.verdict


def badge_of(status: RunStatus) -> Badge:
    if status.state is State.CRASHED:
        return Badge("! crashed", "red", 1 if status.grew else 3)
    forecast, word = status.forecast, verdict_word(status)
    was_pruned = status.state is State.SILENT and forecast.verdict is Verdict.OUTCLASSED
    if status.state.over or was_pruned:
        if forecast.verdict in (Verdict.DIVERGED, Verdict.OVERFITTING, Verdict.STUCK, Verdict.OUTCLASSED):
            return Badge(f"  {word}", "dim", 3)
        return Badge("✓ finished" if status.state is State.FINISHED else "  ended", "dim", 3)
    if status.state is State.SILENT:
        return Badge("? silent", "bold yellow", 1)
    if forecast.stop:
        return Badge(f"■ {_SHORT.get(forecast.verdict, word)}", "bold red", 0)
    if status.curves is None:
        return Badge("? no metric", "yellow", 2)
    if word != forecast.verdict:
        return Badge(f"{'▲' if forecast.trend is Trend.WORSENING else '!'} {word}", "bold yellow", 1)
    if forecast.verdict is Verdict.TOO_EARLY:
        return Badge("… too early", "dim", 2)
    if forecast.verdict is Verdict.PLATEAU:
        return Badge("→ plateau", "", 2)
    return Badge(f"{'↑' if status.forecast.deciding.direction.rises else '↓'} improving", "green", 2)


def _lower_is_better(status: RunStatus, value: float | None) -> float:
    return math.inf if value is None else -value if status.forecast.direction.rises else value


def _outcome(status: RunStatus) -> float:
    """A run that is over ranks by where it stands, and not by where it would have gone."""
    forecast = status.forecast
    ahead = forecast.final if not status.state.over else None
    return _lower_is_better(status, ahead.value if ahead else forecast.current)


def _chance(status: RunStatus) -> float:
    return status.place.chance if status.place else 0.0


def attention_order(status: RunStatus) -> tuple[int, float, float, str]:
    """Live runs that need a decision, then the rest by their chance, and those with next to none by final loss."""
    return badge_of(status).urgency, -round(_chance(status), 2), _outcome(status), status.run.name


def natural(name: str) -> list[str]:
    return [part.zfill(20) if part.isdigit() else part.casefold() for part in re.split(r"(\d+)", name)]


def _step(status: RunStatus, room: int) -> str:
    text = count(status.step) + (f"/{count(status.total_steps)}" if status.total_steps else "")
    suffix = {"step": "", "epoch": " ep", "row": " rows"}[status.unit or "step"]
    return text + suffix if len(text + suffix) <= room else text


def _now(status: RunStatus, room: int) -> str:
    current = status.forecast.current
    return number(float(status.series.value[-1]) if current is None and status.series else current)


def _final(status: RunStatus, room: int) -> str:
    final = status.forecast.final
    if final is None:
        return NOTHING
    if status.state is State.FINISHED:
        return number(final.value)
    # Without a plan the horizon is not in the step column, so it stands beside the figure.
    horizon = "" if final.step == status.total_steps else f" @{'inf' if math.isinf(final.step) else count(final.step)}"
    text = interval(final, room - len(horizon))
    return text + horizon if len(text + horizon) <= room else number(final.value, 3) + horizon


def _best_and_final_best(status: RunStatus, forecast: SeriesForecast) -> str:
    """The arrow is left out where the best is not expected to change."""
    best = number(forecast.best)
    if forecast.final_best is None or status.state.over:
        return best
    final_best = number(forecast.final_best.value)
    return best if final_best == best else f"{best} → {final_best}"


def _score(status: RunStatus, room: int) -> str:
    score = status.forecast.score
    if score is None:
        return NOTHING
    figures = _best_and_final_best(status, score)
    name_room = room - len(figures) - 1
    return f"{figures} {shortened(plain(score.name), name_room)}" if name_room >= _LEAST_NAME_ROOM else figures


def _by_final_best(forecast: SeriesForecast | None) -> float:
    if forecast is None or forecast.best is None:
        return math.inf
    value = forecast.best if forecast.final_best is None else forecast.final_best.value
    return -value if forecast.direction.rises else value


def _left(status: RunStatus, room: int) -> str:
    stages, seconds = status.forecast.stages_remaining, status.seconds_remaining
    if status.state.over or stages is None:
        return NOTHING
    both = f"{count(stages)}{' · ' if room > 10 else '·'}{duration(seconds)}"
    return both if seconds and len(both) <= room else count(stages)


def _shape(status: RunStatus, room: int) -> str:
    values = status.curves.metric.curve.loss if status.curves else np.empty(0)
    if len(values) < 2:
        return ""
    samples = values[np.linspace(len(values) // 10, len(values) - 1, room * 5).astype(int)].reshape(room, 5)
    levels = np.sort(samples, axis=1)[:, 2]
    known = levels[np.isfinite(levels)]
    # A run that has barely moved must look flat, and not like its own noise magnified.
    low, span = (known.min(), max(np.ptp(known), 0.05 * abs(known).max(), 1e-300)) if len(known) else (0.0, 1.0)
    return "".join("▁▂▃▄▅▆▇█"[int(7.99 * ((it - low) / span))] if math.isfinite(it) else "×" for it in levels)


@dataclass(frozen=True)
class Column:
    title: str
    cell: Callable[[RunStatus, int], str]
    """Given the room that there is."""
    order: Callable[[RunStatus], Any]


def _or_last(value: float | None) -> float:
    return math.inf if value is None else value


COLUMNS = {
    "name": Column("RUN", lambda it, _: plain(it.run.name), lambda it: natural(it.run.name)),
    "metric": Column("METRIC", lambda it, _: plain(it.metric or NOTHING), lambda it: it.metric or ""),
    "step": Column("STEP", _step, lambda it: -(it.step or 0)),
    "now": Column("NOW", _now, lambda it: _lower_is_better(it, it.forecast.current)),
    "final": Column(
        "FINAL (90%)", _final, lambda it: _lower_is_better(it, it.forecast.final.value if it.forecast.final else None)
    ),
    "best": Column("BEST", lambda it, _: _best_and_final_best(it, it.forecast), lambda it: _by_final_best(it.forecast)),
    "score": Column("BEST SCORE", _score, lambda it: _by_final_best(it.forecast.score)),
    "chance": Column(
        "CHANCE", lambda it, _: chance_cell(it.place.chance) if it.place else NOTHING, lambda it: -_chance(it)
    ),
    "limit": Column(
        "LIMIT",
        lambda it, _: number(it.forecast.limit.value if it.forecast.limit else None),
        lambda it: _lower_is_better(it, it.forecast.limit.value if it.forecast.limit else None),
    ),
    "left": Column("STAGES LEFT", _left, lambda it: (it.state.over, _or_last(it.forecast.stages_remaining))),
    "shape": Column("SO FAR", _shape, attention_order),
    "verdict": Column("VERDICT", lambda it, _: badge_of(it).text, attention_order),
}

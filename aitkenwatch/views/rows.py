"""A run as a row of a table: its badge, and its place in the order."""

import math
from typing import NamedTuple

from aitkenwatch.engine import SeriesForecast, Trend, Verdict
from aitkenwatch.monitor import RunStatus, State


class Badge(NamedTuple):
    """The symbol and the word each say it all, so that colour is never the only signal."""

    text: str
    style: str
    urgency: int
    """0 for a stop, 1 for a run that deserves a look, 2 for one that is fine, 3 for one that is over."""

    @property
    def is_alarm(self) -> bool:
        return self.urgency <= 1


_SHORT = {Verdict.TARGET_REACHED: "at target", Verdict.TARGET_UNREACHABLE: "off target"}


def verdict_word(status: RunStatus) -> str:
    """The one word for a run's course, in its row and before its reason alike. A trend says more than `plateau`."""
    forecast = status.forecast
    if status.state in (State.CRASHED, State.STOPPED):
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
    if status.state is State.STOPPED:
        return Badge("✓ stopped", "dim", 3)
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


def level_now(status: RunStatus) -> float | None:
    """Smoothed or, before there are points enough for that, as logged."""
    current = status.forecast.current
    return float(status.series.value[-1]) if current is None and status.series else current


def series_forecast(status: RunStatus, name: str) -> SeriesForecast | None:
    return next((it for it in (status.forecast, status.forecast.score) if it and it.name == name), None)

"""A sweep in words and tables: who leads, what pruning would save, and which params matter."""

from functools import lru_cache

from aitkenwatch.engine.stopping.words import chance_of, plural
from aitkenwatch.monitor import Mark, Place, RunStatus, Snapshot, Sweep
from aitkenwatch.sweep import Param, Setting
from aitkenwatch.views.names import shortened
from aitkenwatch.views.words import NOTHING, duration, interval, number, plain

MARKS = {Mark.WINNER: "★", Mark.CONTENDER: "☆", Mark.BEATEN: "×"}
MOST_SETTINGS = 10
MOST_INFLUENCES = 3
"""Chosen, so that a sweep's part of the report fits one screen."""
_LEAST_LABEL_ROOM = 16
_DECISIVE_SHARE = 0.5


def chance_cell(chance: float) -> str:
    if chance < 0.01:
        return "<1%"
    return ">99%" if chance > 0.99 else f"{chance:.0%}"


def _value(value: Param) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def label_of(sweep: Sweep, setting: Setting) -> str:
    """Its params, unless another setting has the same; then the name of its best run."""
    params = sweep.params_of(setting)
    if not params or sum(sweep.params_of(other) == params for other in sweep.ranking.settings) > 1:
        return plain(setting.trials[0].key)
    endings = [name.rpartition(".")[2] for name in params]
    is_clear = len(set(endings)) == len(endings) and not any(it.isdigit() or it == "name" for it in endings)
    names = endings if is_clear else list(params)
    return plain(" ".join(f"{name}={_value(value)}" for name, value in zip(names, params.values(), strict=True)))


def _what_pruning_saves(sweep: Sweep, prune: bool) -> str:
    if sweep.beaten:
        them = "it" if sweep.beaten == 1 else "them"
        amount = duration(sweep.seconds_saved) if sweep.seconds_saved else plural(round(sweep.steps_saved), sweep.unit)
        saving = f": stopping {them} saves {amount}" if sweep.steps_saved else ""
        return f"{plural(sweep.beaten, 'setting')} cannot win{saving}{'' if prune else ' (--prune)'}."
    if sweep.doubted:
        return f"{sweep.doubted:,} cannot win, if all can be compared (--same-task)."
    return ""


@lru_cache(maxsize=1)
def summary_of(sweep: Sweep, prune: bool, room: int = 200) -> str:
    """Cached, because the screen asks at each key and the answer takes a pass over the whole sweep."""
    ranking = sweep.ranking
    leader = ranking.leader
    label = label_of(sweep, leader)
    chance = ranking.chance_of(leader)
    if len(ranking.settings) == 1:
        chance = ranking.standings[leader.trials[0].key].chance
    if not any(standing.trial.live for standing in ranking.standings.values()):
        news = " is the best."
    elif saving := _what_pruning_saves(sweep, prune):
        news = f" leads. {saving}"
    else:
        news = f" leads; its chance of ending best is {chance_of(chance)}."
    return shortened(label, max(room - len(news), _LEAST_LABEL_ROOM)) + news


def sweep_near(snapshot: Snapshot, status: RunStatus | None) -> Sweep | None:
    """The run's own, or else the largest."""
    own = snapshot.sweep_of(status) if status else None
    return own or max(snapshot.sweeps.values(), key=lambda sweep: len(sweep.keys), default=None)


def doubt_sentence(place: Place) -> str:
    return f"It looks beaten, but the runs ahead {place.doubt}. If they can be compared, give --same-task."


def place_fact(place: Place) -> str:
    """For one run's detail."""
    params = " ".join(f"{name}={_value(value)}" for name, value in place.params.items())
    parts = [f"{chance_of(place.chance)} to end best", "cannot win" if place.reason else "", params]
    if place.doubt:
        parts[1] = f"the runs ahead {place.doubt}"
    return plain("; ".join(filter(None, parts)))


def influence_sentence(sweep: Sweep) -> str:
    if not (influences := sweep.influences[:MOST_INFLUENCES]):
        return ""
    first, *others = influences
    verb = "decides most of the result" if first.share > _DECISIVE_SHARE else "matters most"
    then = "".join(f", then {other.param} ({other.share:.0%})" for other in others)
    return plain(f"{first.param} {verb} ({first.share:.0%} of the variance in rank){then}.")


def _final_best(setting: Setting) -> str:
    """Before there is a forecast, a setting is ranked by its best so far."""
    measured = [trial for trial in setting.trials if len(trial.loss)]
    if setting.final_best is None and measured:
        return f"{number(measured[0].sign * setting.expected)} so far"
    return interval(setting.final_best)


def settings_table(sweep: Sweep) -> tuple[list[str], list[list[str]]]:
    """The titles and the rows. It is empty where it would only repeat the table of runs."""
    ranking = sweep.ranking
    has_repeats = any(len(setting.trials) > 1 for setting in ranking.settings)
    if not (has_repeats or sweep.params):
        return [], []
    rows = []
    for setting in ranking.settings[:MOST_SETTINGS]:
        spread = NOTHING if setting.spread is None else number(setting.spread, 2)
        row = [label_of(sweep, setting), _final_best(setting), chance_cell(ranking.chance_of(setting))]
        rows.append([*row, str(len(setting.trials)), spread] if has_repeats else row)
    if has_repeats:
        return ["SETTING", "MEAN FINAL BEST (90%)", "CHANCE", "RUNS", "SPREAD"], rows
    return ["SETTING", "FINAL BEST (90%)", "CHANCE"], rows

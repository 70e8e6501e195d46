"""A sweep in words: who leads, what pruning would save, and which params matter."""

from functools import lru_cache

from aitkenwatch.engine.stopping.words import chance_of, plural
from aitkenwatch.monitor import Mark, Place, Sweep
from aitkenwatch.sweep import Setting
from aitkenwatch.views.params import short_names, value_text
from aitkenwatch.views.words import duration, plain

MARKS = {Mark.WINNER: "★", Mark.CONTENDER: "☆", Mark.BEATEN: "×"}
MOST_INFLUENCES = 3
_LONGEST_LABEL = 50
"""Chosen, so that a sweep's news fits two lines of 80."""
_CLEARLY_LIKELIER = 0.1
"""Chosen: a smaller difference between two chances is not worth a sentence."""
_DECISIVE_SHARE = 0.5


def chance_cell(chance: float) -> str:
    if chance < 0.01:
        return "<1%"
    return ">99%" if chance > 0.99 else f"{chance:.0%}"


def label_of(sweep: Sweep, setting: Setting, by_name: bool) -> str:
    """Its params, if they are few and no other setting's read the same; else the name of its best run."""
    names = short_names(sweep.params)

    def words(it: Setting) -> str:
        return " ".join(f"{names[name]}={value_text(value)}" for name, value in sweep.params_of(it).items())

    label = words(setting)
    others = (other for other in sweep.ranking.settings if other is not setting)
    if by_name or not 0 < len(label) <= _LONGEST_LABEL or any(words(other) == label for other in others):
        return plain(setting.trials[0].key)
    return label


def _what_pruning_saves(sweep: Sweep, prune: bool) -> str:
    if sweep.beaten:
        them = "it" if sweep.beaten == 1 else "them"
        amount = duration(sweep.seconds_saved) if sweep.seconds_saved else plural(round(sweep.steps_saved), sweep.unit)
        saving = f": stopping {them} saves {amount}" if sweep.steps_saved else ""
        return f"{plural(sweep.beaten, 'setting')} cannot win{saving}{'' if prune else ' (--prune)'}."
    if sweep.doubted:
        return f"{sweep.doubted:,} cannot win, if all can be compared (--same-task)."
    return ""


@lru_cache(maxsize=16)
def summary_of(sweep: Sweep, prune: bool, by_name: bool = False) -> str:
    """Cached, because the screen asks at each key and the answer takes a pass over the whole sweep."""
    ranking = sweep.ranking
    leader = ranking.leader
    label = label_of(sweep, leader, by_name)
    if not any(standing.trial.live for standing in ranking.standings.values()):
        return f"{label} is the best."
    chance = ranking.chance_of(leader)
    if len(ranking.settings) == 1:
        chance = ranking.standings[leader.trials[0].key].chance
    saving = _what_pruning_saves(sweep, prune)
    # The order comes from each run's forecast and the chance from its rivals, and the two may disagree.
    favourite = max(ranking.settings, key=ranking.chance_of)
    if favourite is not leader and (likeliest := ranking.chance_of(favourite)) > chance + _CLEARLY_LIKELIER:
        rival = label_of(sweep, favourite, by_name)
        news = f"{rival} is likeliest to win ({chance_cell(likeliest)}), though not forecast best."
    elif saving:
        news = f"{label} leads."
    else:
        news = f"{label} leads; its chance of ending best is {chance_of(chance)}."
    return f"{news} {saving}".strip()


def doubt_sentence(place: Place) -> str:
    return f"It looks beaten, but the runs ahead {place.doubt}. If they can be compared, give --same-task."


def place_fact(place: Place) -> str:
    """For one run's detail."""
    params = " ".join(f"{name}={value_text(value)}" for name, value in place.params.items())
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

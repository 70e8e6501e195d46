"""A sweep in words: who leads, what pruning would save, and which params matter."""

from functools import lru_cache

from aitkenwatch.engine.stopping.words import chance_of, plural
from aitkenwatch.monitor import Mark, Place, Sweep
from aitkenwatch.sweep import Setting
from aitkenwatch.views.params import params_text, short_names
from aitkenwatch.views.words import duration, plain

MARKS = {Mark.WINNER: "★", Mark.CONTENDER: "☆", Mark.BEATEN: "×"}
MOST_INFLUENCES = 3
"""Chosen: so many fit one sentence."""
_LONGEST_LABEL = 50
"""Chosen, so that a sweep's news fits two lines of 80."""
_DECISIVE_SHARE = 0.5
"""Derived: "most" is more than half."""


def chance_cell(chance: float) -> str:
    if chance < 0.01:
        return "<1%"
    return ">99%" if chance > 0.99 else f"{chance:.0%}"


def label_of(sweep: Sweep, setting: Setting, by_name: bool) -> str:
    """Its params, if they are few and no other setting's read the same; else the name of its best run."""
    names = short_names(sweep.params)

    def words(it: Setting) -> str:
        return params_text({names[name]: value for name, value in sweep.params_of(it).items()})

    label = words(setting)
    others = (other for other in sweep.ranking.settings if other is not setting)
    if by_name or not 0 < len(label) <= _LONGEST_LABEL or any(words(other) == label for other in others):
        return plain(setting.trials[0].key)
    return label


def _what_pruning_saves(sweep: Sweep, prune: bool, brief: bool) -> str:
    if not sweep.beaten:
        return f"{sweep.doubted:,} cannot win, if all can be compared (--same-task)." if sweep.doubted else ""
    beaten = f"{sweep.beaten:,}" if brief else plural(sweep.beaten, "setting")
    flag = "" if prune else " (--prune)"
    if not sweep.steps_saved:
        return f"{beaten} cannot win{flag}."
    amount = duration(sweep.seconds_saved) if sweep.seconds_saved else plural(round(sweep.steps_saved), sweep.unit)
    if brief:
        return f"{beaten} cannot win: {'pruning' if prune else '--prune'} saves {amount}."
    return f"{beaten} cannot win: stopping {'it' if sweep.beaten == 1 else 'them'} saves {amount}{flag}."


@lru_cache(maxsize=32)
def summary_of(sweep: Sweep, prune: bool, by_name: bool = False, brief: bool = False) -> str:
    """Cached, because the screen asks at each key and the answer takes a pass over the whole sweep."""
    ranking, favourite = sweep.ranking, sweep.favourite
    label = label_of(sweep, favourite, by_name)
    if not any(standing.trial.live for standing in ranking.standings.values()):
        return f"{label} is the best."
    chance = ranking.chance_of(favourite)
    if len(ranking.settings) == 1:
        chance = ranking.standings[favourite.trials[0].key].chance
    saving = _what_pruning_saves(sweep, prune, brief)
    if brief:
        news = f"{label} leads ({chance_cell(chance)})."
    elif favourite is not ranking.leader:
        news = f"{label} is likeliest to win ({chance_cell(chance)})."
    elif saving:
        news = f"{label} leads."
    else:
        news = f"{label} leads; its chance of ending best is {chance_of(chance)}."
    return f"{news} {saving}".strip()


def doubt_sentence(place: Place) -> str:
    return f"It looks beaten, but the runs ahead {place.doubt}. If they can be compared, give --same-task."


def place_fact(place: Place) -> str:
    """For one run's detail."""
    standing = f"the runs ahead {place.doubt}" if place.doubt else "cannot win" if place.reason else ""
    parts = f"{chance_of(place.chance)} to end best", standing, params_text(place.params)
    return plain("; ".join(filter(None, parts)))


def influence_sentence(sweep: Sweep) -> str:
    if not (influences := sweep.influences[:MOST_INFLUENCES]):
        return ""
    first, *others = influences
    verb = "decides most of the result" if first.share > _DECISIVE_SHARE else "matters most"
    then = "".join(f", then {other.param} ({other.share:.0%})" for other in others)
    return plain(f"{first.param} {verb} ({first.share:.0%} of the variance in rank){then}.")

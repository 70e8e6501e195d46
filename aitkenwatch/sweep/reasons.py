"""The wording of every decision about a trial, for the screens, the report and the pruners alike."""

from aitkenwatch.engine.stopping.words import chance_of
from aitkenwatch.sweep.grounds import Grounds, Outclassed, Spared

_SPARED = {
    Spared.GUESSED_DIRECTION: "Which way the metric should move is a guess, so nothing is pruned by it",
    Spared.LEADER: "It leads the sweep",
    Spared.KEPT: "It is among the best, which are kept",
    Spared.LAST_LIVE: "No run has finished, and it is the best that is still going",
    Spared.TOO_EARLY: "It is too early to compare it with the other runs",
    Spared.WARMING_UP: "It is still warming up",
    Spared.TIED: "It is not clearly behind the best runs at the same point",
    Spared.IN_CONTENTION: "It may still end best",
    Spared.NEARLY_DONE: "It is too near its end for stopping it to save anything",
    Spared.WITH_ITS_SETTING: "Another seed or fold of its setting is worth finishing",
}
_FEWEST_DIGITS, _MOST_DIGITS = 3, 8


def _told_apart(first: float, second: float) -> tuple[str, str]:
    """With as many digits as it takes for the two to differ."""
    digits = _FEWEST_DIGITS
    while digits < _MOST_DIGITS and f"{first:.{digits}g}" == f"{second:.{digits}g}":
        digits += 1
    return f"{first:.{digits}g}", f"{second:.{digits}g}"


def _outclassed(grounds: Outclassed) -> str:
    whose = "Its chance" if grounds.runs == 1 else f"The chance of its setting's {grounds.runs} runs"
    when = "So far" if grounds.share_done is None else f"At {grounds.share_done:.0%} of its steps"
    if grounds.best is None:
        standing = f"it has no value of {grounds.metric}, where {grounds.rival} had {grounds.rival_best:.3g}"
    else:
        own, theirs = _told_apart(grounds.best, grounds.rival_best)
        standing = f"its best {grounds.metric} is {own}, where {grounds.rival} had {theirs}"
    others = f", and it trails {grounds.ahead} of {grounds.compared} runs" if grounds.compared > 1 else ""
    return f"{whose} of ending best is {chance_of(grounds.chance)}. {when} {standing}{others}"


def reason_for(grounds: Grounds) -> str:
    """With no final full stop, like the engine's reasons. It may hold names from logs."""
    return _outclassed(grounds) if isinstance(grounds, Outclassed) else _SPARED[grounds]

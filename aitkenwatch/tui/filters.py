"""What is typed after `/`: words that a run must all match."""

import operator
import re

from aitkenwatch.monitor import RunStatus
from aitkenwatch.views.rows import verdict_word
from aitkenwatch.views.table.section import Section

_COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_CONDITION = re.compile(r"(?P<param>[^<>!=]+)(?P<comparison>[<>!]?=|[<>])(?P<value>.*)")


def _number(text: str) -> float | None:
    try:
        return float(text)
    except ValueError:
        return None


def _meets(section: Section, status: RunStatus, param: str, comparison: str, typed: str) -> bool:
    """A value equals what its cell shows, too. One that is still to be typed rules nothing out."""
    if status.place is None or param not in status.place.params:
        return False
    value, number = status.place.params[param], _number(typed)
    if comparison in ("=", "!="):
        spellings = str(value).casefold(), section.param_text(status, param).casefold()
        is_same = typed in spellings or (number is not None and value == number)
        return not typed or is_same == (comparison == "=")
    if number is None:
        return not typed
    return isinstance(value, int | float) and bool(_COMPARISONS[comparison](value, number))


def matches(section: Section, status: RunStatus, word: str) -> bool:
    """`word` is in lower case. A condition on no known param is taken as part of a name."""
    if (condition := _CONDITION.fullmatch(word)) and (param := section.params_by_any_name.get(condition["param"])):
        return _meets(section, status, param, condition["comparison"], condition["value"])
    labels = (status.state, status.forecast.verdict, status.forecast.trend, verdict_word(status), status.metric)
    return word in status.run.name.casefold() or word in labels

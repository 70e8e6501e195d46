"""What a sweep can tell from the names and values of its params."""

import math
import re
from collections.abc import Hashable, Mapping, Sequence
from functools import lru_cache

from aitkenwatch.sweep.trial import Param, Trial

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_REPEAT_WORDS = frozenset(("seed", "fold", "kfold", "rep", "repeat", "repetition", "replicate"))
_INDEX_WORDS = frozenset(("id", "idx", "index", "no", "num", "number", "value"))
_COUNT_WORDS = frozenset(("n", "num", "k", "max", "total"))
_OTHER_RATES = frozenset(("min", "final", "end", "warmup", "log"))


def _words(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]


@lru_cache(maxsize=4096)
def names_a_repeat(name: str) -> bool:
    """Whether a param says which seed or fold a run is, as `data.seed` and `fold_idx` do and `num_fold` does not."""
    words = _words(name)
    if words and words[-1] in _INDEX_WORDS:
        words.pop()
    if words[-2:] == ["random", "state"]:
        return True
    return bool(words) and words[-1] in _REPEAT_WORDS and _COUNT_WORDS.isdisjoint(words[-2:-1])


@lru_cache(maxsize=4096)
def _names_a_rate(name: str) -> bool:
    words = _words(name)
    is_rate = words[-1:] == ["lr"] or words[-2:] == ["learning", "rate"]
    return is_rate and _OTHER_RATES.isdisjoint(words)


def rate_among(params: Mapping[str, Param]) -> float:
    """The learning rate, or NaN unless exactly one param gives it."""
    rates = [value for name, value in params.items() if _names_a_rate(name)]
    if len(rates) == 1 and isinstance(rates[0], int | float) and 0 < rates[0] < math.inf:
        return float(rates[0])
    return math.nan


def comparable(value: Param) -> Hashable:
    """NaN is a value like any other, although it does not equal itself."""
    return value if value == value else "nan"


def varying_params(trials: Sequence[Trial]) -> list[str]:
    """In the order in which they first appear. A trial with no params at all says nothing of them."""
    described = [trial.params for trial in trials if trial.params]
    names = dict.fromkeys(name for params in described for name in params)
    return [name for name in names if len({comparable(params.get(name)) for params in described}) > 1]

"""Params as a person should see them: short, but never so short that two values read alike."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import lru_cache

from aitkenwatch.sweep import Param
from aitkenwatch.views.names import Abbreviator
from aitkenwatch.views.words import plain

_TYPED_DIGITS = 5
"""Chosen: a number that this many digits hold was typed by someone, and is shown whole."""
_FEWEST_DIGITS, _ALL_DIGITS = 3, 17
"""For a number that was drawn at random. The latter tell any two floats apart."""
_WORD_ROOM = 14
"""Chosen by eye: longer text is abbreviated, as far as it stays distinct."""
_TITLE_LETTERS = 4
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")


def value_text(value: Param, digits: int = _FEWEST_DIGITS) -> str:
    if not isinstance(value, float):
        return plain(str(value))
    was_typed = float(f"{value:.{_TYPED_DIGITS}g}") == value
    text = f"{value:.{max(digits, _TYPED_DIGITS) if was_typed else digits}g}"
    return re.sub(r"e\+?(-?)0*(?=\d)", r"e\1", text)


def params_text(params: Mapping[str, Param]) -> str:
    return " ".join(f"{name}={value_text(value)}" for name, value in params.items())


@lru_cache(maxsize=256)
def value_texts(values: frozenset[Param]) -> Mapping[Param, str]:
    """One param's values, each with a text of its own. Cached, because they outlast many snapshots."""
    floats = [value for value in values if isinstance(value, float) and value == value]
    texts: dict[Param, str] = {value: value_text(value) for value in values}
    for digits in range(_FEWEST_DIGITS + 1, _ALL_DIGITS + 1):
        uses = Counter(texts.values())
        alike = [value for value in floats if uses[texts[value]] > 1]
        if not alike:
            break
        texts |= {value: value_text(value, digits) for value in alike}
    words = {value: texts[value] for value in values if isinstance(value, str)}
    abbreviated = Abbreviator(words.values())
    room = abbreviated.least_room(words.values(), _WORD_ROOM)
    return texts | {value: abbreviated(word, room) for value, word in words.items()}


def _where_distinct(short: dict[str, str], long: Mapping[str, str]) -> dict[str, str]:
    uses = Counter(text.casefold() for text in short.values())
    return {name: text if text and uses[text.casefold()] == 1 else long[name] for name, text in short.items()}


def short_names(names: Iterable[str]) -> dict[str, str]:
    """`lr` for `optimizer.lr`, unless that could be another param or says nothing."""

    def ending(name: str) -> str:
        last = name.rpartition(".")[2]
        return name if last.isdigit() or last in ("name", "type") else last

    whole = {name: plain(name) for name in names}
    return _where_distinct({name: ending(text) for name, text in whole.items()}, whole)


def shortest_names(names: Iterable[str], widths: Mapping[str, int]) -> dict[str, str]:
    """To stand over values of these widths: `wd` for `weight_decay` and `drop` for `dropout`."""

    def shortest(text: str, width: int) -> str:
        if len(text) <= max(width, _TITLE_LETTERS + 1):
            return text
        words = _WORD.findall(text)
        return "".join(word[0] for word in words) if len(words) > 1 else text[: max(width, _TITLE_LETTERS)]

    short = short_names(names)
    return _where_distinct({name: shortest(text, widths[name]) for name, text in short.items()}, short)

"""Which values may be secrets, in a param or in a run's name. This decides what is shown, never what is compared."""

import re
from collections.abc import Callable
from functools import lru_cache

from aitkenwatch.logs.config.trees import path_of
from aitkenwatch.logs.model.config import Value
from aitkenwatch.logs.params import vocabulary
from aitkenwatch.logs.params.kinds import (
    CACHED_NAMES,
    TUNING_WORDS,
    is_round,
    looks_like_a_token,
    words_in,
    words_of_key,
)

MASK = "***"
_SHORTEST_PIN = 4
"""In digits, as on a bank card."""
_OPAQUE = re.compile(r"[A-Za-z0-9]{12,}")
"""Chosen: a shorter stretch of letters and digits, such as `ResNet50V2`, is too often a name."""

_TELLING_WORDS = TUNING_WORDS | vocabulary.TASKS | vocabulary.SEEDS | vocabulary.FOLDS
_KNOWN_WORDS = _TELLING_WORDS | vocabulary.QUALIFIERS | vocabulary.POINTERS
_SECRET_STEMS = (*vocabulary.SECRET_STEMS, "passcode", "pswd", "psswd", "pincode", "accesscode", "connectionstring")
_SECRET_ENDINGS = ("pass", "pwd", "token", "key")
_SECRET_WORDS = vocabulary.SECRETS | {"api", "conn", "connection", "hf", "openai", "anthropic", "psk", "tok"}
"""As the last word of a key: `hf` may hold a token, but `hf_model` does not."""
_COLUMN_WORDS = vocabulary.COLUMNS | {"sort", "group", "index"}
_MOST_KEY_WORDS = 2
"""In a name, what stands further before the `=` may be no part of the key."""

_KEY = re.compile(r"(?<![\w.-])[\w.-]+=")
_VALUE = re.compile(r"[^,/\s]+?(?=[,/\s]|$|[_-][A-Za-z][A-Za-z.]*=[^=,/\s])")
"""It may hold underscores, so it runs on to the next key."""
_NO_SECRET = re.compile(r"(?i)true|false|none|null|(?:\*{3}|#\d).*")
_SMALL_NUMBER = re.compile(rf"\d{{1,{_SHORTEST_PIN - 1}}}(?:\.\d+)?(?:_.*)?")
_TOKEN = re.compile(
    r"""
      (?<![A-Za-z0-9]) (?: hf_ | gh[pousr]_ | AKIA ) [A-Za-z0-9]{16,}
    | (?<![A-Za-z0-9]) (?: sk | glpat | xox[a-z] ) - (?:[a-z0-9]{1,12}-){0,2} [A-Za-z0-9]{16} [\w-]*
    | (?<==) [A-Za-z0-9]{32,}
    | (?<=\w:) (?!\*{3}) [^:@/\s]+ (?=@\w)                       # a password before a host
    """,
    re.VERBOSE,
)


@lru_cache(maxsize=CACHED_NAMES)
def is_recognised(key: str) -> bool:
    """By its own words, since anything may be kept in a section named `opt`."""
    *section, last = [part for part in key.split(".") if not part.isdigit()] or [""]
    words = words_of_key(last, section)
    return words <= _KNOWN_WORDS and bool(words & _TELLING_WORDS)


def _could_be_a_pin(number: float) -> bool:
    if number != int(number):
        return False
    whole = abs(int(number))
    return len(str(whole)) >= _SHORTEST_PIN and not is_round(whole)


def _key_words(key: str) -> list[str]:
    return words_in("_".join(path_of(key)))[-_MOST_KEY_WORDS:]


def _is_surely_secret(key: str) -> bool:
    joined = "".join(_key_words(key))
    return any(stem in joined for stem in _SECRET_STEMS)


def may_be_secret(key: str, value: Value) -> bool:
    """No list of secret keys is complete, so text and long numbers are trusted only under a recognised key."""
    if value is None or isinstance(value, bool) or is_recognised(key):
        return False
    return isinstance(value, str) or _could_be_a_pin(value) or _is_surely_secret(key)


def _assigns_a_secret(key: str, value: str) -> bool:
    words = _key_words(key)
    if not words or _NO_SECRET.fullmatch(value):
        return False
    if _is_surely_secret(key):
        return True
    # No list of secret keys is complete, so under any other key the value's own look decides.
    if any(map(looks_like_a_token, _OPAQUE.findall(value))) and not is_recognised(words[-1]):
        return True
    # `pat=5` is a patience, and `target_key=price` a column.
    if _SMALL_NUMBER.fullmatch(value) or (words[-1] == "key" and words[0] in _COLUMN_WORDS):
        return False
    return words[-1] in _SECRET_WORDS or words[-1].endswith(_SECRET_ENDINGS)


def masked(text: str, mask_for: Callable[[str], str] = lambda _: MASK) -> str:
    """A name or a path, without its tokens and the values of its secret keys, as in `lr=0.1,password=***`."""
    pieces = []
    done = 0
    for key in _KEY.finditer(text):
        value = _VALUE.match(text, key.end()) if key.end() > done else None
        if value and _assigns_a_secret(key[0], value[0]):
            pieces += [text[done : value.start()], mask_for(value[0])]
            done = value.end()
    return _TOKEN.sub(lambda token: mask_for(token[0]), "".join(pieces) + text[done:])


def secrets_in(text: str) -> list[str]:
    found = []

    def note(secret: str) -> str:
        found.append(secret)
        return MASK

    masked(text, note)
    return found


class NameMasks:
    """Numbers each secret as it is first met, so that masked names stay distinct and do not change."""

    def __init__(self) -> None:
        self._masks: dict[str, str] = {}

    def applied_to(self, name: str) -> str:
        return masked(name, lambda secret: self._masks.setdefault(secret, f"{MASK}{len(self._masks) + 1}"))

"""What a param is, by its name, and whether its value may be shown."""

import hashlib
import math
import re
from collections.abc import Sequence
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from aitkenwatch.logs.model.config import Section, Value
from aitkenwatch.logs.model.names import role_of
from aitkenwatch.logs.params import vocabulary

CACHED_NAMES = 16_384
"""Tuned: enough for the folders of a few thousand runs."""
_UNIX_TIMES = ((1e9, 3e9), (1e12, 3e12))
"""In seconds and in milliseconds."""
_LARGEST_EXACT = 2**53
_ROUND_DIGITS = 2
"""Chosen: a number such as 25000, with no more digits than this before its zeros, is a size."""
_NETWORKS = frozenset(("model", "net", "network", "encoder", "decoder", "backbone"))

_WORD = re.compile(r"(?:beta|l|fp|bf)\d+(?![a-z])|[^\W\d_]+")
_PLAIN_TEXT = re.compile(r"[\w+(\[][\w+ ,.()\[\]-]{0,31}")
_FILE_NAME = re.compile(r".*\.[A-Za-z]\w{0,10}")
_RANDOM_TEXT = re.compile(r"[A-Za-z0-9]{20}|(?:\d+[A-Za-z]+){3}|(?:[A-Z]+[a-z]+){5}|^(?:sk|hf|gh.|xox.|glpat)[_-]")
"""What a key or a token looks like under any name."""
_ID = re.compile(r"(?i)(?=.*\d)[0-9a-f]{8,}(?:-[0-9a-f]{4,})*")
_DATE = re.compile(r"20\d\d[-_/]?[01]\d[-_/]?[0-3]\d(?:[T _-][\d:._+Z-]*)?")


class ParamKind(Enum):
    TUNED = auto()
    """Runs that differ in it can be compared by any series."""
    BATCH = auto()
    """The same, but it changes what a step is."""
    REGULARISER = auto()
    """It trades training loss for validation."""
    OBJECTIVE = auto()
    """It may change what any loss measures."""
    LENGTH = auto()
    SEED = auto()
    FOLD = auto()
    """It changes which part of the data the run is measured on."""
    TASK = auto()
    """Runs that differ in it do not compete."""
    UNKNOWN = auto()


REPEATS = (ParamKind.SEED, ParamKind.FOLD)
"""Runs that differ only in these are repeats of one setting."""


class Param(NamedTuple):
    kind: ParamKind
    value: Value
    shown: bool
    """False for a path, or text that could be a secret. Such a value is only ever compared."""

    def __repr__(self) -> str:
        return f"Param({self.kind.name}, {self.value if self.shown else '...'})"


_KINDS_BY_WORDS = (
    (ParamKind.BATCH, vocabulary.BATCHES),
    (ParamKind.OBJECTIVE, vocabulary.OBJECTIVES),
    (ParamKind.REGULARISER, vocabulary.REGULARISERS),
    (ParamKind.TUNED, vocabulary.STRUCTURE),
    (ParamKind.LENGTH, vocabulary.LENGTHS),
)
TUNING_WORDS = vocabulary.OPTIMISER.union(*(words for _, words in _KINDS_BY_WORDS))


def words_in(text: str) -> list[str]:
    return _WORD.findall(text.lower())


def words_of_key(key: str, section: Sequence[str]) -> set[str]:
    """A key that only points, as in `model.name`, is about its section, and takes that section's words too."""
    words = set(words_in(key))
    if section and words <= vocabulary.POINTERS:
        words |= set(words_in(section[-1]))
    return words


def _is_secret(part: str) -> bool:
    words = words_in(part)
    if any(stem in "".join(words) for stem in vocabulary.SECRET_STEMS) or vocabulary.SECRETS.intersection(words):
        return True
    has_a_key = any(word in vocabulary.MAYBE_SECRETS or word.endswith(("token", "key")) for word in words)
    return has_a_key and words[-1] not in TUNING_WORDS


def _tuned_kind(words: set[str]) -> ParamKind | None:
    """Every word must be known: `hidden_size` is tuned, but `hidden_fraction` may be how much of the data is hidden."""
    if words & vocabulary.OPTIMISER:
        return ParamKind.REGULARISER if words & {"weight", "wd"} else ParamKind.TUNED
    if not words <= TUNING_WORDS | vocabulary.QUALIFIERS:
        return None
    if words & vocabulary.STRUCTURE:
        # As in `d_model`, which is a size and no choice of model.
        words = words - {"model", "encoder", "net"}
    if words == {"d", "model"}:
        return ParamKind.TUNED
    return next((kind for kind, telling in _KINDS_BY_WORDS if words & telling), None)


def _names_the_task(words: set[str]) -> bool:
    roles = set(filter(role_of, words))
    is_a_data_file = bool(roles and words & vocabulary.PLACES)
    says_no_more = words <= vocabulary.TASKS | vocabulary.POINTERS | roles | {"wandb", "mlflow"}
    return says_no_more and (is_a_data_file or bool(words & vocabulary.TASKS))


def _is_bookkeeping(key: str, words: set[str]) -> bool:
    if key in vocabulary.BOOKKEEPING_KEYS or key.endswith(("_interval", "_every", "_freq")):
        return True
    if "date" in words and words & {"start", "end"}:
        # These bound a time series.
        return False
    is_an_output = bool(words & vocabulary.OUTPUTS and words & (vocabulary.PLACES | {"id"}))
    is_the_model = "model" in words and "dir" not in words
    if is_an_output and not is_the_model:
        return True
    # `time_horizon` and `log_target` are no bookkeeping, so all the words must be.
    known = vocabulary.BOOKKEEPING | vocabulary.POINTERS | vocabulary.OUTPUTS | vocabulary.QUALIFIERS
    return bool(words & vocabulary.BOOKKEEPING) and words <= known | {"start", "end", "at", "master", "stage", "local"}


def _repeat_kind(ordered: list[str], about_data: bool) -> ParamKind | None:
    words = [word for word in ordered if word not in ("id", "idx", "index")]
    if words[:1] in (["n"], ["num"]) or not words:
        return None
    if words[-1] in vocabulary.SEEDS or words[-2:] == ["random", "state"]:
        return ParamKind.FOLD if about_data or vocabulary.FOLDS.intersection(words) else ParamKind.SEED
    return ParamKind.FOLD if words[-1] in vocabulary.FOLDS else None


@lru_cache(maxsize=CACHED_NAMES)
def kind_of(path: Section) -> ParamKind | None:
    """Of a setting, by its section and key. None for a secret, and for what has no bearing on the result."""
    named = [part for part in path if not part.isdigit()]
    if named and named[-1].removesuffix("_key") in vocabulary.COLUMNS and named[-1].endswith("_key"):
        return ParamKind.TASK
    if not named or any(map(_is_secret, named)) or any(len(part) > 1 and _ID.fullmatch(part) for part in named):
        return None
    *section, key = named
    words = words_of_key(key, section)
    around = {word for part in section for word in words_in(part)}
    if repeat := _repeat_kind(words_in(key), about_data=bool((words | around) & vocabulary.DATA)):
        return repeat
    if _names_the_task(words):
        return ParamKind.TASK
    tuned = _tuned_kind(words)
    if around & vocabulary.BOOKKEEPING or (tuned is None and _is_bookkeeping(key, words)):
        return None
    is_tuned_anywhere = tuned in (ParamKind.BATCH, ParamKind.REGULARISER) or words & vocabulary.OPTIMISER
    if around & vocabulary.TASKS and not is_tuned_anywhere:
        # The width of an environment is not that of a network.
        return ParamKind.UNKNOWN
    if around & vocabulary.OPTIMISER and tuned is not ParamKind.REGULARISER:
        return ParamKind.TUNED
    if words <= {"dim", "n", "num"} and not around & _NETWORKS:
        # It is as often that of the problem.
        return ParamKind.UNKNOWN
    return tuned or ParamKind.UNKNOWN


def is_a_size(name: str) -> bool:
    """Whether a param, by its dotted name, says how large the model is."""
    key = name.rstrip(".0123456789").rpartition(".")[2]
    words = set(words_in(key))
    says_no_more = words <= vocabulary.SIZES | vocabulary.QUALIFIERS | _NETWORKS
    return says_no_more and (bool(words & vocabulary.SIZES) or words in ({"d", "model"}, {"model", "size"}))


def is_round(whole: int) -> bool:
    """Whether someone may have chosen it as a size, as they would not a PIN or an id."""
    return len(str(whole).rstrip("0")) <= _ROUND_DIGITS or whole.bit_count() == 1


def concealed(path: Section, value: Value) -> str | None:
    """What to compare of a setting that has no kind, if it may hide another task. Of a secret, that is a digest."""
    value = _typed(value)
    if value is None:
        return None
    if any(map(_is_secret, path)):
        return hashlib.sha256(repr(value).encode()).hexdigest()
    words = {word for part in path for word in words_in(part)}
    is_an_input = words & vocabulary.SOURCES and not words & vocabulary.DESTINATIONS
    return value if is_an_input and isinstance(value, str) else None


def _typed(value: Value) -> Value:
    """Many sources give every value as text, and `64` must equal `64.0`."""
    if value is None or isinstance(value, bool):
        return value
    text = value.strip() if isinstance(value, str) else None
    if text is not None and text.lower() in ("true", "false", "none", "null", "~", ""):
        return {"true": True, "false": False}.get(text.lower())
    try:
        number = float(value)
    except (ValueError, OverflowError):
        return text
    if not math.isfinite(number) or (text is not None and "_" in text):
        return text or str(number)
    return int(number) if number.is_integer() and abs(number) < _LARGEST_EXACT else number


def _is_a_stamp(value: Value) -> bool:
    """A time or an id."""
    if isinstance(value, str):
        return bool(_ID.fullmatch(value) or _DATE.fullmatch(value))
    return value is not None and any(low < value < high for low, high in _UNIX_TIMES)


def looks_like_a_token(text: str) -> bool:
    return bool(_RANDOM_TEXT.search(text)) and not _is_a_stamp(text)


def _may_be_shown(text: str) -> bool:
    return bool(_PLAIN_TEXT.fullmatch(text)) and not (_FILE_NAME.fullmatch(text) or _RANDOM_TEXT.search(text))


@lru_cache(maxsize=CACHED_NAMES, typed=True)
def param_of(kind: ParamKind, value: Value) -> Param:
    value = _typed(value)
    if isinstance(value, str):
        return Param(kind, value, shown=_may_be_shown(value) and not _is_a_stamp(value))
    return Param(kind, value, shown=not (kind is ParamKind.UNKNOWN and _is_a_stamp(value)))

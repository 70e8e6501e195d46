"""What the name of a series, a column or a folder says about it."""

import re
import string
from enum import StrEnum
from functools import lru_cache
from typing import Literal, NamedTuple

from aitkenwatch.logs.model import vocabulary

Role = Literal["train", "validation"]


class Kind(StrEnum):
    LOSS = "loss"
    SCORE = "score"
    RATE = "rate"
    GRADIENT = "gradient"
    OTHER = "other"


class Meaning(NamedTuple):
    kind: Kind
    role: Role | None
    rank: int = 0
    """Among series of one kind, the lowest is the best candidate."""


# The ranks of losses: the whole loss, one term of it, a measure that may be minimised, and one that seldom is.
WHOLE, PART, STAND_IN, REMOTE_STAND_IN = range(4)
# The ranks of scores.
_MAIN_SCORE, _SECONDARY_SCORE = range(2)
GUESS = 4
"""The rank of a series whose name only suggests that it is a loss or a score."""


class Axis(NamedTuple):
    what: Literal["step", "epoch", "wall"]
    rank: int
    """Among axes of one sort, the lowest is the best."""


_CACHED_NAMES = 1 << 16
"""Derived: above the limit on the series in a file, so that each name is worked out once."""


_RUN_TOGETHER = re.compile(
    r"""
    (?<=[a-z]) (?=Loss|Acc|Step|Err|Rate|Score|Rew|Return|Epoch)                                  # boxLoss
    | (?: (?<=[Ll]oss) | (?<=err) ) (?=[DG]\b) | (?i: (?<=\b[dgq]) (?=loss\b) )             # lossD, gloss
    | (?i: (?: (?<=^train) | (?<=^val) | (?<=^valid) | (?<=^test) | (?<=^eval) ) (?=loss|acc) )  # trainloss
    """,
    re.VERBOSE,
)
_V_FOR_VALIDATION = re.compile(r"(?<![a-z0-9])v(?=loss|acc)")
"""`vloss` is short for validation, but `v_loss` is a value function's."""
_WRITTEN_APART = re.compile(r"(?<![a-z])(?:top[-_ ](?=[15](?![\d.]))|(?:acc|prec)@(?=[15]\b)|cross[-_ ](?=entropy))")
"""`top-1`, `acc@5` and `cross-entropy` are each one word."""
_CHINESE = re.compile("|".join(sorted(vocabulary.CHINESE, key=len, reverse=True)))
_WORD = re.compile(r"[^\W_]+")


def in_english(text: str) -> str:
    """The Chinese words that we know become English ones, with spaces around them."""
    return _CHINESE.sub(lambda term: f" {vocabulary.CHINESE[term[0]]} ", text)


@lru_cache(maxsize=_CACHED_NAMES)
def words(name: str) -> tuple[str, ...]:
    spaced = _RUN_TOGETHER.sub(" ", name if name.isascii() else in_english(name)).lower()
    spaced = _WRITTEN_APART.sub(lambda found: found[0][:-1], spaced)
    return tuple(_WORD.findall(_V_FOR_VALIDATION.sub("val ", spaced)))


@lru_cache(maxsize=_CACHED_NAMES)
def roles_in(name: str) -> tuple[Role, ...]:
    return tuple(
        "train" if word in vocabulary.TRAIN else "validation" for word in words(name) if word in vocabulary.ROLES
    )


def role_of(name: str) -> Role | None:
    """The last one named is the most specific: `eval/train_loss` is measured on the training set."""
    roles = roles_in(name)
    return roles[-1] if roles else None


@lru_cache(maxsize=_CACHED_NAMES)
def without_role(name: str) -> tuple[str, ...]:
    return tuple(word for word in words(name) if word not in vocabulary.ROLES)


def _loss_rank(found: set[str], rest: set[str]) -> int | None:
    """The rank of a name with these words if it may be a loss's; `rest` is the words that name no role."""
    if found & vocabulary.LOSS:
        if rest & vocabulary.PERPLEXITY:
            return REMOTE_STAND_IN
        return WHOLE if rest <= vocabulary.NAMES_NO_PART or "total" in rest else PART
    if found & vocabulary.FALLING_SCORES and not found & vocabulary.SHARES:
        return REMOTE_STAND_IN if found & vocabulary.REMOTE_STAND_INS else STAND_IN
    if found & (vocabulary.SCORES - vocabulary.MAYBE_SCORES):
        return STAND_IN if found & vocabulary.ERRORS else None
    if any(word.endswith("loss") and word not in vocabulary.STAND_INS for word in found):
        return PART
    if found & vocabulary.STAND_INS:
        return REMOTE_STAND_IN if found & vocabulary.REMOTE_STAND_INS else STAND_IN
    only_a_role = bool(found) and not rest
    return GUESS if only_a_role or found & vocabulary.MAYBE_LOSSES else None


def _score_rank(found: set[str]) -> int:
    if not found & (vocabulary.SCORES - vocabulary.MAYBE_SCORES):
        return GUESS
    return _SECONDARY_SCORE if found & vocabulary.SECONDARY_SCORES and "f1" not in found else _MAIN_SCORE


def _names_a_rate(found: set[str]) -> bool:
    """Rates may be numbered by parameter group, as in `lr0`."""
    return found >= vocabulary.RATE_IN_WORDS or any(word.rstrip(string.digits) in vocabulary.RATES for word in found)


@lru_cache(maxsize=_CACHED_NAMES)
def meaning_of(name: str) -> Meaning:
    found = set(words(name))
    rest = set(without_role(name))
    role = role_of(name)
    if _names_a_rate(found):
        return Meaning(Kind.OTHER if found & vocabulary.NOT_THE_RATE else Kind.RATE, role=None)
    if rest in vocabulary.GRADIENT_NORMS:
        return Meaning(Kind.GRADIENT, role)
    # A Dice coefficient is a score, though any other coefficient is a weight.
    coefficient = vocabulary.COEFFICIENT if found & vocabulary.SCORES else frozenset()
    if (found - coefficient) & vocabulary.NOT_A_CURVE:
        return Meaning(Kind.OTHER, role)
    rank = _loss_rank(found, rest)
    if rank is not None:
        return Meaning(Kind.LOSS, role, GUESS if found & vocabulary.DOUBTS_ON_A_LOSS and rank != PART else rank)
    if found & vocabulary.SCORES:
        return Meaning(Kind.SCORE, role, _score_rank(found))
    return Meaning(Kind.OTHER, role)


def is_generic(name: str) -> bool:
    """Whether a file or a folder is named for what it holds, like `train_log`, and not for its run."""
    return vocabulary.GENERIC.issuperset(without_role(name))


def labels_a_fit(name: str) -> bool:
    """Whether a column says which fit or fold a row is from, as `fold` and `run_id` do."""
    first, *rest = words(name) or ("",)
    return first in vocabulary.FIT_LABELS and rest in ([], ["id"], ["idx"], ["index"], ["no"], ["num"], ["name"])


def is_curve(name: str) -> bool:
    """Whether a run could be judged by a series of this name."""
    return meaning_of(name).kind in (Kind.LOSS, Kind.SCORE)


@lru_cache(maxsize=_CACHED_NAMES)
def axis_of(name: str) -> Axis | None:
    """Whether a column counts steps, epochs or time, by its whole name or else by its last part."""
    for part in (name, name.rpartition("/")[2]):
        text = " ".join(without_role(part))
        if text in vocabulary.STEP_NAMES:
            return Axis("step", rank=vocabulary.STEP_NAMES.index(text))
        if text in vocabulary.EPOCH_NAMES:
            return Axis("epoch", rank=0)
        if text in vocabulary.CLOCKS and role_of(name) is None:
            return Axis("wall", rank=vocabulary.CLOCKS.index(text))
    return None


def counts(name: str) -> Literal["step", "epoch", "wall"] | None:
    """What a column counts, if it is an axis."""
    axis = axis_of(name)
    return axis.what if axis else None

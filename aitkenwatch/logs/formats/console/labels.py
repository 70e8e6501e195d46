"""What the words around a number say: the name of a metric, a role, or that the line is an announcement."""

import re
from functools import lru_cache
from typing import NamedTuple

from aitkenwatch.logs.formats.console.mentions import Phrase
from aitkenwatch.logs.model.names import Kind, Role, axis_of, is_curve, meaning_of, role_of, without_role, words

_CACHED_WORDS = 1 << 14
"""Tuned: more than the distinct words on the lines of a log that mention a metric."""
_LONGEST_WHOLE_LABEL = 3
"""Tuned: a label of up to this many words is a name. A longer one is a sentence that ends in a name of two."""
_FILLER = frozenset(("value", "is", "was", "of", "now", "(%)"))
_PREPOSITIONS = frozenset(("of", "on", "at", "after", "over", "for", "in", "across"))
_CIRCUMSTANCES = _PREPOSITIONS.union(
    _FILLER,
    ("the", "this", "all", "last", "one", "whole", "current", "end", "network", "model", "set", "data", "dataset"),
    ("split", "images", "samples", "examples", "batches", "mini-batch", "minibatch", "mini-batches", "episodes"),
)
"""These say where a metric was measured, and leave it the same metric. `Accuracy of plane` is another."""
_ROLE_WORD = re.compile(
    r"(?i)\(?(?:train(?:ing)?|val(?:id(?:at(?:e|ion|ing))?)?|eval(?:uat[a-z]+)?|test(?:ing)?)\.?\)?|\(dev\)"
)
"""A role as a word of prose. Short forms mean too much else there, though `dev` counts where it stands alone."""
_ASIDES = frozenset(("best", "highest", "lowest", "loading"))
_ANNOUNCEMENT = re.compile(
    r"(?i)\b(?:sav(?:ed|ing)|improve[ds]?|decreased|loaded|resum\w++|restor\w++|checkpoint|early.?stop\w*+)\b"
)


class Subject(NamedTuple):
    """A metric that is named before its circumstances, as in `test loss after epoch 3`."""

    name: str
    circumstances: Phrase


@lru_cache(maxsize=_CACHED_WORDS)
def role_in_prose(word: str) -> Role | None:
    is_a_role = _ROLE_WORD.fullmatch(word) if word.isascii() else not is_curve(word) or not without_role(word)
    return role_of(word) if is_a_role else None


def last_role_in(phrase: Phrase) -> Role | None:
    if phrase and phrase[0].lower() == "dev" and are_circumstances(phrase):
        return "validation"
    return next(filter(None, map(role_in_prose, reversed(phrase))), None)


@lru_cache(maxsize=_CACHED_WORDS)
def is_aside(word: str) -> bool:
    """Whether the number after this word is a record or the like, and no new point."""
    return "_" not in word and not _ASIDES.isdisjoint(words(word))


def is_announcement(phrase: Phrase) -> bool:
    return _ANNOUNCEMENT.search(" ".join(phrase)) is not None


def without_filler(label: Phrase) -> Phrase:
    """Notes of several words, such as `(for one batch)`, are filler too."""
    kept = [word for word in label if not (word[0] == "(" and " " in word)]
    while len(kept) > 1 and kept[-1].lower() in _FILLER:
        kept.pop()
    return kept


def _name_ending(label: Phrase) -> str | None:
    """The last words of a label, if its very last names a metric."""
    last, last_two = label[-1], " ".join(label[-2:])
    if last_two.lower() in ("learning rate", "cross entropy") or meaning_of(last_two).kind is Kind.GRADIENT:
        return last_two if is_curve(last_two) or not last_two.lower().endswith("rate") else "learning rate"
    kind = meaning_of(last).kind
    if kind is Kind.OTHER or not without_role(last):
        return None
    if kind is Kind.RATE:
        return last
    name = " ".join(label) if len(label) <= _LONGEST_WHOLE_LABEL else last_two
    return None if meaning_of(name).kind is Kind.OTHER else name


def metric_name(label: Phrase, *, is_linked: bool) -> str | None:
    """The words of a label that name a metric. One more may follow it, as in `loss (val)` and `Loss D:`."""
    if not label:
        return None
    if name := _name_ending(label):
        return name
    *start, last = label
    stem = _name_ending(start) if start else None
    is_only_a_role = not without_role(last) and role_of(last) is not None
    if stem is None:
        is_a_summary = bool(start) and start[-1].lower() == "final"
        return last if is_only_a_role and not is_a_summary else None
    if meaning_of(stem).kind is Kind.RATE:
        return stem if last[0] == "(" else None
    name = f"{stem} {last}"
    may_qualify = is_only_a_role or last[0] == "(" or (is_linked and axis_of(last) is None)
    return name if may_qualify and meaning_of(name).kind is meaning_of(stem).kind else None


def are_circumstances(phrase: Phrase) -> bool:
    return all(word.lower() in _CIRCUMSTANCES or role_of(word) or axis_of(word) for word in phrase)


def subject_in(label: Phrase) -> Subject | None:
    for place, word in enumerate(label[1:], start=1):
        if word.lower() in _PREPOSITIONS:
            name = _name_ending(without_filler(label[:place]) or label[:place])
            if name and is_curve(name):
                return Subject(name, circumstances=label[place:])
    return None

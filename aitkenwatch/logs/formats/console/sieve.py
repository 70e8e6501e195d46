"""Quick tests that spare most of a chatty log from being parsed. They pass too much, and never too little."""

import re
import string
from collections import defaultdict
from collections.abc import Iterable
from itertools import compress
from operator import not_

from aitkenwatch.logs.model import vocabulary
from aitkenwatch.logs.model.names import in_english

Shapes = dict[str, list[int]]
"""The numbers of some lines, under each line's text without its digits."""

LONGEST_LINE = 4000
"""Tuned: lines with more characters than this, not counting digits, are dumps of configs or tensors."""
_WITHOUT_DIGITS = str.maketrans("", "", string.digits)
_ONLY_WORDS = bytes(
    ord(letter.lower() if letter in string.ascii_letters + string.digits + "\n" else " ")
    for letter in map(chr, range(256))
)
_STEP_HEADING = re.compile(rb"\n *+(?:step|iter|iteration|round)[ \d]*+(?![^\n])")
_NUMBERED_EPOCH = re.compile(rb"epoch| ep\d")


def _spellings(words: Iterable[str]) -> frozenset[bytes]:
    return frozenset(spelling.encode() for word in words for spelling in (word, word.rstrip(string.digits)))


_WEAK_WORDS = _spellings(vocabulary.ROLES | {"error"})
"""Prose is full of these."""
_TELLING_WORDS = _WEAK_WORDS | _spellings(
    vocabulary.LOSS.union(
        vocabulary.STAND_INS,
        vocabulary.MAYBE_LOSSES,
        vocabulary.SCORES,
        vocabulary.RATES,
        vocabulary.RATE_IN_WORDS,
        vocabulary.EPOCH_NAMES,
        *vocabulary.GRADIENT_NORMS,
        ("entropy",),
    )
)
_STRONG_WORDS = _TELLING_WORDS - _WEAK_WORDS
_VALUE_OR_STEP = re.compile(rb"(?i)[.\d](?<![:\d]\d\d\.)(?:(?<=\.)|e-)\d|[:=] *+\d++ *+%|nan|inf\b|step|iter|round")
"""A line with only weak words needs one of these: a fraction that is not of a clock's second, or a step."""


def _words_only(text: str) -> bytes:
    """Each line's words, in lower case. Those that are often run together with others are set apart."""
    if not text.isascii():
        text = in_english(text)
    spaced = _STEP_HEADING.sub(b"\nepoch", b"\n" + text.encode().translate(_ONLY_WORDS))[1:]
    return spaced.replace(b"loss", b" loss ").replace(b"acc", b" acc ").replace(b" lr", b" lr ")


def may_hold_values(line: str) -> bool:
    """Stricter than the test of its shape, in which ids and hashes fall into words such as `ce`."""
    spaced = _words_only(f" {line}")
    found = spaced.split()
    if not _STRONG_WORDS.isdisjoint(found) or _NUMBERED_EPOCH.search(spaced):
        return True
    return not _WEAK_WORDS.isdisjoint(found) and _VALUE_OR_STEP.search(line.encode()) is not None


def is_telling(word: str) -> bool:
    return not _TELLING_WORDS.isdisjoint(_words_only(f" {word}").split())


def shapes_in(text: str) -> Shapes:
    alike = defaultdict(list)
    for row, shape in enumerate(text.translate(_WITHOUT_DIGITS).split("\n")):
        alike[shape].append(row)
    return alike


class Sieve:
    """Keeps the shapes that may hold a metric, or one of some other pieces of text."""

    def __init__(self, marks: Iterable[str]) -> None:
        longest_words = (max(_words_only(mark).split(), key=len, default=b"") for mark in marks)
        self._words = _TELLING_WORDS.union(word for word in longest_words if len(word) > 1)

    def telling(self, shapes: Shapes) -> Shapes:
        lines = _words_only(" " + "\n ".join(shapes)).split(b"\n")
        kept = compress(shapes, map(not_, map(self._words.isdisjoint, map(bytes.split, lines))))
        return {shape: shapes[shape] for shape in kept if len(shape) <= LONGEST_LINE}

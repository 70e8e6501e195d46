"""Quick tests that spare most of a chatty log from being parsed. They pass too much, and never too little."""

import re
import string
from collections import defaultdict
from collections.abc import Iterable
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from aitkenwatch.logs.formats.console.shapes import runs_in
from aitkenwatch.logs.model import vocabulary
from aitkenwatch.logs.model.names import in_english
from aitkenwatch.logs.model.points import Indices, Mask

LONGEST_LINE = 4000
"""Tuned: lines whose shapes have more characters than this are dumps of configs or tensors."""
_DIGITS = re.compile(rb"[0-9]++")
_ONLY_WORDS = bytes(
    ord(letter.lower() if letter in string.ascii_letters + string.digits + "\n" else " ")
    for letter in map(chr, range(256))
)
_STEP_HEADING = re.compile(rb"\n *+(?:step|iter|iteration|round)[ \d]*+(?![^\n])")
_NUMBERED_EPOCH = re.compile(rb"epoch| ep\d")


def _spellings(words: Iterable[str]) -> frozenset[bytes]:
    return frozenset(spelling.encode() for word in words for spelling in (word, word.rstrip(string.digits)))


def _with_zeros(words: Iterable[bytes]) -> frozenset[bytes]:
    """As they stand in a shape."""
    return frozenset(_DIGITS.sub(b"0", word) for word in words)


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
_FRACTION_OR_SHARE = re.compile(rb"[-.:=](?:(?<=\.)(?<![:\d]\d\d\.)\d|(?<=\de-)\d|(?<=[:=]) *+\d++ *+%)")
_VALUE_OR_STEP_WORD = re.compile(rb"nan|inf\b|step|iter|round")
"""A line with only weak words needs one of these: a fraction that is not of a clock's second, or a step."""


_TELLING_SHAPES = _with_zeros(_TELLING_WORDS)
_STEP_WORDS = _spellings(name.rpartition(" ")[2] for name in vocabulary.STEP_NAMES)
_BEFORE_ITS_NAME = re.compile(r"""0(?:(?:(?<=[-+.e]0)(?<!0:0:0\.0)|[.km])(?:/0)?[ %'"]*+[a-z(]| ?ep)""")
"""In a shape, a number that the word after it may name: one that is not whole, or a count of epochs."""

_CLOCK_WITH_A_FRACTION = "0:0:0.0"

_HASHED_LETTERS = 8
"""Derived: as many as fit in one integer."""
_HASH_BITS = 18
"""Tuned: about one other word in 500 then passes for one of ours."""
_HASH_FACTOR = np.uint64(0x9E3779B97F4A7C15)
"""Derived: 2**64 over the golden ratio, as in Fibonacci hashing."""
_STRONG, _WEAK, _STEP, _NUMBER, _MARK = 1, 2, 4, 8, 16
"""What a word may be, as bits."""


def _english_bytes(text: str) -> bytes:
    return (text if text.isascii() else in_english(text)).encode()


def _words_only(text: bytes) -> bytes:
    """Each line's words, in lower case. Those that are often run together with others are set apart."""
    spaced = _STEP_HEADING.sub(b"\nepoch 0", b"\n" + text.translate(_ONLY_WORDS))[1:]
    return spaced.replace(b"loss", b" loss ").replace(b"acc", b" acc ").replace(b" lr", b" lr ")


def may_hold_values(line: str) -> bool:
    """Stricter than the test of its shape, in which ids and hashes fall into words such as `ce`."""
    spaced = _words_only(b" " + _english_bytes(line))
    found = spaced.split()
    if not _STRONG_WORDS.isdisjoint(found) or _NUMBERED_EPOCH.search(spaced):
        return True
    lower = line.encode().lower()
    has_a_value = _FRACTION_OR_SHARE.search(lower) or _VALUE_OR_STEP_WORD.search(lower)
    return bool(has_a_value) and not _WEAK_WORDS.isdisjoint(found)


def is_telling(word: str) -> bool:
    """Whether a word names a metric or a count, or would with other digits."""
    return not _TELLING_SHAPES.isdisjoint(_with_zeros(_words_only(b" " + _english_bytes(word)).split()))


def _hashed_words(spaced: bytes) -> tuple[Indices, Indices]:
    """Where each word starts, and a hash of its first letters."""
    starts, ends = runs_in(np.frombuffer(spaced, np.uint8) > ord(" ")).T
    from_each_byte = np.ndarray(len(spaced), "<u8", buffer=spaced + bytes(_HASHED_LETTERS), strides=(1,))
    bits_past_the_end = 8 * np.maximum(_HASHED_LETTERS - (ends - starts), 0)
    letters = from_each_byte[starts] << bits_past_the_end.astype(np.uint64)
    return starts, ((letters.byteswap() * _HASH_FACTOR) >> np.uint64(64 - _HASH_BITS)).astype(np.intp)


def _with_digits_beside(*words: bytes) -> list[bytes]:
    return [form for word in words for form in (word, b"0" + word, word + b"0")]


def _may_name_an_earlier_number(shape: str) -> bool:
    lower = shape.lower()
    if not lower.isascii() or _BEFORE_ITS_NAME.search(lower):
        return True
    return "nan " in lower or "inf " in lower


def _may_hold_a_fraction(shape: str) -> bool:
    return shape.count(".0") > shape.count(_CLOCK_WITH_A_FRACTION) or "e-0" in shape.lower() or "%" in shape


class Sifted(NamedTuple):
    telling: list[str]
    """The shapes that name a metric, a role or an epoch."""
    with_values: list[str]
    """Those in which such a name could belong to a number."""
    marked: list[str]
    """Those with values, and any others that hold a mark."""


class _KnownWords:
    """The words of some lines that may be in the vocabulary."""

    def __init__(self, lines: list[str], sorts: NDArray[np.uint8]) -> None:
        text = "\n ".join(lines)
        english = text.encode() if text.isascii() else b"\n ".join(map(_english_bytes, lines))
        spaced = _words_only(b" " + english + b"\n")
        starts, hashes = _hashed_words(spaced)
        known = np.flatnonzero(sorts.take(hashes))
        starts, self.hashes = starts[known], hashes[known]
        self._sorts = sorts.take(self.hashes)

        characters = np.frombuffer(spaced, np.uint8)
        line_ends = np.flatnonzero(characters == ord("\n"))
        self.lines = line_ends.searchsorted(starts)
        is_number = characters == ord("0")
        is_number[starts[self.are(_NUMBER)]] = True
        numbers = np.flatnonzero(is_number)
        numbers_so_far = numbers.searchsorted(line_ends)
        self.precede_a_number = numbers.searchsorted(starts) < numbers_so_far[self.lines]
        self.line_has_a_number = np.diff(numbers_so_far, prepend=0) > 0

    def are(self, sorts: int) -> Mask:
        return self._sorts & sorts > 0

    def lines_with(self, words: Mask) -> Mask:
        return np.bincount(self.lines[words], minlength=len(self.line_has_a_number)) > 0


class Sieve:
    """Looks at all the words of many shapes at once."""

    def __init__(self, marks: Iterable[str]) -> None:
        self._sorts = np.zeros(1 << _HASH_BITS, np.uint8)
        """By its hash, what a word may be."""
        self._learn(_STRONG, _with_zeros(_STRONG_WORDS))
        self._learn(_STRONG, _with_digits_beside(b"ep", b"epoch", b"epochs"))
        self._learn(_WEAK, _WEAK_WORDS)
        self._learn(_STEP, _with_digits_beside(*_STEP_WORDS))
        self._learn(_NUMBER, [b"nan", b"inf"])
        self._marks: defaultdict[int, list[str]] = defaultdict(list)
        """By the hash of their longest word. One with no word is found only on a line with values."""
        for mark in marks:
            word = max(_words_only(mark.encode()).split(), key=len, default=b"")
            for its_hash in self._learn(_MARK, _with_digits_beside(word) if len(word) > 1 else []):
                self._marks[its_hash].append(mark)

    def _learn(self, sort: int, words: Iterable[bytes]) -> list[int]:
        _, hashes = _hashed_words(b" ".join(words))
        self._sorts[hashes] |= sort
        return list(hashes.tolist())

    def sift(self, all_shapes: Iterable[str]) -> Sifted:
        shapes = [shape for shape in all_shapes if len(shape) <= LONGEST_LINE]
        words = _KnownWords(shapes, self._sorts)
        is_telling = words.lines_with(words.are(_STRONG | _WEAK))
        candidates = np.flatnonzero(is_telling & words.line_has_a_number)
        # A whole number under a weak word is a count of something else, as in `train: 500`.
        has_a_label = words.lines_with(words.are(_STRONG | _STEP) & words.precede_a_number)
        has_a_weak_label = words.lines_with(words.are(_WEAK) & words.precede_a_number)
        has_step_or_nan = words.lines_with(words.are(_STEP | _NUMBER))
        is_strong = words.lines_with(words.are(_STRONG))

        def may_have_values(line: int) -> bool:
            if has_a_label[line]:
                return True
            may_be_measured = has_step_or_nan[line] or _may_hold_a_fraction(shapes[line])
            if may_be_measured and has_a_weak_label[line]:
                return True
            return bool(may_be_measured or is_strong[line]) and _may_name_an_earlier_number(shapes[line])

        with_values = [shapes[line] for line in filter(may_have_values, candidates.tolist())]
        return Sifted(
            telling=list(compress(shapes, is_telling.tolist())),
            with_values=with_values,
            marked=with_values + self._with_marks(shapes, words),
        )

    def _with_marks(self, shapes: list[str], words: _KnownWords) -> list[str]:
        may_be_marks = words.are(_MARK)
        found = zip(words.lines[may_be_marks].tolist(), words.hashes[may_be_marks].tolist(), strict=True)
        return [shapes[line] for line, its_hash in found for mark in self._marks[its_hash] if mark in shapes[line]]

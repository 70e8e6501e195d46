"""Long names in little room: they lose what they have in common before what tells them apart."""

import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import count, pairwise
from os.path import commonprefix

_WORD = re.compile(r"([^\W\d_]+)")
_SPARE_SEPARATOR = re.compile(r"(?<=\d)[_ ,-](?=[^\W\d_])")
_SMALL_DECIMAL = re.compile(r"(?<![\d.])0\.(00+)([1-9])(?!\d)")
_REMEMBERED = 4096
"""The screen asks for the same few names at each key."""


def shortened(text: str, room: int) -> str:
    """Without its middle: names usually differ near their ends."""
    if len(text) <= room:
        return text
    head = max(room - 1, 0) // 3
    return text[:head] + "…" + text[len(text) - (room - head - 1) :]


def natural(name: str) -> list[str]:
    """A key that sorts `run2` before `run10`."""
    return [part.zfill(20) if part.isdigit() else part.casefold() for part in re.split(r"(\d+)", name)]


def _shared_ends(names: list[str]) -> tuple[int, int]:
    """How many characters at the start and at the end all names share, up to a separator."""
    if len(names) < 2:
        return 0, 0
    ends = commonprefix(names), commonprefix([name[::-1] for name in names])
    start, end = (len(re.sub(r"[^/_ ,-]*$", "", shared)) for shared in ends)
    return (start, end) if start + end < min(map(len, names)) else (start * (start < min(map(len, names))), 0)


class Abbreviator:
    def __init__(self, names: Iterable[str] = ()) -> None:
        names = list(names)
        self._start, self._end = _shared_ends(names)
        words = sorted(set(_WORD.findall("\n".join(names))))
        self._telling = dict.fromkeys(words, 1)
        """How many letters tell a word from all the others."""
        for pair in pairwise(words):
            for word in pair:
                self._telling[word] = max(self._telling[word], len(commonprefix(pair)) + 1)
        self._abbreviated = lru_cache(maxsize=_REMEMBERED)(self._abbreviate)

    def least_room(self, names: Iterable[str], at_least: int) -> int:
        """In which no two of these names read alike."""
        distinct = set(names)
        return next(room for room in count(at_least) if len({self(name, room) for name in distinct}) == len(distinct))

    def __call__(self, name: str, room: int) -> str:
        return name if len(name) <= room else self._abbreviated(name, room)

    def _abbreviate(self, name: str, room: int) -> str:
        """Drop the ends that all names share, then spare letters, separators and zeros, and last the middle."""
        if len(name) > room and self._end > 1:
            name = name[: -self._end] + "…"
        if len(name) > room and self._start > 1:
            name = "…" + name[self._start :]
        parts = _WORD.split(name)
        least = {at: self._telling.get(parts[at], 1) for at in range(1, len(parts), 2)}
        for _ in range(len(name) - room):
            if spare := [at for at, length in least.items() if len(parts[at]) > length]:
                longest = max(spare, key=lambda at: len(parts[at]))
                parts[longest] = parts[longest][:-1]
        name = "".join(parts)
        if len(name) > room:
            name = _SPARE_SEPARATOR.sub("", name)
        if len(name) > room:
            name = _SMALL_DECIMAL.sub(lambda found: f"{found[2]}e-{len(found[1]) + 1}", name)
        return shortened(name, room)

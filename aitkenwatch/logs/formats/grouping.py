"""Sorts a batch's rows by a key, with no Python loop over the rows."""

from collections.abc import Hashable, Iterable, Sequence
from itertools import count, pairwise
from typing import TypeVar

import numpy as np

from aitkenwatch.logs.model.points import Indices

_Key = TypeVar("_Key", bound=Hashable)
_Item = TypeVar("_Item")


def first_places(keys: Iterable[_Key]) -> tuple[dict[_Key, int], Indices]:
    """Where each different key first stands, and that place for each of the keys."""
    firsts: dict[_Key, int] = {}
    return firsts, np.fromiter(map(firsts.setdefault, keys, count()), np.intp)


def groups_of(codes: Indices) -> list[Indices]:
    """For each different code, from the lowest, its places."""
    if not len(codes):
        return []
    places = codes.argsort(kind="stable")
    in_order = codes[places]
    starts = np.flatnonzero(in_order[1:] != in_order[:-1]) + 1
    return [places[start:end] for start, end in pairwise([0, *starts.tolist(), len(places)])]


def places_of(keys: Iterable[_Key]) -> dict[_Key, Indices]:
    """All the places of each different key, in the order in which they first appear."""
    firsts, first_of_each = first_places(keys)
    return dict(zip(firsts, groups_of(first_of_each), strict=True))


def picked(items: Sequence[_Item], places: Indices) -> Sequence[_Item]:
    """The items at rising places."""
    return items if len(places) == len(items) else [items[place] for place in places.tolist()]

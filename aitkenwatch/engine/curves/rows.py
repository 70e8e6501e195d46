"""Work on many curves as the rows of one array. On arrays this small, a call to numpy costs more than its sums.

A row's result must never depend on the other rows, so that a run gets the same forecast in any company.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from aitkenwatch.aitken.family import Floats

Item = TypeVar("Item")
Result = TypeVar("Result")


def places_by_kind(kinds: Iterable[Hashable]) -> list[list[int]]:
    places = defaultdict(list)
    for place, kind in enumerate(kinds):
        places[kind].append(place)
    return list(places.values())


def in_groups(
    work: Callable[[Sequence[Item]], Iterable[Result]], items: Sequence[Item], kind: Callable[[Item], Hashable]
) -> list[Result]:
    """Does the work on each kind of item at once, and gives the results in the items' order."""
    results: dict[int, Result] = {}
    for places in places_by_kind(map(kind, items)):
        results.update(zip(places, work([items[place] for place in places]), strict=True))
    return [results[place] for place in range(len(items))]


def columns(named: dict[str, Floats]) -> Floats:
    """Side by side. The names are for the reader."""
    return np.array(list(named.values())).T


def row_means(rows: Floats | NDArray[np.bool_]) -> Floats:
    means: Floats = np.add.reduce(rows, axis=1) / rows.shape[1]
    return means


def row_medians(rows: Floats) -> Floats:
    """The upper ones."""
    return np.sort(rows, axis=1)[:, rows.shape[1] // 2]


def row_products(rows: Floats, matrix: Floats) -> Floats:
    """`rows @ matrix`, a row at a time: BLAS rounds a row differently according to how many it is given."""
    return np.asarray(rows[:, None, :] @ matrix)[:, 0]

"""Finds the runs that are logged in more than one format."""

import os
from collections import defaultdict
from itertools import islice

import numpy as np

from aitkenwatch.logs import formats
from aitkenwatch.logs.model.names import Kind, meaning_of
from aitkenwatch.logs.model.track import Floats
from aitkenwatch.logs.runs.places import Place, Places, Source

Twins = dict[Place, Place]
"""For each place that repeats another's run, that other place."""

_NEAR_LEVELS = 4
_MAX_PAIRS = 200
"""A folder with more pairs of logs than this holds a sweep, and comparing them all would take too long."""
_COMPARED_LOSSES = 6
_COMPARED_POINTS = 12


def _losses(sources: list[Source]) -> list[Floats]:
    losses = (
        track.points().value
        for source in sources
        for (name, _), track in source.log.tracks.items()
        if track.count > 1 and meaning_of(name).kind is Kind.LOSS
    )
    return list(islice(losses, _COMPARED_LOSSES))


def _start_alike(ours: Floats, theirs: Floats, most: int) -> bool:
    count = min(len(ours), len(theirs), most)
    # The margins allow for a console's four decimals.
    return bool(ours[0] != ours[1] and np.allclose(ours[:count], theirs[:count], 1e-3, 6e-5, equal_nan=True))


def same_numbers(one: list[Source], other: list[Source], most: int = _COMPARED_POINTS) -> bool:
    """Whether two logs hold the same loss, whatever they call it and however they count steps."""
    theirs = _losses(other)
    return any(_start_alike(ours, loss, most) for ours in _losses(one) for loss in theirs)


def _trust(place: Place) -> int:
    return formats.PREFERENCE.index(place.format)


def _obviously_one(place: Place, other: Place, here: list[Place]) -> bool:
    """Whether two logs are the only ones of their formats in a folder, and neither names a run of its own."""
    one_of_each = len({it.format for it in here}) == len(here)
    plain = all(it.is_generic and it.format is not formats.TEXT for it in (place, other))
    return one_of_each and plain and other in here


def _pair_neighbours(places: Places, twins: Twins) -> None:
    """Pair each place with those in its folder or a little below it."""
    within: defaultdict[str, list[Place]] = defaultdict(list)
    below: defaultdict[str, list[Place]] = defaultdict(list)
    for place in places:
        within[folder := place.folder].append(place)
        for _ in range(_NEAR_LEVELS):
            below[folder].append(place)
            folder = os.path.dirname(folder)
    paired: set[Place] = set()
    for folder, here in within.items():
        for place in sorted(here, key=_trust) if len(here) * len(below[folder]) <= _MAX_PAIRS else ():
            taken = {place.format}
            for other in below[folder] if place not in twins else ():
                # Console output lands wherever the job was launched, so it follows a run and never leads one.
                follows = place.format is formats.TEXT
                if other.format in taken or (other in paired and not follows):
                    continue
                if _obviously_one(place, other, here) or same_numbers(places[place], places[other]):
                    twins.update({place: other} if follows else {other: place})
                    paired |= {place, other}
                    taken.add(other.format)
                    if follows:
                        break


def _pair_strangers(places: Places, twins: Twins) -> None:
    """Pair places anywhere, such as `runs/a` and `wandb/run-1`, that alone in their formats hold the same loss."""
    alike: defaultdict[bytes, dict[Place, None]] = defaultdict(dict)
    with np.errstate(over="ignore"):
        for place, sources in places.items():
            for loss in _losses(sources) if place not in twins else ():
                alike[loss[:2].astype(np.float32).tobytes()][place] = None
    for candidates in alike.values():
        leader, *others = sorted(candidates, key=_trust)
        if len({place.format for place in candidates}) == len(candidates) and leader not in twins:
            for other in others:
                if other not in twins and same_numbers(places[leader], places[other], most=1 << 20):
                    twins[other] = leader


def twins_among(places: Places) -> Twins:
    twins: Twins = {}
    if len({place.format for place in places}) > 1:
        _pair_neighbours(places, twins)
        _pair_strangers(places, twins)
    return twins

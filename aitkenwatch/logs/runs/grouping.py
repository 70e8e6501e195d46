"""Which files are one run."""

import os
import re
from collections import Counter
from dataclasses import dataclass

from aitkenwatch.logs import formats
from aitkenwatch.logs.files.tail import Tail
from aitkenwatch.logs.model.names import is_curve
from aitkenwatch.logs.model.track import Log
from aitkenwatch.logs.runs.places import Place, Source, places_of
from aitkenwatch.logs.runs.twins import twins_among

_ADD_HPARAMS_FOLDER = re.compile(r"/\d{10}\.\d+/[^/]*$")
"""PyTorch's `add_hparams` writes a run's closing figures to a sub-folder named for the time."""


@dataclass(eq=False)
class Group:
    """One run: a list of sources for each format in which it is logged."""

    path: str
    folder: str
    copies: list[list[Source]]
    stem: str = ""
    shares_folder: bool = False


def is_log(tail: Tail, log: Log, metric: str | None) -> bool:
    """Text files are logs only if they hold something to judge; the other formats are made for nothing else."""
    if not log.tracks or tail.path == tail.root:
        return bool(log.tracks)
    if tail.format not in (formats.TABLE, formats.JSON_LINES, formats.TEXT):
        return any(track.count > 1 for track in log.tracks.values()) or not _ADD_HPARAMS_FOLDER.search(tail.path)
    wanted = (metric or "").casefold()
    return any(
        name.casefold() == wanted
        or (is_curve(name) and (tail.format is not formats.TEXT or track.count > 1 + (unit == "row")))
        for (name, unit), track in log.tracks.items()
    )


def _group(place: Place, copies: list[list[Source]], shares_folder: bool) -> Group:
    """A run is known by its folder, unless it takes a file's name to tell it from the others there."""
    first = copies[0][0]
    if first.log.label:
        return Group(f"{place.folder}/{place.stem}", os.path.dirname(place.folder), copies, shares_folder=True)
    stem = os.path.splitext(os.path.basename(first.tail.path))[0] if place.stem else ""
    if first.tail.path == first.tail.root:
        path = first.tail.path
    elif place.stem and (shares_folder or not (len(copies) > 1 or place.is_generic)):
        path = min(source.tail.path for source in copies[0])
    else:
        path = place.folder
    return Group(path, place.folder, copies, stem, shares_folder)


def group_logs(logs: list[tuple[Tail, Log]]) -> list[Group]:
    places = places_of(logs)
    twins = twins_among(places)
    copies = {place: [sources] for place, sources in places.items() if place not in twins}
    for place, leader in twins.items():
        while leader in twins:
            leader = twins[leader]
        copies[leader].append(places[place])
    crowd = Counter(place.folder for place in copies)
    return [_group(place, its_copies, crowd[place.folder] > 1) for place, its_copies in copies.items()]

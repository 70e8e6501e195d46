"""Which files are one run."""

import os
import re
from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from aitkenwatch.logs import formats
from aitkenwatch.logs.discovery import CHECKPOINT
from aitkenwatch.logs.formats import Format
from aitkenwatch.logs.names import Kind, Role, is_curve, meaning_of, role_of, without_role, words
from aitkenwatch.logs.tail import Tail
from aitkenwatch.logs.track import Log

_RANK = re.compile(r"(?i)[._-]?(?:rank|worker|gpu)[_-]?\d+")
_GENERIC = frozenset(
    "results result metrics progress summary log logs history trainer training train scalars loss losses output "  # noqa: SIM905
    "error model lcurve".split()
)
_MAX_PAIRS = 200


@dataclass(frozen=True, eq=False)
class Source:
    """A log and its place in a run."""

    tail: Tail
    log: Log
    stream: str = ""
    """The sub-folder or file name that tells it apart within the run, such as `validation`."""
    role: Role | None = None


class Place(NamedTuple):
    folder: str
    stem: str
    """Empty where the folder itself is the run."""
    format: Format


@dataclass(eq=False)
class Group:
    """One run: a list of sources for each format in which it is logged."""

    path: str
    folder: str
    copies: list[list[Source]]
    stem: str = ""
    shares_folder: bool = False


def _only_role(name: str) -> Role | None:
    """The role of a name like `validation`, `eval_0` or `train_logs` that says nothing else."""
    rest = without_role(name)
    return role_of(name) if all(word in _GENERIC or word in ("0", "inner") for word in rest) else None


def _agrees(role: Role | None, log: Log) -> bool:
    return role is not None and all(meaning_of(name).role in (None, role) for name, _ in log.tracks)


def _add_scalars_key(folder: str, log: Log) -> tuple[str, str] | None:
    """`add_scalars(tag, {key: ...})` writes the tag to a folder of its own, `<tag>_<key>` or `<tag>/<key>`."""
    if len(log.tracks) != 1:
        return None
    tag = next(iter(log.tracks))[0]
    parent, name = os.path.split(folder)
    if name.startswith(prefix := tag.replace("/", "_") + "_") and (role_of(name[len(prefix) :]) or _has_events(parent)):
        return parent, name[len(prefix) :]
    if parent.endswith(f"/{tag}") and (role_of(name) or _has_events(parent[: -len(tag) - 1])):
        return parent[: -len(tag) - 1], name
    return None


def _has_events(folder: str) -> bool:
    try:
        return any("tfevents" in name for name in os.listdir(folder))
    except OSError:
        return False


def _locate(tail: Tail, log: Log) -> tuple[Place, Source, Place | None]:
    """A log's place and, if its folder is named for a role, the place that it has when that means what it says."""
    folder, _, name = tail.path.rpartition("/")
    folder = folder or "/"
    parent, _, folder_name = folder.rpartition("/")
    may_rise = len(folder) > len(tail.root)
    source, stem = Source(tail, log), ""
    if tail.format is formats.MLFLOW_METRIC and (store := formats.MLFLOW_METRICS_FOLDER.match(folder)):
        return Place(store[1], "", tail.format), source, None
    if log.label:
        return Place(tail.path, log.label, tail.format), source, None
    if may_rise and (CHECKPOINT.fullmatch(folder_name) or folder_name == "vis_data" or _RANK.fullmatch(folder_name)):
        folder = parent
    elif may_rise and tail.format is formats.TENSORBOARD and (key := _add_scalars_key(folder, log)):
        return Place(key[0], "", tail.format), Source(tail, log, key[1], role_of(key[1])), None
    if tail.format.one_run_per_file:
        stem = name
        bare = _RANK.sub("", os.path.splitext(name)[0])
        if _agrees(role := role_of(bare), log):
            label = next(word for word in words(bare) if role_of(word))
            stem, source = "_".join(without_role(bare)) + "\0", Source(tail, log, label, role)
        elif _RANK.search(name):
            stem = bare + "\0"
    if may_rise and folder != parent and _agrees(role := _only_role(folder_name), log):
        risen = Source(tail, log, folder_name, role)
        return Place(folder, stem, tail.format), risen, Place(parent, stem, tail.format)
    return Place(folder, stem, tail.format), source, None


def _places(logs: list[tuple[Tail, Log]]) -> dict[Place, list[Source]]:
    places: defaultdict[Place, list[Source]] = defaultdict(list)
    risers = []
    for tail, log in logs:
        place, source, above = _locate(tail, log)
        if above is None:
            places[place].append(source)
        else:
            risers.append((place, source, above))
    roles = {(above, source.role) for _, source, above in risers}
    for place, source, above in risers:
        # `test/` or `train/` alone may be a run that someone gave that name. Keras's are known by their tags.
        partnered = (above, "train") in roles and (above, "validation") in roles
        keras = any(name.startswith(("epoch_", "batch_")) for name, _ in source.log.tracks)
        if partnered or keras or (above in places and source.role == "validation"):
            places[above].append(source)
        else:
            places[place].append(Source(source.tail, source.log))
    return places


def _same_numbers(one: list[Source], other: list[Source]) -> bool:
    """Whether two logs hold the same loss, allowing for rounding and for counting from 0 or 1."""

    def losses(sources: list[Source]) -> list[np.typing.NDArray[np.float64]]:
        found = [(n, t) for s in sources for (n, _), t in s.log.tracks.items() if meaning_of(n).kind is Kind.LOSS]
        return [track.points().value[:12] for _, track in found[:6] if track.count > 1]

    for ours in losses(one):
        for theirs in losses(other):
            count = min(len(ours), len(theirs))
            if np.ptp(ours[:count]) > 0 and np.allclose(ours[:count], theirs[:count], rtol=1e-3, atol=6e-5):
                return True
    return False


def _is_generic(place: Place) -> bool:
    """Whether a log is named for what it is, like `results.csv`, and not for its run."""
    return not place.stem or _GENERIC.issuperset(without_role(os.path.splitext(place.stem.rstrip("\0"))[0]))


def _twins(places: dict[Place, list[Source]]) -> dict[Place, Place]:
    """For each place that repeats another's run in a second format, that other place."""
    by_folder: defaultdict[str, list[Place]] = defaultdict(list)
    for place in places:
        by_folder[place.folder].append(place)
    if len({place.format for place in places}) == 1:
        return {}
    near: defaultdict[str, list[Place]] = defaultdict(list)
    for place in places:
        folder = place.folder
        for _ in range(4):
            near[folder].append(place)
            folder = os.path.dirname(folder)
    twins: dict[Place, Place] = {}
    for folder, here in by_folder.items():
        if len(here) * len(near[folder]) > _MAX_PAIRS:
            continue
        alone = len({place.format for place in here}) == len(here)
        for place in sorted(here, key=lambda place: formats.PREFERENCE.index(place.format)):
            taken = {place.format}
            for other in near[folder] if place not in twins else ():
                if other.format in taken or other in twins or other in twins.values():
                    continue
                obvious = alone and other.folder == folder and formats.TEXT not in (place.format, other.format)
                obvious = obvious and all(_is_generic(it) for it in (place, other))
                if obvious or _same_numbers(places[place], places[other]):
                    twins[other] = place
                    taken.add(other.format)
    return twins


def is_log(tail: Tail, log: Log, metric: str | None) -> bool:
    """Text files are logs only if they hold something to judge; the other formats are made for nothing else."""
    if not log.tracks:
        return False
    if tail.format not in (formats.TABLE, formats.JSON_LINES, formats.TEXT) or tail.path == tail.root:
        return True
    wanted = (metric or "").casefold()
    return any(
        name.casefold() == wanted
        or (is_curve(name) and (tail.format is not formats.TEXT or track.count > 1 + (unit == "row")))
        for (name, unit), track in log.tracks.items()
    )


def group_logs(logs: list[tuple[Tail, Log]]) -> list[Group]:
    places = _places(logs)
    twins = _twins(places)
    groups = {
        place: Group(place.folder, place.folder, [sources]) for place, sources in places.items() if place not in twins
    }
    for place, leader in twins.items():
        while leader in twins:
            leader = twins[leader]
        groups[leader].copies.append(places[place])
    crowd: defaultdict[str, int] = defaultdict(int)
    for group in groups.values():
        crowd[group.folder] += 1
    for place, group in groups.items():
        first = group.copies[0][0]
        group.shares_folder = crowd[group.folder] > 1
        if first.log.label:
            group.path, group.folder, group.shares_folder = (
                f"{place.folder}/{place.stem}",
                os.path.dirname(place.folder),
                True,
            )
        elif place.stem:
            group.stem = os.path.splitext(os.path.basename(first.tail.path))[0]
            alone_by_nature = len(group.copies) > 1 or _is_generic(place)
            if group.shares_folder or not alone_by_nature or first.tail.path == first.tail.root:
                group.path = min(source.tail.path for source in group.copies[0])
        if first.tail.path == first.tail.root and not first.log.label:
            group.path = first.tail.path
    return list(groups.values())

"""Where each log belongs, by its path and by the habits of the program that wrote it."""

import os
import re
from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from aitkenwatch.logs import formats
from aitkenwatch.logs.files.discovery import CHECKPOINT
from aitkenwatch.logs.files.tail import Tail
from aitkenwatch.logs.formats import Format
from aitkenwatch.logs.model.names import Role, is_generic, meaning_of, role_of, without_role, words
from aitkenwatch.logs.model.track import Floats, Log

_RANK = re.compile(r"(?i)[._-]?(?:rank|worker)[_-]?(\d+)")
_TRAINER_SESSION = re.compile(r"(.*)/runs/[A-Z][a-z]{2}\d\d_\d\d-\d\d-\d\d_[^/]*")
"""Hugging Face's Trainer writes events to a new folder of this kind, below `output_dir`, each time that it starts."""


@dataclass(frozen=True, eq=False)
class Source:
    """A log and its place in a run."""

    tail: Tail
    log: Log
    stream: str = ""
    """The sub-folder or file name that tells it apart within the run, such as `validation`."""
    role: Role | None = None


class Place(NamedTuple):
    """One run in one format."""

    folder: str
    stem: str
    """The file's name, less any role or rank. Empty where the folder itself is the run."""
    format: Format

    @property
    def is_generic(self) -> bool:
        """Whether the log is named for what it is, like `results.csv`, and not for its run."""
        return is_generic(os.path.splitext(self.stem)[0])


Places = dict[Place, list[Source]]


def _agrees(role: Role | None, log: Log) -> bool:
    return role is not None and all(meaning_of(name).role in (None, role) for name, _ in log.tracks)


def _has_events(folder: str) -> bool:
    try:
        return any("tfevents" in name for name in os.listdir(folder))
    except OSError:
        return False


def _add_scalars_key(folder: str, log: Log) -> tuple[str, str] | None:
    """`add_scalars(tag, {key: ...})` writes the tag to a folder of its own, `<tag>_<key>` or `<tag>/<key>`."""
    if len(log.tracks) != 1:
        return None
    tag = next(iter(log.tracks))[0]
    parent, name = os.path.split(folder)
    if name.startswith(prefix := tag.replace("/", "_") + "_"):
        home, key = parent, name.removeprefix(prefix)
    elif parent.endswith(f"/{tag}"):
        home, key = parent.removesuffix(f"/{tag}"), name
    else:
        return None
    return (home, key) if role_of(key) or _has_events(home) else None


class _Ranks:
    """Tells the ranks of a distributed job from a sweep over the rank of an adapter: only the first has a rank 0."""

    def __init__(self, paths: list[str]) -> None:
        self._with_zero = set()
        for path in paths:
            for candidate in (path, os.path.dirname(path)) if _RANK.search(path) else ():
                if (found := _RANK.search(os.path.basename(candidate))) and not int(found[1]):
                    self._with_zero.add(self._family(candidate))

    @staticmethod
    def _family(path: str) -> tuple[str, str]:
        folder, name = os.path.split(path)
        return folder, _RANK.sub("", name)

    def include(self, path: str) -> bool:
        """Whether a file or a folder belongs to one rank."""
        return bool(self._with_zero and _RANK.search(os.path.basename(path)) and self._family(path) in self._with_zero)


def _home(folder: str, ranks: _Ranks) -> str:
    """The run's folder, where the log lies in a sub-folder that its writer made."""
    parent, _, name = folder.rpartition("/")
    inner = name == "vis_data" or CHECKPOINT.fullmatch(name) or (ranks.include(folder) and _RANK.fullmatch(name))
    return (parent or "/") if inner else folder


def _by_file_name(tail: Tail, log: Log, ranks: _Ranks) -> tuple[str, Source]:
    """A file's stem. `a_train.csv` and `a_val.csv` have the same one, and so do the files of several ranks."""
    name = os.path.basename(tail.path)
    ranked = ranks.include(tail.path)
    bare = os.path.splitext(_RANK.sub("", name) if ranked else name)[0]
    # The suffix keeps such a family apart from any one file.
    if _agrees(role := role_of(bare), log):
        return "_".join(without_role(bare)) + ".*", Source(tail, log, next(filter(role_of, words(bare))), role)
    return f"{bare}.*" if ranked else name, Source(tail, log)


def _locate(tail: Tail, log: Log, ranks: _Ranks) -> tuple[Place, Source]:
    folder = tail.path.rpartition("/")[0] or "/"
    if tail.format is formats.MLFLOW_METRIC and (store := formats.MLFLOW_METRICS_FOLDER.match(folder)):
        return Place(store[1], "", tail.format), Source(tail, log)
    if log.label:
        return Place(tail.path, log.label, tail.format), Source(tail, log)
    if len(folder) > len(tail.root):
        if tail.format is formats.TENSORBOARD and (found := _add_scalars_key(folder, log)):
            home, key = found
            return Place(home, "", tail.format), Source(tail, log, key, role_of(key))
        folder = _home(folder, ranks)
    stem, source = _by_file_name(tail, log, ranks) if tail.format.one_run_per_file else ("", Source(tail, log))
    return Place(folder, stem, tail.format), source


def _folder_role(place: Place, sources: list[Source]) -> Role | None:
    """The role of a folder named like `validation`, `eval_0` or `train_logs`, if its logs do not contradict it."""
    name = place.folder.rpartition("/")[2]
    role = role_of(name)
    if role is None or len(place.folder) <= len(sources[0].tail.root):
        return None
    says_nothing_else = is_generic(name.removesuffix("_0").removesuffix("_inner"))
    return role if says_nothing_else and all(_agrees(role, source.log) for source in sources) else None


def _join_role_folders(places: Places) -> None:
    """Make `train/` and `validation/` streams of the run above them."""
    roles = {place: role for place, sources in places.items() if (role := _folder_role(place, sources))}
    above = {place: place._replace(folder=os.path.dirname(place.folder)) for place in roles}
    present = {(above[place], role) for place, role in roles.items()}
    for place, role in roles.items():
        # `test/` or `train/` alone may be a run that someone gave that name. Keras's are known by their tags.
        partnered = {(above[place], "train"), (above[place], "validation")} <= present
        keras = any(name.startswith(("epoch_", "batch_")) for it in places[place] for name, _ in it.log.tracks)
        if partnered or keras or (above[place] in places and role == "validation"):
            stream = os.path.basename(place.folder)
            places.setdefault(above[place], []).extend(
                Source(it.tail, it.log, stream, role) for it in places.pop(place)
            )


def _trainer_start(sources: list[Source]) -> tuple[float, Floats] | None:
    """When Hugging Face's Trainer logged its first loss to these files, and its first steps."""
    for source in sources:
        track = source.log.tracks.get(("train/loss", "step"))
        if track and ("train/epoch", "step") in source.log.tracks and (wall := track.points().wall) is not None:
            return float(wall[0]), track.points().step[:2]
    return None


def _resumes(steps: Floats, earlier: Floats) -> bool:
    """A fresh start logs first after one interval; a resume logs first later than that."""
    return bool(steps[0] > earlier[0] and (len(steps) < 2 or steps[0] > steps[1] - steps[0]))


def _join_trainer_sessions(places: Places) -> None:
    """Join each session to the one that it resumes. The latest run is `output_dir`, where its checkpoints are."""
    sessions: defaultdict[str, list[tuple[float, Floats, Place]]] = defaultdict(list)
    for place, sources in places.items():
        found = _TRAINER_SESSION.fullmatch(place.folder) if "/runs/" in place.folder else None
        if found and len(found[1]) >= len(sources[0].tail.root) and (start := _trainer_start(sources)):
            sessions[found[1]].append((*start, place))
    for output, started in sessions.items():
        started.sort(key=lambda session: session[0])
        _, first_steps, leader = started[0]
        for _, steps, place in started[1:]:
            if _resumes(steps, first_steps):
                places[leader] += places.pop(place)
            else:
                first_steps, leader = steps, place
        if (home := leader._replace(folder=output)) not in places:
            places[home] = places.pop(leader)


def places_of(logs: list[tuple[Tail, Log]]) -> Places:
    ranks = _Ranks([tail.path for tail, _ in logs])
    places: Places = {}
    for tail, log in logs:
        place, source = _locate(tail, log, ranks)
        places.setdefault(place, []).append(source)
    _join_role_folders(places)
    _join_trainer_sessions(places)
    return places

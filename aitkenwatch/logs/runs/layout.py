"""Which files of one format are one run, by their paths and by the habits of the program that wrote them."""

import os
import re
from collections import defaultdict
from dataclasses import replace

from aitkenwatch.logs import frameworks
from aitkenwatch.logs.files.log_file import LogFile
from aitkenwatch.logs.formats import TENSORBOARD, Holds
from aitkenwatch.logs.formats.exports import downloaded_series
from aitkenwatch.logs.formats.file_names import live_name, rotation_order
from aitkenwatch.logs.frameworks.framework import Session
from aitkenwatch.logs.model.log import Log
from aitkenwatch.logs.model.names import Role, is_generic, meaning_of, role_of, without_role, words
from aitkenwatch.logs.model.vocabulary import ROLES
from aitkenwatch.logs.runs.locations import Layout, Location, RunLog
from aitkenwatch.logs.runs.parts import join_parts
from aitkenwatch.logs.runs.resumes import as_one_job, join_resumes

_RANK = re.compile(r"(?i)[._-]?(?:rank|worker)[_-]?(\d+)")
_MAY_NAME_A_RANK = re.compile("rank|worker")
_MAY_NAME_A_ROLE = re.compile("|".join(ROLES))
"""For names in lower case. These are much quicker than the full tests, which nearly every run of a sweep fails."""
_ANY_FILE = ".*"
"""Ends the stem of a family of files, which keeps it apart from the name of any one file."""


class _Ranks:
    """Tells the ranks of a distributed job from a sweep over the rank of an adapter: only the first has a rank 0."""

    def __init__(self, paths: list[str]) -> None:
        self._with_zero: set[tuple[str, str]] = set()
        for path in paths:
            if not _MAY_NAME_A_RANK.search(path.lower()):
                continue
            for file_or_folder in (path, os.path.dirname(path)):
                found = _RANK.search(os.path.basename(file_or_folder))
                if found and int(found[1]) == 0:
                    self._with_zero.add(self._family(file_or_folder))

    @staticmethod
    def _family(path: str) -> tuple[str, str]:
        folder, name = os.path.split(path)
        return folder, _RANK.sub("", name)

    def include(self, path: str) -> bool:
        """Whether a file or a folder belongs to one rank."""
        if not self._with_zero or not _RANK.search(os.path.basename(path)):
            return False
        return self._family(path) in self._with_zero


def _allows(log: Log, role: Role | None) -> bool:
    """Whether there is a role, and no series of the log names the other."""
    return role is not None and all(meaning_of(name).role in (None, role) for name, _ in log.series)


def _run_folder(folder: str, ranks: _Ranks) -> str:
    """The run's folder, where the log lies in a sub-folder that its writer made."""
    if ranks.include(folder) and _RANK.fullmatch(os.path.basename(folder)):
        return os.path.dirname(folder)
    return frameworks.run_folder(folder) or folder


def _by_file_name(file: LogFile, log: Log, ranks: _Ranks) -> tuple[str, RunLog]:
    """A file's stem. `a_train.csv` and `a_val.csv` have the same one, and so do the files of several ranks."""
    name = live_name(file.name)
    is_rank = ranks.include(file.path)
    download = downloaded_series(name)
    bare = download.run if download else os.path.splitext(_RANK.sub("", name) if is_rank else name)[0]
    part = download.tag if download else ""
    role = role_of(bare)
    if _allows(log, role):
        role_word = next(filter(role_of, words(bare)))
        return "_".join(without_role(bare)) + _ANY_FILE, RunLog(file, log, stream=role_word, role=role, part=part)
    stem = bare + _ANY_FILE if is_rank or download else name
    return stem, RunLog(file, log, part=part)


def _locate(file: LogFile, log: Log, ranks: _Ranks) -> tuple[Location, RunLog]:
    if log.label:
        return Location(folder=file.path, stem=log.label, format=file.format), RunLog(file, log)
    folder = file.folder or "/"
    # A run reaches no higher than the path that was given, unless its files are nothing by themselves.
    is_below_root = len(folder) > len(file.root)
    if is_below_root and file.format is TENSORBOARD:
        stream = frameworks.event_stream(folder, log)
        if stream:
            run_log = RunLog(file, log, stream=stream.name, role=role_of(stream.name))
            return Location(folder=stream.run_folder, stem="", format=file.format), run_log
    if is_below_root or file.format.holds is Holds.SERIES:
        folder = _run_folder(folder, ranks)
    if file.format.holds is Holds.RUN:
        stem, run_log = _by_file_name(file, log, ranks)
    else:
        stem, run_log = "", RunLog(file, log)
    return Location(folder, stem, file.format), run_log


def _folder_role(folder: str, run_logs: list[RunLog]) -> Role | None:
    """The role of a folder named like `validation`, `eval_0` or `train_logs`, if its logs do not contradict it."""
    name = folder.rpartition("/")[2]
    role = role_of(name) if _MAY_NAME_A_ROLE.search(name.lower()) else None
    if role is None or len(folder) <= len(run_logs[0].file.root):
        return None
    says_nothing_else = is_generic(name.removesuffix("_0").removesuffix("_inner"))
    if says_nothing_else and all(_allows(run_log.log, role) for run_log in run_logs):
        return role
    return None


def _above(location: Location) -> Location:
    return location._replace(folder=os.path.dirname(location.folder))


def _join_role_folders(layout: Layout) -> None:
    """Make `train/` and `validation/` streams of the run above them."""
    roles: dict[Location, Role] = {}
    roles_below: defaultdict[Location, set[Role]] = defaultdict(set)
    for location, run_logs in layout.items():
        role = _folder_role(location.folder, run_logs)
        if role:
            roles[location] = role
            roles_below[_above(location)].add(role)
    for location, role in roles.items():
        # `test/` or `train/` alone may be a run that someone gave that name.
        above = _above(location)
        has_partner = roles_below[above] == {"train", "validation"}
        validates_the_run_above = role == "validation" and above in layout
        is_habit = any(frameworks.has_role_folders(run_log.log) for run_log in layout[location])
        if has_partner or validates_the_run_above or is_habit:
            stream = os.path.basename(location.folder)
            moved = [replace(run_log, stream=stream, role=role) for run_log in layout.pop(location)]
            layout.setdefault(above, []).extend(moved)


def _session_of(folder: str, run_logs: list[RunLog]) -> Session | None:
    for run_log in run_logs:
        session = frameworks.session(folder, run_log.log)
        if session and len(session.run_folder) >= len(run_log.file.root):
            return session
    return None


def _resumes(session: Session, first: Session) -> bool:
    """A fresh start logs first after one interval; a resume logs first later than that."""
    steps = session.first_steps
    if steps[0] <= first.first_steps[0]:
        return False
    return len(steps) < 2 or bool(steps[0] > steps[1] - steps[0])


def _join_sessions(layout: Layout) -> None:
    """Join each launch to the one that it resumes. The latest run gets the folder above, where its checkpoints are."""
    launches: defaultdict[str, list[tuple[Session, Location]]] = defaultdict(list)
    for location, run_logs in layout.items():
        session = _session_of(location.folder, run_logs)
        if session:
            launches[session.run_folder].append((session, location))
    for run_folder, sessions in launches.items():
        sessions.sort(key=lambda launch: launch[0].began)
        first, latest_run = sessions[0]
        for session, location in sessions[1:]:
            if _resumes(session, first):
                layout[latest_run] += layout.pop(location)
            else:
                first, latest_run = session, location
        home = latest_run._replace(folder=run_folder)
        if home not in layout:
            layout[home] = layout.pop(latest_run)


def _order_rotations(layout: Layout) -> None:
    for location, run_logs in layout.items():
        if len(run_logs) > 1 and location.stem and any(it.file.path != it.file.live_path for it in run_logs):
            ages = sorted({rotation_order(run_log.file.name) for run_log in run_logs})
            numbered = [replace(it, launch=ages.index(rotation_order(it.file.name))) for it in run_logs]
            layout[location] = sorted(numbered, key=lambda run_log: run_log.launch)


def _join_by_id(layout: Layout) -> None:
    """The folders of one job's launches lie side by side, and their names sort by time."""
    launches = defaultdict(list)
    for location, run_logs in layout.items():
        if run_id := frameworks.run_id(run_logs[0].file.name):
            launches[os.path.dirname(location.folder), run_id].append(location)
    for locations in launches.values():
        if len(locations) > 1:
            locations.sort(key=lambda location: location.folder.replace("offline-", ""))
            layout[locations[0]] = as_one_job([(location.folder, layout.pop(location)) for location in locations])


def layout_of(logs: list[tuple[LogFile, Log]]) -> Layout:
    ranks = _Ranks([file.path for file, _ in logs])
    layout: Layout = {}
    for file, log in logs:
        location, run_log = _locate(file, log, ranks)
        layout.setdefault(location, []).append(run_log)
    _order_rotations(layout)
    _join_role_folders(layout)
    join_parts(layout)
    _join_sessions(layout)
    _join_by_id(layout)
    join_resumes(layout)
    return layout

"""Which files are one run."""

import logging
import os
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from aitkenwatch.logs.files.log_file import LogFile
from aitkenwatch.logs.formats import TEXT
from aitkenwatch.logs.formats.file_names import live_name
from aitkenwatch.logs.model.problems import Problem, reading_failed
from aitkenwatch.logs.model.sources import Link, Source
from aitkenwatch.logs.runs.comparisons import OPENING_POINTS, Comparisons
from aitkenwatch.logs.runs.duplicates import Copy, duplicates_in
from aitkenwatch.logs.runs.eligibility import is_training_log
from aitkenwatch.logs.runs.endings import ErrorFiles
from aitkenwatch.logs.runs.layout import layout_of
from aitkenwatch.logs.runs.locations import Layout, Location, RunLog

logger = logging.getLogger(__name__)


@dataclass(eq=False, slots=True, kw_only=True)
class RunFiles:
    """The logs of one run."""

    location: str
    """The path that the run goes by."""
    by_format: list[list[RunLog]]
    copies: list[Copy]
    """What joins each of `by_format` to the first."""
    folder: str
    """Where its latest launch writes."""
    stem: str = ""
    """The name of its file, less the extension, where a file and not a folder is the run."""
    shares_folder: bool = False
    is_named_by_folder: bool = False
    error_files: list[LogFile] = field(default_factory=list)

    @property
    def logs(self) -> list[RunLog]:
        if len(self.by_format) == 1:
            return self.by_format[0]
        return [run_log for run_logs in self.by_format for run_log in run_logs]

    @property
    def first(self) -> LogFile:
        return self.by_format[0][0].file

    @property
    def folders(self) -> tuple[str, ...]:
        """Its own, and those of the copies that are not console output."""
        folders = [self.folder]
        for copy, run_logs in zip(self.copies, self.by_format[1:], strict=True):
            if copy.location.format is not TEXT and not run_logs[0].log.label:
                folders.append(_latest_folder(copy.location, run_logs))
        return tuple(dict.fromkeys(folders))

    def is_like(self, other: "RunFiles") -> bool:
        return self._signature() == other._signature()

    def _signature(self) -> object:
        logs = [(run_log.log, run_log.stream, run_log.launch) for run_log in self.logs]
        return logs, self.location, self.shares_folder, self.error_files

    def sources(self) -> list[Source]:
        found = []
        links = [Link.OWN, *(copy.link for copy in self.copies)]
        for link, run_logs in zip(links, self.by_format, strict=True):
            for run_log in run_logs:
                later_link = Link.RESUME if run_log.launch else Link.PLACE
                file = run_log.file
                found.append(Source(file.path, file.format.name, link if run_log is run_logs[0] else later_link))
        return found + [Source(file.path, file.format.name, Link.ERROR) for file in self.error_files]


def grouping_inputs(file: LogFile) -> object:
    """What grouping looks at in one file. While this is unchanged, only a comparison can move it to another run."""
    inputs = []
    for log in file.reader.logs:
        opening_points = sum([min(series.count, OPENING_POINTS) for series in log.series.values()])
        has_crashed = bool(log.facts.crash)
        if opening_points or has_crashed:
            inputs.append((log, log.label, len(log.series), opening_points, has_crashed))
    return inputs or None


def _latest_folder(location: Location, run_logs: list[RunLog]) -> str:
    return run_logs[-1].folder or location.folder


def _run_at(location: Location, copies: list[Copy], layout: Layout, shares_folder: bool) -> RunFiles:
    """A run goes by its folder, unless it takes a file's name to tell it from the others there."""
    own = layout[location]
    first = own[0]
    path, folder, stem = location.folder, _latest_folder(location, own), ""
    if first.log.label:
        path, folder, shares_folder = f"{location.folder}/{location.stem}", first.file.folder or "/", True
    elif location.stem:
        stem = os.path.splitext(live_name(first.file.name))[0]
        is_named_by_its_file = not location.is_generic and all(copy.location.stem for copy in copies)
        if shares_folder or is_named_by_its_file:
            path = first.file.live_path
    if first.file.is_root and not first.log.label:
        path = first.file.root
    return RunFiles(
        location=path,
        by_format=[own] + [layout[copy.location] for copy in copies],
        copies=copies,
        folder=folder,
        stem=stem,
        shares_folder=shares_folder,
        is_named_by_folder=not first.log.label and (not location.stem or location.is_generic),
    )


def _group(files: list[LogFile], metric: str | None, comparisons: Comparisons) -> list[RunFiles]:
    logs = [(file, log) for file in files for log in file.reader.logs if is_training_log(file, log, metric)]
    layout = layout_of(logs)
    comparisons.begin()
    jobs = duplicates_in(layout, comparisons)
    folders = {location: _latest_folder(location, layout[location]) for location in jobs}
    runs_in_folder = Counter(folders.values())
    error_files = ErrorFiles(files, logged={file for file, _ in logs})
    runs = []
    for location, copies in jobs.items():
        run = _run_at(location, copies, layout, shares_folder=runs_in_folder[folders[location]] > 1)
        run.error_files = error_files.of(run.by_format, own_folder=None if run.shares_folder else run.folder)
        runs.append(run)
    return runs


def _error_in_grouping(files: list[LogFile], metric: str | None) -> Exception | None:
    try:
        _group(files, metric, Comparisons())
    except Exception as error:
        return error
    return None


def _files_at_fault(files: list[LogFile], metric: str | None) -> list[LogFile]:
    """Of files that cannot be grouped: those that fail alone, or else the first that fails with those before it."""
    alone = [file for file in files if _error_in_grouping([file], metric)]
    if alone:
        return alone

    def fails_up_to(last: int) -> bool:
        return _error_in_grouping(files[: last + 1], metric) is not None

    return [files[bisect_left(range(len(files) - 1), True, key=fails_up_to)]]


def group_files(
    files: Iterable[LogFile], metric: str | None, comparisons: Comparisons
) -> tuple[list[RunFiles], dict[str, Problem]]:
    """The runs and, by path, the files that had to be left out for grouping to succeed."""
    sound = sorted(files, key=lambda file: file.path)
    problems: dict[str, Problem] = {}
    while sound:
        try:
            return _group(sound, metric, comparisons), problems
        except Exception as error:
            at_fault = [file.path for file in _files_at_fault(sound, metric)]
            logger.debug("%s: grouping failed", ", ".join(at_fault), exc_info=True)
            problems |= dict.fromkeys(at_fault, reading_failed(error))
            sound = [file for file in sound if file.path not in problems]
    return [], problems
